"""Runs services in this process: wires each to its adapters, starts it, and drains it."""

import importlib
import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial

from yesbox.transport import Stubs
from yesbox.workspace import SERVICE_NAMES, Claim, Workspace
from yesbox_services.runtime.bus import topic_of
from yesbox_services.runtime.bus.sqlite import SqliteBus
from yesbox_services.runtime.database import Database
from yesbox_services.runtime.delivery import Delivery
from yesbox_services.runtime.migrations import migrate
from yesbox_services.runtime.objects import FileStore
from yesbox_services.runtime.outbox import relay_pending, run_relay
from yesbox_services.runtime.server import Server
from yesbox_services.runtime.service import Context, Service, Worker
from yesbox_services.runtime.settings import Settings

logger = logging.getLogger(__name__)

Factory = Callable[[Context], Service]
_RESTART_SECONDS = 1.0


class Host:
    """Starts the services that `claims` name. The caller releases the claims after `stop`.

    `factories` stand in for services' own `create` functions and tables.
    """

    def __init__(
        self,
        workspace: Workspace,
        claims: Mapping[str, Claim],
        settings: Settings,
        factories: Mapping[str, Factory] | None = None,
    ) -> None:
        self._workspace = workspace
        self._claims = claims
        self._settings = settings
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self.contexts: dict[str, Context] = {}
        with ExitStack() as self._resources:
            self.bus = SqliteBus(workspace.records / "bus.sqlite", SERVICE_NAMES)
            self._resources.callback(self.bus.close)
            self._objects = FileStore(workspace.objects)
            self._stubs = self._resources.enter_context(
                Stubs.peers(workspace, patience=settings.peer_patience_seconds)
            )
            servicers = {name: self._set_up(name, (factories or {}).get(name)) for name in claims}
            self._server = Server(servicers, workspace.token, settings.port)
            self._resources = self._resources.pop_all()
        self.address = self._server.address
        for claim in claims.values():
            claim.publish(self.address)
        for thread in self._threads:
            thread.start()

    def stop(self, drain_seconds: float) -> None:
        """Lets work in progress end. What does not in time is done again at the next start."""
        deadline = time.monotonic() + drain_seconds
        # Before the port closes, so that nobody sends the token to its next owner.
        for claim in self._claims.values():
            claim.publish(None)
        self._stopping.set()
        self.bus.stop_polling()
        for context in self.contexts.values():
            context.database.emitted.set()
        calls_ended = self._server.stop(drain_seconds)
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        calls_ended.wait()
        for context in self.contexts.values():
            relay_pending(context.database, self.bus)
        self._resources.close()

    def _set_up(self, name: str, factory: Factory | None) -> object:
        database = Database(self._workspace.records / f"{name}.sqlite")
        self._resources.callback(database.close)
        migrate(database, "yesbox_services.runtime.outbox")
        if factory is None:
            migrate(database, f"yesbox_services.{name}")
            factory = importlib.import_module(f"yesbox_services.{name}.service").create
        context = Context(self._settings, database, self._objects, self._stubs, self._stopping)
        self.contexts[name] = context
        service = factory(context)

        groups = {f"{name}.{each.name}": each for each in service.subscriptions}
        topics = {group: list(map(topic_of, each.handlers)) for group, each in groups.items()}
        for group, consumer in self.bus.join(name, topics).items():
            self._add_thread(group, Delivery(groups[group], consumer, self._settings).run)
        self._add_thread(f"{name}.relay", partial(run_relay, database, self.bus))
        for worker in service.workers:
            self._add_thread(f"{name}.worker", worker)
        return service.servicer

    def _add_thread(self, name: str, worker: Worker) -> None:
        def keep_running() -> None:
            while not self._stopping.is_set():
                try:
                    worker(self._stopping)
                    return
                except Exception:
                    logger.exception("%s failed, and is started again", name)
                    self._stopping.wait(_RESTART_SECONDS)

        self._threads.append(threading.Thread(target=keep_running, name=name, daemon=True))
