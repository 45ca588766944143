"""The embedded bus: one SQLite file that the processes of a workspace share.

SQLite commits one writer at a time, so ids appear in order and a group's place can be an id.
"""

import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, func, select, tuple_

from yesbox_services.runtime.bus import Consumer, DeadLetter, Envelope
from yesbox_services.runtime.bus.tables import dead_letters, events, members, positions
from yesbox_services.runtime.database import insert_or_ignore
from yesbox_services.runtime.database.sqlite import SqliteDatabase
from yesbox_services.runtime.migrations import migrate

_WATCH_SECONDS = 0.012


class SqliteBus:
    """Keeps every event until all of `services` have said which topics they read."""

    def __init__(self, path: Path, services: Collection[str]) -> None:
        self._path = path
        self._services = set(services)
        self.database = SqliteDatabase(path)
        # Processes start together, and SQLite does not wait its turn to switch a file to WAL.
        with FileLock(path.with_suffix(".lock")):
            migrate(self.database, "yesbox_services.runtime.bus")
        self._consumers: list[_GroupConsumer] = []
        self._listeners: list[tuple[str, Callable[[bytes], None]]] = []
        self.stopped = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="bus-watcher", daemon=True)
        self._watcher.start()

    def publish(self, envelopes: Sequence[Envelope]) -> None:
        if envelopes:
            with self.database.write() as connection:
                connection.execute(events.insert(), [asdict(envelope) for envelope in envelopes])
                self.prune(connection, {envelope.topic for envelope in envelopes})
            self._wake_consumers()

    def join(self, service: str, groups: Mapping[str, Collection[str]]) -> dict[str, Consumer]:
        pairs = [(group, topic) for group, topics in groups.items() for topic in topics]
        with self.database.write() as connection:
            insert_or_ignore(connection, members, {"service": service})
            # A group that an upgrade has dropped would hold its events for ever.
            dropped = tuple_(positions.c.group_name, positions.c.topic).not_in(pairs)
            connection.execute(positions.delete().where(positions.c.service == service, dropped))
            rows = [
                {"group_name": group, "topic": topic, "service": service, "event_id": 0}
                for group, topic in pairs
            ]
            insert_or_ignore(connection, positions, rows)
            self.prune(connection, connection.scalars(select(events.c.topic).distinct()).all())
        consumers = {group: _GroupConsumer(self, group) for group in groups}
        self._consumers.extend(consumers.values())
        return dict(consumers)

    def broadcast(self, envelopes: Sequence[Envelope]) -> None:
        """In memory: a workspace runs each service in one process only."""
        for topic, hear in self._listeners.copy():
            for envelope in envelopes:
                if envelope.topic == topic:
                    hear(envelope.payload)

    def listen(self, topic: str, hear: Callable[[bytes], None], until: threading.Event) -> None:
        self._listeners.append((topic, hear))
        until.wait()
        self._listeners.remove((topic, hear))

    def dead_letters(self) -> list[DeadLetter]:
        with self.database.read() as connection:
            return [
                DeadLetter(
                    Envelope(row.topic, row.key, row.payload),
                    row.group_name,
                    row.problem,
                    row.failed_at,
                )
                for row in connection.execute(dead_letters.select().order_by(dead_letters.c.id))
            ]

    def clear_dead_letters(self, *, replay: bool) -> int:
        with self.database.write() as connection:
            if replay:
                columns = ["topic", "key", "payload"]
                letters = select(*(dead_letters.c[name] for name in columns))
                connection.execute(
                    events.insert().from_select(columns, letters.order_by(dead_letters.c.id))
                )
            return connection.execute(dead_letters.delete()).rowcount

    def prune(self, connection: Connection, topics: Collection[str]) -> None:
        """Deletes the events that every group of their topic is past."""
        if not self._services <= set(connection.scalars(select(members.c.service))):
            return
        for topic in topics:
            slowest = connection.scalar(
                select(func.min(positions.c.event_id)).where(positions.c.topic == topic)
            )
            consumed = events.delete().where(events.c.topic == topic)
            connection.execute(
                consumed if slowest is None else consumed.where(events.c.id <= slowest)
            )

    def stop_polling(self) -> None:
        self.stopped.set()
        self._wake_consumers()

    def close(self) -> None:
        self.stop_polling()
        self._watcher.join()
        self.database.close()

    def _watch(self) -> None:
        # The pragma reads only shared memory, so one thread can ask often for next to nothing.
        with closing(sqlite3.connect(self._path, timeout=60)) as connection:
            seen = None
            while not self.stopped.wait(_WATCH_SECONDS):
                version = connection.execute("PRAGMA data_version").fetchone()
                if version != seen:
                    seen = version
                    self._wake_consumers()

    def _wake_consumers(self) -> None:
        for consumer in self._consumers:
            consumer.news.set()


class _GroupConsumer:
    def __init__(self, bus: SqliteBus, group: str) -> None:
        self._bus = bus
        self._group = group
        self._polled: tuple[int, Envelope] | None = None
        self.news = threading.Event()
        self.news.set()
        next_of_topic = select(func.min(events.c.id)).where(
            events.c.topic == positions.c.topic, events.c.id > positions.c.event_id
        )
        next_ids = select(next_of_topic.correlate(positions).scalar_subquery()).where(
            positions.c.group_name == group
        )
        self._next = events.select().where(events.c.id.in_(next_ids)).order_by(events.c.id).limit(1)

    def poll(self, timeout: float) -> Envelope | None:
        deadline = time.monotonic() + timeout
        while not self._bus.stopped.is_set():
            if not self.news.wait(max(0, deadline - time.monotonic())):
                break
            self.news.clear()
            with self._bus.database.read() as connection:
                row = connection.execute(self._next).first()
            if row is not None:
                self.news.set()  # More may be waiting.
                self._polled = row.id, Envelope(row.topic, row.key, row.payload)
                return self._polled[1]
            if time.monotonic() >= deadline:
                break
        return None

    def acknowledge(self) -> None:
        with self._bus.database.write() as connection:
            self._advance(connection)

    def dead_letter(self, problem: str) -> None:
        with self._bus.database.write() as connection:
            letter = {"group_name": self._group, "problem": problem, "failed_at": time.time()}
            connection.execute(dead_letters.insert(), letter | asdict(self._advance(connection)))

    def _advance(self, connection: Connection) -> Envelope:
        assert self._polled is not None, "nothing has been polled"
        event_id, envelope = self._polled
        connection.execute(
            positions.update()
            .where(positions.c.group_name == self._group, positions.c.topic == envelope.topic)
            .values(event_id=event_id)
        )
        self._bus.prune(connection, [envelope.topic])
        return envelope
