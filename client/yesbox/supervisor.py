"""Keeps a workspace's services running for as long as a client is attached."""

import importlib.util
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from yesbox.errors import InvalidInput, NotReady, Unavailable
from yesbox.workspace import SERVICE_NAMES, Workspace

# The host's exit status when a service could not be set up; another try would fail alike.
START_FAILED = 3

# Services that share a process, and its niceness: a reviewer never waits for mining, training
# or decoding.
_PROCESSES = (
    (("catalog", "oracle"), 0),
    (("detection", "proposals", "cameras"), 5),
    (("training",), 5),
)
_MAX_DEATHS = 5
_DEATH_MEMORY_SECONDS = 300.0
_WATCH_SECONDS = 0.25
_EXIT_SECONDS = 15.0
_LOG_BYTES = 10 << 20


@dataclass
class _Slot:
    """A process that should exist, and what became of our attempts to run it."""

    services: list[str]
    niceness: int
    log: Path
    children: dict[subprocess.Popen[bytes], list[str]] = field(default_factory=dict)
    deaths: list[float] = field(default_factory=list)


class Supervisor:
    """Attaches as a client, starts the services that are missing, and restarts those that die."""

    def __init__(self, workspace: Workspace, services: Iterable[str] = SERVICE_NAMES) -> None:
        self._services = set(services)
        if unknown := sorted(self._services - set(SERVICE_NAMES)):
            raise InvalidInput(
                f"There is no service {unknown[0]!r}. Use {', '.join(SERVICE_NAMES)}."
            )
        self._workspace = workspace
        self._slots = [
            _Slot(
                [name for name in names if name in self._services],
                niceness,
                workspace.logs / f"{'-'.join(names)}.log",
            )
            for names, niceness in _PROCESSES
        ]
        self._problem: str | None = None
        self._closing = threading.Event()
        self._attachment = workspace.attach()
        try:
            self._tend()
        except BaseException:
            self._attachment.release()
            raise
        self._watchdog = threading.Thread(target=self._watch, name="yesbox-watchdog", daemon=True)
        self._watchdog.start()

    def locate(self, service: str) -> str:
        """Waits until the service listens, and returns its address."""
        patience = 60.0 if service in self._services else 0.0
        return self._workspace.locate(service, patience=patience, check=self._check)

    def close(self) -> None:
        """Detaches. The last client waits for the services to go, so the folder is then at rest."""
        self._closing.set()
        self._watchdog.join()
        self._attachment.release()
        deadline = time.monotonic() + _EXIT_SECONDS
        while self._is_winding_down() and time.monotonic() < deadline:
            time.sleep(0.02)
        for slot in self._slots:
            for child in slot.children:
                # One that now serves other clients must not linger as a zombie later.
                threading.Thread(target=child.wait, daemon=True).start()

    def _check(self) -> None:
        if self._closing.is_set():
            raise Unavailable("This client has been closed. Connect again.")
        # Any call reports it: the loop would otherwise wait for ever on work that nobody does.
        if self._problem:
            raise NotReady(self._problem)

    def _is_winding_down(self) -> bool:
        if not self._workspace.root.exists() or self._workspace.has_clients():
            return False
        presences = (self._workspace.presence(name) for name in SERVICE_NAMES)
        return any(presence and presence.on_demand for presence in presences) or any(
            child.poll() is None for slot in self._slots for child in slot.children
        )

    def _watch(self) -> None:
        while not self._closing.wait(_WATCH_SECONDS) and not self._problem:
            try:
                self._tend()
            except Unavailable:
                continue  # The gate is blocked for now; calls say so themselves.
            except (NotReady, OSError) as error:
                self._problem = str(error)

    def _tend(self) -> None:
        for slot in self._slots:
            self._bury_children(slot)
            ours = {name for names in slot.children.values() for name in names}
            missing = [
                name
                for name in slot.services
                if name not in ours and self._workspace.presence(name) is None
            ]
            if missing:
                slot.children[self._spawn(missing, slot)] = missing

    def _bury_children(self, slot: _Slot) -> None:
        for child in [child for child in slot.children if child.poll() is not None]:
            names = " and ".join(slot.children.pop(child))
            if child.returncode == START_FAILED:
                reason = slot.log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise NotReady(f"Cannot start {names}: {reason} (see {slot.log})")
            if child.returncode != 0:
                now = time.monotonic()
                slot.deaths = [at for at in slot.deaths if now - at < _DEATH_MEMORY_SECONDS] + [now]
            if len(slot.deaths) >= _MAX_DEATHS:
                raise NotReady(
                    f"The process of {names} keeps dying, perhaps for lack of memory. "
                    f"See {slot.log}, then run the command again."
                )

    def _spawn(self, services: list[str], slot: _Slot) -> subprocess.Popen[bytes]:
        if importlib.util.find_spec("yesbox_services") is None:
            raise NotReady(
                "Only the yesbox client is installed. Connect to a server with --server, or "
                "install the services too: `pip install .` at the root of the repository."
            )
        # -P keeps files in the user's current folder from shadowing our imports.
        command = [sys.executable, "-P", "-m", "yesbox_services", *services, "--on-demand"]
        command += ["--workspace", str(self._workspace.root), "--nice", str(slot.niceness)]
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
            flags |= subprocess.BELOW_NORMAL_PRIORITY_CLASS if slot.niceness else 0
        if slot.log.exists() and slot.log.stat().st_size > _LOG_BYTES:
            slot.log.write_bytes(b"")
        with slot.log.open("ab") as log:
            # In a session of its own, Ctrl-C reaches only the client.
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                creationflags=flags,
            )
