"""The folder of embedded mode: where data lies, which services run, and who is attached.

    token                 what every call must present; only its owner can read it
    records/  objects/    the databases; images, features and models
    logs/                 the output of services that a client started
    run/NAME.lock         held while the service lives
    run/NAME.json         its process and address
    run/clients/*.lock    one held by each attached client

Being alive is holding a file lock, because the system releases it however the process ends.
"""

import json
import os
import secrets
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from yesbox.errors import InvalidInput, Unavailable

SERVICE_NAMES = ("catalog", "oracle", "detection", "proposals", "training", "cameras")
_START_SECONDS = 170.0


@dataclass(frozen=True)
class Presence:
    """A living service."""

    pid: int
    # Started by a client, and so leaving with the last one.
    on_demand: bool
    # None while it starts or stops.
    address: str | None = None


class Workspace:
    """Opens the folder, creating it and its token if need be."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root).expanduser().resolve()
        self.records = self.root / "records"
        self.objects = self.root / "objects"
        self.logs = self.root / "logs"
        self._run = self.root / "run"
        self._clients = self._run / "clients"
        self._thread_gate = threading.RLock()
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            for folder in (self.records, self.objects, self.logs, self._run, self._clients):
                folder.mkdir(mode=0o700, exist_ok=True)
            self._file_gate = _file_lock(self._run / "gate.lock")
            self.token = self._read_or_create_token()
        except OSError as error:
            raise InvalidInput(
                f"Cannot use {self.root} as a workspace: {error.strerror}. "
                "Choose another folder with --workspace."
            ) from error

    @contextmanager
    def gate(self) -> Iterator[None]:
        """Held, briefly, for every look at or change to `run/`.

        A lock is tested by taking it. Without the gate, one process's test would look like a
        living service to another, which would then send the token to a stale address.
        """
        with self._thread_gate:
            try:
                self._file_gate.acquire(timeout=30, poll_interval=0.002)
            except Timeout:
                raise Unavailable(
                    f"A suspended yesbox command blocks {self.root}. Resume it or end it."
                ) from None
            try:
                yield
            finally:
                self._file_gate.release()

    def presence(self, service: str) -> Presence | None:
        with self.gate():
            if not _is_held(self._run / f"{service}.lock"):
                return None
            return Presence(**json.loads((self._run / f"{service}.json").read_bytes()))

    def locate(
        self, service: str, *, patience: float, check: Callable[[], None] = lambda: None
    ) -> str:
        """Waits for a service's address: long if it is starting, `patience` seconds if absent.

        `check` may end the wait by raising.
        """
        began = last_seen = time.monotonic()
        while True:
            check()
            presence, now = self.presence(service), time.monotonic()
            if presence and presence.address:
                return presence.address
            if presence:
                last_seen = now
            elif now - last_seen >= patience:
                raise Unavailable(
                    f"The {service} service is not running in {self.root}. "
                    f"Start it with: yesbox serve {service}"
                )
            if now - began > _START_SECONDS:
                raise Unavailable(f"The {service} service is slow to start. See {self.logs}.")
            time.sleep(0.03)

    def claim(self, service: str, *, on_demand: bool = False) -> "Claim | None":
        """Takes the right to run a service here, or returns None if another holds it."""
        with self.gate():
            lock = _try_lock(self._run / f"{service}.lock")
            if lock is None:
                return None
            return Claim(self, lock, self._run / f"{service}.json", on_demand)

    def attach(self) -> BaseFileLock:
        """Counts the caller as a client until it releases the lock, or dies."""
        with self.gate():
            lock = _file_lock(self._clients / f"{uuid.uuid4().hex}.lock")
            lock.acquire()
            return lock

    def has_clients(self) -> bool:
        with self.gate():
            for path in list(self._clients.glob("*.lock")):
                if _is_held(path):
                    return True
                path.unlink(missing_ok=True)
            return False

    def _read_or_create_token(self) -> str:
        path = self.root / "token"
        with self.gate():
            # An empty file is what a crash between creating and writing leaves.
            if not path.exists() or not path.read_text().strip():
                path.touch(mode=0o600)
                path.write_text(secrets.token_urlsafe(32))
            return path.read_text().strip()


class Claim:
    """The right to run one service in a workspace."""

    def __init__(
        self, workspace: Workspace, lock: BaseFileLock, record: Path, on_demand: bool
    ) -> None:
        self._workspace = workspace
        self._lock = lock
        self._record = record
        self._presence = Presence(os.getpid(), on_demand)
        self.publish(None)

    def publish(self, address: str | None) -> None:
        with self._workspace.gate():
            self._record.write_text(json.dumps(asdict(replace(self._presence, address=address))))

    def release(self) -> None:
        with self._workspace.gate():
            self._lock.release()


def _file_lock(path: Path) -> BaseFileLock:
    return FileLock(path, thread_local=False)


def _try_lock(path: Path) -> BaseFileLock | None:
    lock = _file_lock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def _is_held(path: Path) -> bool:
    lock = _try_lock(path)
    if lock is not None:
        lock.release()
    return lock is None
