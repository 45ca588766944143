import importlib
import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import yesbox_services
from yesbox.errors import NotReady
from yesbox_services.runtime.database.sqlite import SqliteDatabase
from yesbox_services.runtime.migrations import alembic_config, migrate

ROOT = Path(yesbox_services.__file__).parent
PACKAGES = [
    ".".join(path.parent.relative_to(ROOT.parent).parts) for path in sorted(ROOT.rglob("tables.py"))
]
CATALOG = "yesbox_services.catalog"


@pytest.fixture
def database(tmp_path):
    database = SqliteDatabase(tmp_path / "records.sqlite")
    yield database
    database.close()


@pytest.mark.parametrize("package", PACKAGES)
def test_the_revisions_build_exactly_the_declared_tables(database, package):
    migrate(database, package)
    with database.read() as connection:
        config = alembic_config(connection, package)
        context = MigrationContext.configure(
            connection, opts={"version_table": config.attributes["version_table"]}
        )
        metadata = importlib.import_module(f"{package}.tables").metadata
        assert compare_metadata(context, metadata) == [], "run `make revision`"
        assert connection.exec_driver_sql("PRAGMA foreign_keys").scalar() == 1
    for revision in ScriptDirectory.from_config(config).walk_revisions():
        assert Path(revision.path).name.startswith(f"v{revision.revision}_")


def test_records_at_the_head_open_without_alembic(database, tmp_path):
    migrate(database, CATALOG)
    script = (
        "import sys; from yesbox_services.runtime.migrations import SqliteDatabase, migrate;"
        f"migrate(SqliteDatabase(sys.argv[1]), {CATALOG!r}); sys.exit('alembic' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "records.sqlite"], check=True)


def test_records_from_a_newer_version_are_refused(database):
    migrate(database, CATALOG)
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE catalog_schema_version SET version_num = '9999'")
    with pytest.raises(NotReady, match="newer yesbox"):
        migrate(database, CATALOG)
