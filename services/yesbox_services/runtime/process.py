"""The life of a process that hosts services: claim them, start, wait for a reason to go, drain.

This module stays light, so that the claims are made before anything slow is imported.
"""

import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress

from yesbox.errors import AlreadyExists, InvalidInput, Unavailable
from yesbox.workspace import SERVICE_NAMES, Claim, Workspace

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 0.2
# With no client left nobody awaits an answer, and an interrupted handler runs again later.
_IDLE_DRAIN_SECONDS = 1.0


def serve(
    names: Sequence[str],
    workspace_path: str | os.PathLike[str],
    *,
    port: int | None = None,
    on_demand: bool = False,
    on_ready: Callable[[str], None] = lambda address: None,
) -> None:
    """Runs services, or all if none is named, until SIGTERM or Ctrl-C. Needs the main thread.

    On demand, it passes over those that run already, and ends when the last client has gone.
    """
    if unknown := [name for name in names if name not in SERVICE_NAMES]:
        raise InvalidInput(f"There is no service {unknown[0]!r}. Use {', '.join(SERVICE_NAMES)}.")
    workspace = Workspace(workspace_path)
    with ExitStack() as held:
        claims = {}
        for name in dict.fromkeys(names or SERVICE_NAMES):
            if claim := workspace.claim(name, on_demand=on_demand):
                claims[name] = claim
                held.callback(claim.release)
            elif not on_demand:
                raise AlreadyExists(f"The {name} service already runs in {workspace.root}.")
        if claims:
            _run(workspace, claims, 0 if on_demand else port, on_demand, on_ready)


def _run(
    workspace: Workspace,
    claims: Mapping[str, Claim],
    port: int | None,
    on_demand: bool,
    on_ready: Callable[[str], None],
) -> None:
    started, deserted = threading.Event(), threading.Event()
    if on_demand:
        arguments = (workspace, claims, started, deserted)
        threading.Thread(target=_watch_clients, args=arguments, daemon=True).start()

    from yesbox_services.runtime.embedded import embedded_site
    from yesbox_services.runtime.host import Host
    from yesbox_services.runtime.logs import set_level
    from yesbox_services.runtime.settings import Settings, load

    settings = load(Settings) if port is None else load(Settings, port=port)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(threadName)s: %(message)s")
    set_level(settings.log_level)

    with embedded_site(workspace, claims, settings) as site:
        host = Host(site, list(claims), settings)
        started.set()
        # The libraries' objects stay for good, and a full collection would stall every call.
        gc.freeze()
        logger.info("%s listening on %s, process %d", ", ".join(claims), host.address, os.getpid())
        wait_for_signal(lambda: on_ready(host.address), deserted)
        host.stop(_IDLE_DRAIN_SECONDS if deserted.is_set() else settings.drain_seconds)
    logger.info("%s stopped", ", ".join(claims))


def wait_for_signal(on_waiting: Callable[[], None], other_reason: threading.Event) -> None:
    """Returns at SIGTERM or Ctrl-C, or once `other_reason` is set. Needs the main thread."""
    # A handler that set an Event could deadlock with the wait that it interrupts.
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _frame: signals.append(received))
    on_waiting()
    while not signals and not other_reason.wait(_WATCH_SECONDS):
        pass
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C does not wait.


def _watch_clients(
    workspace: Workspace,
    claims: Mapping[str, Claim],
    started: threading.Event,
    deserted: threading.Event,
) -> None:
    while (workspace.root / "token").exists():
        # One gate for both steps, so that a client who comes now never gets a dying address.
        with suppress(Unavailable, FileNotFoundError), workspace.gate():
            if not workspace.has_clients():
                if not started.is_set():
                    os._exit(0)  # Still importing, which cannot be interrupted and holds nothing.
                for claim in claims.values():
                    claim.publish(None)
                deserted.set()
                return
        time.sleep(_WATCH_SECONDS)
    os._exit(0)  # The workspace has been deleted.
