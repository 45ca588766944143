"""What a service is given and what it gives back.

The host calls `yesbox_services.<name>.service.create(context) -> Service`, after it has applied
the revisions in `yesbox_services/<name>/migrations/`, if there are any.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from yesbox.transport import Stubs
from yesbox.v1.administration_pb2 import Token
from yesbox_services.runtime.bus import Bus
from yesbox_services.runtime.database import Database
from yesbox_services.runtime.objects import ObjectStore
from yesbox_services.runtime.settings import Settings

# Runs on a thread of its own until the event is set. One that raises is started again.
Worker = Callable[[threading.Event], None]


@dataclass(frozen=True)
class Context:
    settings: Settings
    # This service's alone. It always has an outbox.
    database: Database
    objects: ObjectStore
    # The other services. Do not call them from `create`: they may be starting too.
    stubs: Stubs
    # Set when the process begins to drain. Long handlers and streams should heed it.
    stopping: threading.Event
    # For its dead letters and broadcasts. Other events go through the outbox.
    bus: Bus
    # In a workspace: there is no other replica, and the machine is the user's own.
    embedded: bool


@dataclass(frozen=True)
class Subscription:
    """A consumer group, handled one event at a time on a thread of its own.

    An event is acknowledged when its handler returns, so it may come again after a crash.
    `Unavailable` is waited out. Another `YesboxError` fails the event at once, and any other
    exception does after a few tries. A failed event goes to `on_failure` and the dead letters.
    """

    # Unique in its service, and stable: the group's place is kept under it.
    name: str
    handlers: Mapping[type[Message], Callable[[Any], None]]
    on_failure: Callable[[Any, Exception], None] | None = None


@dataclass(frozen=True)
class Gauge:
    """A Prometheus metric that is read at each scrape, with a value for each value of its label."""

    name: str
    description: str
    label: str
    read: Callable[[], Mapping[str, float]]


@dataclass(frozen=True)
class Service:
    # Implements the generated `<Name>ServiceServicer`, and reports errors by raising YesboxError.
    servicer: object
    subscriptions: Sequence[Subscription] = ()
    workers: Sequence[Worker] = ()
    gauges: Sequence[Gauge] = ()
    # Given by the service that keeps the tokens, so that its process need not call itself.
    find_token: Callable[[str], Token | None] | None = None
