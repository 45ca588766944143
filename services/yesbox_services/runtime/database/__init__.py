"""A service's own records: transactions, and the few statements that differ between databases."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, MetaData, Table
from sqlalchemy.dialects.postgresql import Insert as PostgresInsert
from sqlalchemy.dialects.sqlite import Insert as SqliteInsert

Rows = Mapping[str, Any] | Sequence[Mapping[str, Any]]

# Set in `Connection.info` by a transaction that has written to the outbox.
EMITTED = "yesbox_emitted"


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


class Database(ABC):
    """One service's tables. Safe to share between threads; a connection is not."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        # Set after each commit that leaves events in the outbox.
        self.emitted = threading.Event()
        self._writing_threads: set[int] = set()

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """One snapshot. It neither waits for writers nor holds them up, and commits nothing."""

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Durable once the block ends; an exception undoes it. Make no RPC inside.

        Other replicas may write meanwhile, so read `with_for_update` what is to be changed.
        """
        thread = threading.get_ident()
        if thread in self._writing_threads:
            raise RuntimeError("write() inside write() would wait for ever; pass the connection")
        with self._transaction() as connection:
            self._writing_threads.add(thread)
            # Looked up now, as a connection that is lost no longer hands it out.
            info = connection.info
            try:
                yield connection
            finally:
                self._writing_threads.remove(thread)
                emitted = info.pop(EMITTED, False)
        if emitted:
            self.emitted.set()

    @abstractmethod
    def migrating(self) -> AbstractContextManager[Connection]:
        """A transaction that may alter tables, and that only one process is in at a time."""

    def close(self) -> None:
        self.engine.dispose()

    @abstractmethod
    def _transaction(self) -> AbstractContextManager[Connection]: ...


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


def _insert(connection: Connection, table: Table) -> SqliteInsert | PostgresInsert:
    return SqliteInsert(table) if connection.dialect.name == "sqlite" else PostgresInsert(table)
