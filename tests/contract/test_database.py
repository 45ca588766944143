"""What every database must do."""

import importlib
import itertools
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import Column, Integer, Table, Text, bindparam, event, exc, inspect, literal, select
from tests.support.servers import new_database_url, on_servers
from tests.support.services import wait_until

from yesbox.errors import InvalidInput, Unavailable
from yesbox_services.runtime.database import (
    insert_or_ignore,
    new_metadata,
    upsert,
)
from yesbox_services.runtime.database.postgresql import PostgresDatabase
from yesbox_services.runtime.database.precompiled import Precompiled
from yesbox_services.runtime.database.sqlite import CHECKPOINT_ROWS, SqliteDatabase
from yesbox_services.runtime.migrations import migrate

counters = Table(
    "counters",
    new_metadata(),
    Column("name", Text, primary_key=True),
    Column("value", Integer),
    Column("note", Text),
)


@pytest.fixture(params=["sqlite", on_servers("postgresql")])
def replicas(request, tmp_path):
    """Two ways into the same records, which begin with one counter at 0."""
    if request.param == "sqlite":
        pair = [SqliteDatabase(tmp_path / "odd ?%name.sqlite") for _ in range(2)]
    else:
        url = new_database_url(request.getfixturevalue("servers"))
        pair = [PostgresDatabase(url, "contract") for _ in range(2)]
    with pair[0].migrating() as connection:
        counters.create(connection)
        connection.execute(counters.insert(), {"name": "a", "value": 0, "note": "kept"})
    yield pair
    for database in pair:
        database.close()


def rows(connection):
    return [tuple(row) for row in connection.execute(counters.select().order_by("name"))]


def test_a_locked_row_loses_no_update(replicas):
    def increment(number):
        with replicas[number % 2].write() as connection:
            row = connection.execute(counters.select().filter_by(name="a").with_for_update()).one()
            upsert(connection, counters, {"name": "a", "value": row.value + 1})

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(increment, range(60)))
    with replicas[0].read() as connection:
        assert rows(connection) == [("a", 60, "kept")]


def test_a_read_is_a_snapshot_and_blocks_no_writer(replicas):
    with replicas[0].read() as reading:
        before = rows(reading)
        with replicas[1].write() as writing:
            writing.execute(counters.delete())
        assert rows(reading) == before
    with replicas[0].read() as reading:
        assert rows(reading) == []


def test_a_nested_write_is_refused_and_the_exception_undoes_the_outer_one(replicas):
    database = replicas[0]
    with pytest.raises(RuntimeError, match="inside"), database.write() as connection:
        connection.execute(counters.delete())
        database.write().__enter__()
    with database.write() as connection:
        assert len(rows(connection)) == 1


def test_insert_or_ignore_counts_only_what_is_new(replicas):
    with replicas[0].write() as connection:
        batch = [{"name": name, "value": value} for value, name in enumerate("abb", 1)]
        assert insert_or_ignore(connection, counters, batch) == 1
        assert insert_or_ignore(connection, counters, []) == 0
        assert rows(connection) == [("a", 0, "kept"), ("b", 2, None)]


def test_a_precompiled_statement_gives_what_a_plain_one_does(replicas):
    named = counters.c.name.in_(bindparam("names", expanding=True))
    query = counters.select().where(counters.c.value < 9, named, counters.c.note != "x")
    query = query.order_by(counters.c.name).limit(bindparam("most"))
    compiled, change = Precompiled(query), Precompiled(counters.update().where(named))
    with replicas[0].write() as connection:
        # The order of the keys does not matter.
        added = [{"name": "b", "value": 1, "note": ""}, {"note": "", "value": 9, "name": "c"}]
        Precompiled(counters.insert()).run(connection, *added)
        assert change.run(connection, {"names": ["b", "z"], "value": 5}) == 1
        assert rows(connection) == [("a", 0, "kept"), ("b", 5, ""), ("c", 9, "")]
        for names, most in itertools.product(([], ["b"], ["c", "b", "a"]), (1, 5)):
            values = {"most": most, "names": names}
            plain = [row._asdict() for row in connection.execute(query, values)]
            assert [row._asdict() for row in compiled.rows(connection, values)] == plain


