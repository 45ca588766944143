"""Brings tables up to date from the Alembic revisions in `<package>/migrations/`.

After changing a service's `tables.py`, write its next revision with

    make revision SERVICE=oracle MESSAGE="add leases"

Revisions are numbered, and named `v0001_...py`. A start can thus tell from the file names that
nothing is to be done, without the half second that importing Alembic takes.
"""

import importlib
import importlib.resources
import sys
import tempfile
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, column, inspect, select, table

from yesbox.errors import NotReady
from yesbox_services.runtime.database import Database
from yesbox_services.runtime.database.sqlite import SqliteDatabase

if TYPE_CHECKING:
    from alembic.config import Config

# Alembic keeps the running migration in module globals.
_ALEMBIC = threading.Lock()


def migrate(database: Database, package: str) -> None:
    """Applies the missing revisions of a package, if it has any, in one transaction."""
    head = _head(package)
    with database.read() as connection:
        current = _current(connection, package)
    if current > head:
        raise NotReady("These records were written by a newer yesbox. Upgrade it to open them.")
    if current == head:
        return
    from alembic import command

    # Whoever gets the lock second finds the revisions applied.
    with _ALEMBIC, database.migrating() as connection:
        command.upgrade(alembic_config(connection, package), "head")


def migrate_service(database: Database, name: str) -> None:
    for package in ("runtime.outbox", name):
        migrate(database, f"yesbox_services.{package}")


def write_revision(package: str, message: str) -> None:
    """Writes the revision that leads from the existing ones to `<package>.tables.metadata`."""
    from alembic import command

    _folder(package).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        database = SqliteDatabase(Path(scratch, "scratch.sqlite"))
        migrate(database, package)
        with database.write() as connection:
            config = alembic_config(connection, package)
            config.attributes["metadata"] = importlib.import_module(f"{package}.tables").metadata
            command.revision(config, message, autogenerate=True, rev_id=f"{_head(package) + 1:04}")
        database.close()


def alembic_config(connection: Connection, package: str) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "version_table": _version_table(package)})
    for option, value in {
        "script_location": str(Path(__file__).with_name("alembic_env")),
        "version_locations": str(_folder(package)),
        "path_separator": "newline",
        "file_template": "v%(rev)s_%(slug)s",
    }.items():
        config.set_main_option(option, value.replace("%", "%%"))
    return config


def _folder(package: str) -> Path:
    return Path(str(importlib.resources.files(package)), "migrations")


def _version_table(package: str) -> str:
    return f"{package.rpartition('.')[2]}_schema_version"


def _head(package: str) -> int:
    return max((int(path.name[1:5]) for path in _folder(package).glob("v*.py")), default=0)


def _current(connection: Connection, package: str) -> int:
    name = _version_table(package)
    if not inspect(connection).has_table(name):
        return 0
    return int(connection.scalar(select(table(name, column("version_num")))) or 0)


if __name__ == "__main__":
    write_revision(f"yesbox_services.{sys.argv[1]}", sys.argv[2])
