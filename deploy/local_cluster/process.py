"""One server as a child process, which can be stopped, killed and started again."""

import http.client
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

_START_SECONDS = 300
_STOP_SECONDS = 60
_LOG_TAIL_CHARACTERS = 3000
# A developer's own settings must not reach a server that is meant to have only those given.
_NOT_INHERITED = ("YESBOX_", "KAFKA_", "MINIO_", "TRAEFIK_", "PG", "AWS_")


class ServerFailed(Exception):
    pass


def clean_environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if not key.startswith(_NOT_INHERITED)}


def http_status(address: str, path: str) -> int | None:
    try:
        with closing(http.client.HTTPConnection(address, timeout=5)) as connection:
            connection.request("GET", path)
            return connection.getresponse().status
    except (OSError, http.client.HTTPException):
        return None


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Process:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str]
    # Its working and temporary folder.
    folder: Path
    log: Path
    is_ready: Callable[[], bool]
    stop_signal: signal.Signals = signal.SIGTERM
    user: str | None = None
    _child: subprocess.Popen[bytes] | None = field(default=None, init=False)

    @property
    def is_running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def start(self) -> None:
        assert not self.is_running, f"{self.name} is running already"
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._child = subprocess.Popen(
                self.command,
                env=clean_environment() | {"TMPDIR": str(self.folder), **self.environment},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                user=self.user,
                # Ctrl-C must not reach Kafka before the services that need it have drained.
                start_new_session=True,
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self.is_ready():
            if not self.is_running:
                raise self._failure("has ended")
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready after {_START_SECONDS} s")
            time.sleep(0.2)

    def run_to_end(self) -> None:
        self.start()
        assert self._child is not None
        if self._child.wait(_START_SECONDS):
            raise self._failure("failed")

    def ask_to_stop(self) -> None:
        if self._child is not None:
            self._child.send_signal(self.stop_signal)

    def stop(self) -> int | None:
        """Returns its exit status."""
        self.ask_to_stop()
        return self.wait_until_stopped()

    def wait_until_stopped(self) -> int | None:
        if self._child is None:
            return None
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_STOP_SECONDS)
        self.kill()
        return self._child.returncode

    def kill(self) -> None:
        """With its children, as the end of a container would."""
        if self._child is not None and self.is_running:
            os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()

    def _failure(self, what: str) -> ServerFailed:
        tail = self.log.read_text(errors="replace")[-_LOG_TAIL_CHARACTERS:]
        return ServerFailed(f"{self.name} {what}. The end of {self.log}:\n{tail}")
