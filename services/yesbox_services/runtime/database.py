"""A service's own records: transactions, and the few statements that differ between databases."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, ColumnElement, Connection, MetaData, Row, Table, create_engine, event
from sqlalchemy.dialects import postgresql, sqlite

Rows = Mapping[str, Any] | Sequence[Mapping[str, Any]]

# Set in `Connection.info` by a transaction that has written to the outbox.
EMITTED = "yesbox_emitted"
_BUSY_SECONDS = 60


def new_metadata() -> MetaData:
    """Gives every constraint a name, without which a later migration could not alter it."""
    return MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )


class Database:
    """One SQLite file. Safe to share between threads; a connection is not."""

    def __init__(self, path: Path) -> None:
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            # The driver would begin transactions late, and none for reads or DDL.
            connect_args={"isolation_level": None, "timeout": _BUSY_SECONDS},
            pool_size=8,
            max_overflow=-1,
        )
        event.listen(self.engine, "connect", _configure)
        # Set after each commit that leaves events in the outbox.
        self.emitted = threading.Event()
        # SQLite's own wait for the write lock is a series of sleeps; this one wakes at once.
        self._writer = threading.Lock()
        self._writing_thread: int | None = None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot. It neither waits for writers nor holds them up, and commits nothing."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Durable once the block ends; an exception undoes it. Make no RPC inside."""
        if self._writing_thread == threading.get_ident():
            raise RuntimeError("write() inside write() would wait for ever; pass the connection")
        with self._writer, self.engine.connect() as connection:
            self._writing_thread = threading.get_ident()
            try:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
                connection.commit()
            finally:
                self._writing_thread = None
                emitted = connection.info.pop(EMITTED, False)
        if emitted:
            self.emitted.set()

    def close(self) -> None:
        self.engine.dispose()


def lock_row(connection: Connection, table: Table, where: ColumnElement[bool]) -> Row[Any] | None:
    """Reads a row, such as a project's, and keeps other writers from it until the commit.

    On SQLite the write transaction has done that already; PostgreSQL needs the FOR UPDATE.
    """
    return connection.execute(table.select().where(where).with_for_update()).one_or_none()


def insert_or_ignore(connection: Connection, table: Table, rows: Rows) -> int:
    """Inserts the rows that break no unique constraint, and returns how many those were."""
    if not rows:
        return 0
    statement = _insert(connection, table).on_conflict_do_nothing()
    # Drivers disagree on the row count of a batch.
    return len(connection.execute(statement.returning(table.c[0]), rows).all())


def upsert(connection: Connection, table: Table, rows: Rows) -> None:
    """Inserts rows; where the primary key is taken, overwrites the columns given."""
    if not rows:
        return
    statement = _insert(connection, table)
    given = rows if isinstance(rows, Mapping) else rows[0]
    changes = {name: statement.excluded[name] for name in given}
    key = list(table.primary_key)
    connection.execute(statement.on_conflict_do_update(index_elements=key, set_=changes), rows)


def _insert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA foreign_keys=ON")
