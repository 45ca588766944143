"""Embedded mode's records: one SQLite file for each service."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event

from yesbox_services.runtime.database import Database

_BUSY_SECONDS = 60


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            # The driver would begin transactions late, and none for reads or DDL.
            connect_args={"isolation_level": None, "timeout": _BUSY_SECONDS},
            pool_size=8,
            max_overflow=-1,
            # A connection loses its cache whenever another has written.
            pool_use_lifo=True,
            # An error would otherwise repeat them, and one may be a camera's password.
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(engine)
        # SQLite's own wait for the write lock is a series of sleeps; this one wakes at once.
        self._writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            # SQLite alters a table by copying and dropping it, and the drop would cascade.
            connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
            try:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
                connection.commit()
            finally:
                connection.rollback()
                connection.exec_driver_sql("PRAGMA foreign_keys=ON")

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._writer, self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA foreign_keys=ON")
    # One page of verdicts changes over a megabyte of a large project, much of it the same again.
    connection.execute("PRAGMA cache_size=-16000")
    connection.execute("PRAGMA wal_autocheckpoint=8000")
