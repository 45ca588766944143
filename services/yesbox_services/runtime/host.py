"""Runs services in this process: wires each to its adapters, starts it, and drains it."""

import importlib
import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from yesbox.errors import Unavailable
from yesbox.transport import Stubs
from yesbox_services.runtime import peers
from yesbox_services.runtime.access import Gate
from yesbox_services.runtime.bus import Bus, topic_of
from yesbox_services.runtime.database import Database
from yesbox_services.runtime.delivery import Delivery
from yesbox_services.runtime.migrations import migrate, migrate_service
from yesbox_services.runtime.objects import ObjectStore
from yesbox_services.runtime.outbox import relay_pending, run_relay
from yesbox_services.runtime.server import Listener, Server
from yesbox_services.runtime.service import Context, Service, Worker
from yesbox_services.runtime.settings import Settings

logger = logging.getLogger(__name__)

Factory = Callable[[Context], Service]
_RESTART_SECONDS = 1.0


@dataclass(frozen=True)
class Site:
    """All that differs between embedded mode and a cluster. Its maker closes it."""

    # By service name.
    databases: Mapping[str, Database]
    objects: ObjectStore
    bus: Bus
    stubs: Stubs
    # What the services show one another. It may do everything.
    root_token: str
    listener: Listener
    # Told the server's address once it listens, and None before it stops.
    announce: Callable[[str | None], None] = lambda address: None
    embedded: bool = False


class Host:
    """Starts services. `factories` stand in for their own `create` functions and tables."""

    def __init__(
        self,
        site: Site,
        names: Sequence[str],
        settings: Settings,
        factories: Mapping[str, Factory] | None = None,
    ) -> None:
        self._site = site
        self._settings = settings
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self.contexts: dict[str, Context] = {}
        self.services = {name: self._set_up(name, (factories or {}).get(name)) for name in names}
        keepers = (service.find_token for service in self.services.values() if service.find_token)
        gate = Gate(site.root_token, next(keepers, partial(peers.find_token, site.stubs)))
        servicers = {name: service.servicer for name, service in self.services.items()}
        if "catalog" in servicers:
            peers.read_projects_in_process(site.stubs, servicers["catalog"])
        self.server = Server(servicers, gate, site.listener)
        self.address = self.server.address
        site.announce(self.address)
        for thread in self._threads:
            thread.start()

    def stop(self, drain_seconds: float) -> None:
        """Lets work in progress end. What does not in time is done again at the next start."""
        deadline = time.monotonic() + drain_seconds
        # Before the port closes, so that nobody sends the token to its next owner.
        self._site.announce(None)
        self._stopping.set()
        self._site.bus.stop_polling()
        for context in self.contexts.values():
            context.database.emitted.set()
        calls_ended = self.server.stop(drain_seconds)
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        calls_ended.wait()
        # Otherwise the outbox keeps them for another replica.
        with suppress(Unavailable):
            for context in self.contexts.values():
                relay_pending(context.database, self._site.bus)

    def _set_up(self, name: str, factory: Factory | None) -> Service:
        site, database = self._site, self._site.databases[name]
        if factory is None:
            migrate_service(database, name)
            factory = importlib.import_module(f"yesbox_services.{name}.service").create
        else:
            migrate(database, "yesbox_services.runtime.outbox")
        self.contexts[name] = Context(
            self._settings,
            database,
            site.objects,
            site.stubs,
            self._stopping,
            site.bus,
            site.embedded,
        )
        service = factory(self.contexts[name])

        groups = {f"{name}.{each.name}": each for each in service.subscriptions}
        topics = {group: list(map(topic_of, each.handlers)) for group, each in groups.items()}
        for group, consumer in site.bus.join(name, topics).items():
            self._add_thread(group, Delivery(groups[group], consumer, self._settings).run)
        self._add_thread(f"{name}.relay", partial(run_relay, database, site.bus))
        for worker in service.workers:
            self._add_thread(f"{name}.worker", worker)
        return service

    def _add_thread(self, name: str, worker: Worker) -> None:
        def keep_running() -> None:
            while not self._stopping.is_set():
                try:
                    worker(self._stopping)
                    return
                except Unavailable as error:
                    logger.warning("%s will try again: %s", name, error)
                except Exception:
                    logger.exception("%s failed, and is started again", name)
                self._stopping.wait(_RESTART_SECONDS)

        self._threads.append(threading.Thread(target=keep_running, name=name, daemon=True))