def test_sqlite_moves_its_log_into_the_file_beside_the_writers(tmp_path):
    with closing(SqliteDatabase(path := tmp_path / "records.sqlite")) as database:
        with database.write() as connection:
            counters.create(connection)
            many = [{"name": str(n), "note": "x" * 100} for n in range(CHECKPOINT_ROWS)]
            connection.execute(counters.insert(), many)
        wait_until(lambda: path.stat().st_size > 100 * CHECKPOINT_ROWS)


def test_sqlite_cannot_count_a_write_as_moved_by_a_checkpoint_that_began_before_it(tmp_path):
    path, left_in_log = tmp_path / "records.sqlite", []

    def write_meanwhile(_connection, _cursor, statement, *_):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(path, isolation_level=None)) as other:
                other.execute("UPDATE counters SET value = value + 1 WHERE name = '0'")
                _, logged, moved = other.execute(statement).fetchone()
            left_in_log.append(logged - moved)

    with closing(SqliteDatabase(path)) as database:
        event.listen(database.engine, "before_cursor_execute", write_meanwhile)
        with database.write() as connection:
            counters.create(connection)
            many = [{"name": str(n), "value": 0} for n in range(CHECKPOINT_ROWS)]
            connection.execute(counters.insert(), many)
    assert left_in_log
    assert all(left_in_log)


def test_a_commit_that_fails_does_not_hold_up_the_next(replicas):
    with replicas[0].migrating() as connection:
        connection.exec_driver_sql(
            "CREATE TABLE late (name TEXT REFERENCES counters DEFERRABLE INITIALLY DEFERRED)"
        )
    with pytest.raises(exc.IntegrityError), replicas[0].write() as connection:
        connection.exec_driver_sql("INSERT INTO late VALUES ('nobody')")
    for database in replicas:
        with database.write() as connection:
            assert not connection.exec_driver_sql("SELECT * FROM late").all()


def test_commits_are_durable(replicas):
    durable = {
        "sqlite": {"PRAGMA journal_mode": "wal", "PRAGMA synchronous": 2},
        "postgresql": {"SHOW fsync": "on", "SHOW synchronous_commit": "on"},
    }[replicas[0].engine.dialect.name]
    with replicas[0].write() as connection:
        assert {each: connection.exec_driver_sql(each).scalar() for each in durable} == durable


def test_one_migration_waits_for_another_and_a_failed_one_leaves_nothing(replicas):
    def add_table_if_missing(database):
        with database.migrating() as connection:
            missing = not inspect(connection).has_table("added")
            time.sleep(0.1)
            if missing:
                connection.exec_driver_sql("CREATE TABLE added (id INTEGER)")
            return missing

    with pytest.raises(ZeroDivisionError), replicas[0].migrating() as connection:
        connection.exec_driver_sql("CREATE TABLE added (id INTEGER)")
        raise ZeroDivisionError
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(add_table_if_missing, replicas)) == [False, True]


@pytest.mark.parametrize("package", ["catalog", "oracle", "training", "runtime.outbox"])
def test_the_revisions_build_the_declared_columns(replicas, package):
    migrate(replicas[0], f"yesbox_services.{package}")
    declared = importlib.import_module(f"yesbox_services.{package}.tables").metadata
    with replicas[1].read() as connection:
        options = {"include_name": lambda name, kind, _: kind != "table" or name in declared.tables}
        assert (
            compare_metadata(MigrationContext.configure(connection, opts=options), declared) == []
        )


@pytest.mark.cluster
def test_postgresql_reports_a_lost_connection_as_unavailable_and_recovers(servers):
    with closing(PostgresDatabase(new_database_url(servers), "public")) as database:
        with pytest.raises(Unavailable, match="PostgreSQL"), database.write() as connection:
            connection.exec_driver_sql("SELECT pg_terminate_backend(pg_backend_pid())")
        with pytest.raises(InvalidInput, match="NUL"), database.write() as connection:
            connection.execute(select(literal("a\0b")))
        with database.read() as connection:
            assert connection.scalar(select(1)) == 1
