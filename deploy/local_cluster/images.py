"""What each container image does with its command and environment, done by local programs."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from deploy.local_cluster.addresses import Network
from deploy.local_cluster.process import Process, accepts, http_status
from deploy.local_cluster.programs import TOOLS, MissingProgram, program

# As in the image, the database is named after its user. It takes the folder of the programs.
_FIRST_POSTGRES_START = """
rm -rf new
printf '%s\\n' "$POSTGRES_PASSWORD" >password
"$0/initdb" -D new -U "$POSTGRES_USER" --pwfile password --auth scram-sha-256 -E UTF8 --no-locale
echo "CREATE DATABASE $POSTGRES_USER" | "$0/postgres" --single -D new postgres
rm password
mv new data
"""


@dataclass(frozen=True)
class Container:
    """With addresses and mounted paths already those of this machine."""

    name: str
    image: str
    command: list[str]
    environment: dict[str, str]
    network: Network
    # Holds a folder and a log for each container.
    home: Path

    def process(self, command: list[str], is_ready: Callable[[], bool]) -> Process:
        log = self.home / "logs" / f"{self.name}.log"
        log.parent.mkdir(exist_ok=True)
        return Process(self.name, command, self.environment, self.home / self.name, log, is_ready)

    def answers(self, port: int, path: str) -> Callable[[], bool]:
        address = self.network.address(self.name, port)
        return lambda: http_status(address, path) == 200


def as_process(container: Container) -> Process:
    """Also prepares its data, if this is the first start."""
    image = container.image.partition(":")[0].rpartition("/")[2]
    return _IMAGES[image](container)


def _yesbox(container: Container) -> Process:
    command = [sys.executable, "-m", "yesbox", *container.command]
    return container.process(command, container.answers(9090, "/readyz"))


def _traefik(container: Container) -> Process:
    return container.process([program("traefik")], container.answers(8080, "/ping"))


def _minio(container: Container) -> Process:
    command = [program("minio"), "--certs-dir", "certificates", *container.command]
    return container.process(command, container.answers(9000, "/minio/health/cluster"))


def _kafka(container: Container) -> Process:
    libraries = TOOLS / "kafka" / "lib"
    if not libraries.is_dir():
        raise MissingProgram("Apache Kafka")
    variables = dict(container.environment)
    # A short life with little traffic gains nothing from the optimising compiler.
    java = [program("java"), *variables.pop("KAFKA_HEAP_OPTS").split(), "-XX:TieredStopAtLevel=1"]
    java += ["-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
    java += ["-cp", f"{libraries}/*"]
    port = container.network.port(container.name, 9092)
    process = container.process([*java, "kafka.Kafka", "server.properties"], lambda: accepts(port))

    process.folder.mkdir(exist_ok=True)
    properties = process.folder / "server.properties"
    properties.touch(0o600)
    properties.write_text(
        "".join(
            f"{name.removeprefix('KAFKA_').lower().replace('_', '.')}={value}\n"
            for name, value in variables.items()
            if name.startswith("KAFKA_")
        )
    )
    if not Path(variables["KAFKA_LOG_DIRS"], "meta.properties").exists():
        options = ["--cluster-id", variables["CLUSTER_ID"], "--config", properties.name]
        replace(
            process, command=[*java, "kafka.tools.StorageTool", "format", *options]
        ).run_to_end()
    return process


def _postgres(container: Container) -> Process:
    programs = Path(program("initdb")).resolve().parent
    port = str(container.network.port(container.name, 5432))
    asking = [str(programs / "pg_isready"), "-q", "-h", "127.0.0.1", "-p", port]
    process = container.process([], lambda: subprocess.run(asking).returncode == 0)
    process.stop_signal = signal.SIGINT
    process.folder.mkdir(0o700, exist_ok=True)
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
        process.user = "nobody"
        shutil.chown(process.folder, process.user)

    server = [str(programs / "postgres"), "-D", "data"]
    listening = ["-h", "127.0.0.1", "-p", port, "-c", "unix_socket_directories="]
    process.command = [*server, *listening, *container.command[1:]]
    if not (process.folder / "data").exists():
        replace(process, command=["sh", "-ec", _FIRST_POSTGRES_START, str(programs)]).run_to_end()
    return process


_IMAGES = {
    "yesbox": _yesbox,
    "traefik": _traefik,
    "minio": _minio,
    "kafka": _kafka,
    "postgres": _postgres,
}
