"""Each service of docker-compose.yml as a process, with the command and environment given there."""

import json
import os
import subprocess
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

from deploy.local_cluster.addresses import Network
from deploy.local_cluster.images import Container, as_process
from deploy.local_cluster.process import Process
from deploy.local_cluster.programs import REPOSITORY, program

INFRASTRUCTURE = ("kafka", "minio", "postgres", "proxy")
_MIGRATION = "migrate"
_PUBLIC_PORT = 8443


def compose_config(secrets_file: Path, *options: str) -> dict[str, Any]:
    """The file as Compose itself reads it."""
    command = [program("docker-compose"), "--file", str(REPOSITORY / "docker-compose.yml")]
    command += ["--env-file", str(secrets_file), *options, "config", "--format", "json"]
    # A variable of this process would win over the file's.
    environment = {"HOME": os.fspath(Path.home())}
    config: dict[str, Any] = json.loads(subprocess.check_output(command, env=environment))
    return config


class LocalCluster:
    """Keeps its secrets, data and logs in `home`. Leaving the `with` block stops all it started."""

    def __init__(self, home: Path, *, port: int | None = None) -> None:
        self.home = home.resolve()
        self.home.mkdir(parents=True, exist_ok=True)
        # Others may pass through, as PostgreSQL's user must, but not look.
        self.home.chmod(0o711)
        script = REPOSITORY / "deploy" / "make-secrets.sh"
        subprocess.check_output([script, "localhost", self.home])
        self.secrets_file = self.home / ".env"
        self.certificate = self.home / "tls" / "certificate.pem"
        self.services: dict[str, Any] = compose_config(self.secrets_file)["services"]
        self.root_token: str = self.services["catalog"]["environment"]["YESBOX_ROOT_TOKEN"]
        self.network = Network(self.services)
        if port:
            self.network.pin("proxy", _PUBLIC_PORT, port)
        self.address = self.network.address("proxy", _PUBLIC_PORT)
        self.processes: dict[str, Process] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop(name for name in self.processes if name not in INFRASTRUCTURE)
        self.stop(self.processes)

    @property
    def replicas(self) -> list[str]:
        return [name for name in self.services if name not in (*INFRASTRUCTURE, _MIGRATION)]

    def up(self) -> None:
        self.start(INFRASTRUCTURE)
        self.define(_MIGRATION).run_to_end()
        self.start(self.replicas)

    def start(self, names: Iterable[str]) -> None:
        """Returns once all are ready."""

        def launch(name: str) -> None:
            process = self.processes.get(name) or self.define(name)
            if not process.is_running:
                process.start()
            process.wait_until_ready()

        with ThreadPoolExecutor(len(self.services)) as pool:
            list(pool.map(launch, names))

    def stop(self, names: Iterable[str]) -> None:
        stopping = [self.processes[name] for name in names]
        for process in stopping:
            process.ask_to_stop()
        for process in stopping:
            process.wait_until_stopped()

    def define(
        self, name: str, *, like: str | None = None, changes: Mapping[str, str] | None = None
    ) -> Process:
        """A service, or a further replica `like` one, with `changes` to its environment."""
        service = self.services[like or name]
        container = Container(
            name,
            service["image"],
            [self.localise(word, name, like) for word in service["command"] or ()],
            self.environment(name, like) | dict(changes or {}),
            self.network,
            self.home,
        )
        self.processes[name] = as_process(container)
        return self.processes[name]

    def environment(self, name: str, like: str | None = None) -> dict[str, str]:
        variables = self.services[like or name]["environment"]
        return {key: self.localise(value, name, like) for key, value in variables.items()}

    def localise(self, text: str, name: str, like: str | None = None) -> str:
        """Turns the addresses and the mounted paths that a container sees into this machine's."""
        for mount in self.services[like or name].get("volumes", ()):
            if text == mount["target"] and mount["type"] == "bind":
                return str(mount["source"])
            if text == mount["target"]:
                volume = self.home / "volumes" / mount["source"]
                volume.parent.mkdir(0o700, exist_ok=True)
                volume.mkdir(exist_ok=True)
                return str(volume)
        return self.network.rewrite(text, name)
