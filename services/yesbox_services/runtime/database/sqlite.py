"""Embedded mode's records: one SQLite file for each service."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event, exc

from yesbox_services.runtime.database import Database

_BUSY_SECONDS = 60
# About 25 pages of verdicts, which leave 25 MB in the log.
CHECKPOINT_ROWS = 5000
_CHECKPOINT = "PRAGMA wal_checkpoint(PASSIVE)"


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
        self._write_lock = threading.Lock()
        # Always the same one, so that its cache stays warm.
        self._writer: Connection | None = None
        self._rows_at_checkpoint = 0
        self._checkpointer: threading.Thread | None = None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            # On the driver, which is several times quicker. The pool rolls it back.
            connection.connection.execute("BEGIN")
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

    def close(self) -> None:
        if self._checkpointer:
            self._checkpointer.join()
        # Dropped, not closed: a call that has outlasted the drain may still be writing.
        writer, self._writer = self._writer, None
        if writer and self._write_lock.acquire(blocking=False):
            writer.close()
            self._write_lock.release()
        super().close()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._write_lock:
            if self._writer is None or self._writer.invalidated:
                self._writer = self._connect_writer()
            connection = self._writer
            try:
                with connection.begin():
                    connection.connection.execute("BEGIN IMMEDIATE")
                    yield connection
            finally:
                # SQLAlchemy leaves the rollback after a failed commit to the pool.
                if not connection.invalidated:
                    connection.connection.rollback()
            self._checkpoint_if_due(connection.connection.total_changes)

    def _connect_writer(self) -> Connection:
        connection = self.engine.connect()
        # An update of many rows keeps the old pages until it ends, by default in a file.
        connection.exec_driver_sql("PRAGMA temp_store=MEMORY")
        connection.commit()
        return connection

    def _checkpoint_if_due(self, rows_changed: int) -> None:
        under_way = self._checkpointer and self._checkpointer.is_alive()
        if abs(rows_changed - self._rows_at_checkpoint) >= CHECKPOINT_ROWS and not under_way:
            self._rows_at_checkpoint = rows_changed
            self._checkpointer = threading.Thread(target=self._checkpoint, name="checkpoint")
            self._checkpointer.start()

    def _checkpoint(self) -> None:
        """Moves the log into the file beside the writers. In a commit it would hold them all up."""
        # If it fails, SQLite's own checkpoint comes later, and the next writer meets the cause.
        with suppress(exc.OperationalError):
            # Each pass takes what was written during the one before.
            for _ in range(3):
                self._move_log()
            # The log starts over only if a writer finds all of it moved.
            if self._write_lock.acquire(timeout=1):
                try:
                    self._move_log()
                finally:
                    self._write_lock.release()

    def _move_log(self) -> None:
        """Never without the reader, or SQLite before 3.51.3 may corrupt the file.

        If a commit starts the log over just as a checkpoint begins, the checkpoint counts the new
        pages as moved: https://sqlite.org/wal.html#the_wal_reset_bug. A reader either keeps the
        log from starting over, or keeps the checkpoint from moving anything.
        """
        with self.read() as reader, self.engine.connect() as connection:
            reader.exec_driver_sql("SELECT count(*) FROM sqlite_master").all()
            connection.exec_driver_sql(_CHECKPOINT).all()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA foreign_keys=ON")
    # One page of verdicts changes over a megabyte of a large project, much of it the same again.
    connection.execute("PRAGMA cache_size=-16000")
    connection.execute("PRAGMA wal_autocheckpoint=16000")
