"""An event is written in the transaction that causes it, and relayed to the bus afterwards."""

import threading

from google.protobuf.message import Message
from sqlalchemy import Connection

from yesbox_services.runtime.bus import Bus, Envelope, topic_of
from yesbox_services.runtime.database import EMITTED, Database
from yesbox_services.runtime.database.precompiled import Precompiled
from yesbox_services.runtime.outbox.tables import outbox

_INSERT = Precompiled(outbox.insert())
_BATCH = 64
# Commits wake the relay. The sweep is for rows that a replica left behind when it died.
_SWEEP_SECONDS = 5.0


def emit(
    connection: Connection, event: Message, *, key: str | None = None, urgent: bool = True
) -> None:
    """Sends `event` if, and only if, the write transaction commits.

    Events of one type and key go to one replica. The key defaults to the event's project.
    One that is not urgent waits for the next that is, or for the sweep.
    """
    if key is None:
        key = getattr(event, "project_id", "")
    row = {"topic": topic_of(type(event)), "key": key, "payload": event.SerializeToString()}
    _INSERT.run(connection, row)
    if urgent:
        connection.info[EMITTED] = True


def relay_pending(database: Database, bus: Bus) -> None:
    """Publishes what is in the outbox. A crash half way publishes some of it twice."""
    # Rows are claimed, not followed by id: a cursor would skip one that commits late.
    claim = outbox.select().order_by(outbox.c.id).limit(_BATCH).with_for_update(skip_locked=True)
    while True:
        with database.write() as connection:
            rows = connection.execute(claim).all()
            if rows:
                bus.publish([Envelope(row.topic, row.key, row.payload) for row in rows])
                connection.execute(outbox.delete().where(outbox.c.id.in_([row.id for row in rows])))
        if len(rows) < _BATCH:
            return


def run_relay(database: Database, bus: Bus, stopping: threading.Event) -> None:
    """To end it, set `stopping` and then `database.emitted`."""
    while not stopping.is_set():
        relay_pending(database, bus)
        database.emitted.wait(_SWEEP_SECONDS)
        database.emitted.clear()
