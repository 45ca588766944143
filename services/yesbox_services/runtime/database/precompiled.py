"""Statements that run so often that SQLAlchemy's work on each value and row would dominate."""

import functools
import itertools
from collections import namedtuple
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Insert, Row, Select, Update
from sqlalchemy.dialects import sqlite
from sqlalchemy.sql.compiler import SQLCompiler

Values = Mapping[str, Any]


@dataclass(frozen=True)
class _Slot:
    """Stands for a value while the statement is compiled."""

    place: int


class Precompiled:
    """Make it once. With SQLite it runs on the driver; other databases take the usual way.

    So values are not converted: they are plain, or lists for `IN`, a boolean may come back as
    0 or 1, and an insert gives every column that has a Python default.
    """

    def __init__(self, statement: Select[Any] | Insert | Update) -> None:
        self._statement = statement
        names = statement.selected_columns.keys() if isinstance(statement, Select) else ()
        fields = namedtuple("Row", names, rename=True)  # type: ignore[misc]
        self._as_row = functools.partial(tuple.__new__, fields)
        self._compile = functools.cache(self._compile_for)
        self._expand = functools.lru_cache(64)(self._expand_for)

    def rows(self, connection: Connection, values: Values) -> list[Row[Any]]:
        if connection.dialect.name != "sqlite":
            return list(connection.execute(self._statement, values).all())
        return list(map(self._as_row, self._on_driver(connection, [values])))  # type: ignore[arg-type]

    def run(self, connection: Connection, *each: Values) -> int:
        """Once for each set of values, all of one shape. Returns the row count of an update."""
        if connection.dialect.name != "sqlite":
            return connection.execute(self._statement, each).rowcount
        return int(self._on_driver(connection, each).rowcount)

    def _on_driver(self, connection: Connection, each: Sequence[Values]) -> Any:
        first = each[0]
        lengths = tuple([len(v) if isinstance(v, list) else None for v in first.values()])
        sql, constants, places = self._expand(tuple(first), lengths)
        has_lists = lengths.count(None) < len(lengths)
        parameters = []
        for values in each:
            given = map(values.__getitem__, first)
            flat = [*constants, *(_spliced(given) if has_lists else given)]
            parameters.append([flat[place] for place in places])
        driver: Any = connection.connection.driver_connection
        if len(parameters) == 1:
            return driver.execute(sql, parameters[0])
        return driver.executemany(sql, parameters)

    def _compile_for(self, names: tuple[str, ...]) -> SQLCompiler:
        return self._statement.compile(dialect=sqlite.dialect(), column_keys=list(names))

    def _expand_for(
        self, names: tuple[str, ...], lengths: tuple[int | None, ...]
    ) -> tuple[str, list[Any], list[int]]:
        """The SQL, its constants, and each parameter's place among the constants and values."""
        slots = map(_Slot, itertools.count())
        stand_ins = {
            name: next(slots) if length is None else list(itertools.islice(slots, length))
            for name, length in zip(names, lengths, strict=True)
        }
        state = self._compile(names).construct_expanded_state(stand_ins)
        wanted = state.positional_parameters
        constants = [each for each in wanted if not isinstance(each, _Slot)]
        counter = itertools.count()
        places = [
            len(constants) + each.place if isinstance(each, _Slot) else next(counter)
            for each in wanted
        ]
        return state.statement, constants, places


def _spliced(values: Iterable[Any]) -> list[Any]:
    flat: list[Any] = []
    for value in values:
        flat += value if isinstance(value, list) else [value]
    return flat
