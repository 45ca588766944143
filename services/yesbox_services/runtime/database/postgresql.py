"""A cluster's records: one PostgreSQL schema for each service."""

import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from sqlalchemy import Connection, create_engine, exc, func, make_url, select
from sqlalchemy.schema import CreateSchema

from yesbox.errors import InvalidInput, Unavailable
from yesbox_services.runtime.database import Database

# A replica that hangs or is cut off must not keep a project's lock for ever.
_ABANDONED_TRANSACTION = "120s"
_PROGRAM_LIMIT_EXCEEDED = "54000"


class PostgresDatabase(Database):
    """`url` is libpq's: postgresql://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full"""

    def __init__(self, url: str, schema: str, max_connections: int = 10) -> None:
        self._schema = schema
        options = {
            "search_path": schema,
            "idle_in_transaction_session_timeout": _ABANDONED_TRANSACTION,
        }
        engine = create_engine(
            make_url(url).set(drivername="postgresql+psycopg"),
            connect_args={
                "options": " ".join(f"-c {name}={value}" for name, value in options.items()),
                "application_name": f"yesbox-{schema}",
                "connect_timeout": 10,
                "keepalives_idle": 30,
                "tcp_user_timeout": 60_000,
            },
            pool_size=max_connections,
            max_overflow=0,
            pool_pre_ping=True,
            hide_parameters=True,
        )
        super().__init__(engine)

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction(isolation_level="REPEATABLE READ", postgresql_readonly=True)

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self._transaction() as connection:
            lock = zlib.crc32(f"yesbox migrates {self._schema}".encode())
            connection.execute(select(func.pg_advisory_xact_lock(lock)))
            # Asked first, as even IF NOT EXISTS needs the right to create schemas.
            if connection.scalar(select(func.current_schema())) is None:
                connection.execute(CreateSchema(self._schema, if_not_exists=True))
            yield connection

    @contextmanager
    def _transaction(self, **options: Any) -> Iterator[Connection]:
        try:
            # Ended by a commit even for a read: a rollback drops the prepared statements.
            with (
                self.engine.connect() as connection,
                connection.execution_options(**options).begin(),
            ):
                yield connection
        except exc.TimeoutError as error:
            raise Unavailable("All connections to PostgreSQL are in use. Try again.") from error
        except exc.DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            too_large = getattr(error.orig, "sqlstate", None) == _PROGRAM_LIMIT_EXCEEDED
            if too_large or isinstance(error, exc.DataError):
                raise InvalidInput(f"A value cannot be stored: {cause}.") from error
            if error.connection_invalidated or isinstance(error, exc.OperationalError):
                raise Unavailable(f"PostgreSQL is not available: {cause}") from error
            raise
