import importlib
import subprocess
import sys
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData

import yesbox_services
from yesbox.errors import NotReady
from yesbox.v1.oracle_pb2 import BrowseLabelsRequest, ListCandidatesRequest
from yesbox.v1.resources_pb2 import Project
from yesbox_services.oracle import doubts, queue
from yesbox_services.oracle.scope import writing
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


def test_boxes_from_the_first_revision_are_kept_and_can_be_browsed(database):
    oracle = "yesbox_services.oracle"
    with database.migrating() as connection:
        command.upgrade(alembic_config(connection, oracle), "0001")
        old = MetaData()
        old.reflect(connection)
        connection.execute(old.tables["projects"].insert(), {"id": "p", "loop_state": "{}"})
        for name, given in {
            "images": {"id": "i", "width": 9, "height": 9, "box_count": 1},
            "log": {"position": 1, "kind": "accepted", "image_id": "i", "class_id": 1, "x2": 5},
            "candidates": {"id": "c", "image_id": "i", "state": "open", "evidence": b"kept"},
        }.items():
            blank = {c.name: c.type.python_type() for c in old.tables[name].c if not c.nullable}
            connection.execute(old.tables[name].insert(), blank | given | {"project_id": "p"})
    migrate(database, oracle)
    with writing(database, Project(id="p")) as scope:
        (browsed,) = doubts.browse(scope, BrowseLabelsRequest()).labels
        (listed,) = queue.list_for_ranking(scope, ListCandidatesRequest()).candidates
    assert listed.candidate.evidence == b"kept"
    assert (browsed.image_id, browsed.label.box.x2) == ("i", 5)
