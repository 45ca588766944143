"""What every database must do."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import Column, Integer, Table, Text

from yesbox_services.runtime.database import (
    Database,
    insert_or_ignore,
    lock_row,
    new_metadata,
    upsert,
)

counters = Table(
    "counters",
    new_metadata(),
    Column("name", Text, primary_key=True),
    Column("value", Integer),
    Column("note", Text),
)


@pytest.fixture(params=["sqlite"])
def replicas(tmp_path):
    """Two ways into the same records, which begin with one counter at 0."""
    pair = [Database(tmp_path / "odd ?%name.sqlite") for _ in range(2)]
    with pair[0].write() as connection:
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
            row = lock_row(connection, counters, counters.c.name == "a")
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


def test_sqlite_commits_are_durable(replicas):
    with replicas[0].read() as connection:
        pragmas = [
            connection.exec_driver_sql(f"PRAGMA {name}").scalar()
            for name in ("journal_mode", "synchronous")
        ]
    assert pragmas == ["wal", 2]
