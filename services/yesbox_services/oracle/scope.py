"""One project inside one transaction: what every step of the oracle works on."""

import functools
import itertools
import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from google.protobuf.message import Message
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    Table,
    Update,
    bindparam,
    func,
    select,
)

from yesbox.errors import InvalidInput, Unavailable
from yesbox.v1.resources_pb2 import START_TAGS, Project
from yesbox_services.oracle.tables import projects
from yesbox_services.runtime.database import Database, insert_or_ignore
from yesbox_services.runtime.database.precompiled import Precompiled
from yesbox_services.runtime.outbox import emit

Item = TypeVar("Item")

# Building a statement costs more than running it, so those that every page needs are `Precompiled`.
# `Scope.rows` and `Scope.change` fill in the project, and their other values by name.
PROJECT = bindparam("project", type_=projects.c.id.type)


def prepared(table: Table, *columns: Any) -> Select[Any]:
    """A project's rows, with all columns unless some are given."""
    return select(*columns or [table]).select_from(table).where(table.c.project_id == PROJECT)


def prepared_update(table: Table, *where: ColumnElement[bool]) -> Update:
    return table.update().where(table.c.project_id == PROJECT, *where)


def among(column: ColumnElement[Any], name: str) -> ColumnElement[bool]:
    """Its value is a list."""
    return column.in_(bindparam(name, expanding=True))


_insert_into = functools.cache(Table.insert)


@functools.cache
def _update_by(table: Table, key: str) -> Precompiled:
    return Precompiled(prepared_update(table, table.c[key] == bindparam("key")))


def in_batches(items: Iterable[Item], size: int = 500) -> Iterator[list[Item]]:
    """A statement takes only so many values."""
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch


@dataclass
class LoopState:
    """Stored by field name: add fields with defaults, and rename one only with a migration."""

    log_position: int = 0
    image_count: int = 0
    crops_judged: int = 0
    # Tags that say "present".
    tag_count: int = 0
    # What the project's setting was when it was last looked at.
    votes: int = 1
    # Crops on pages that invited corrections, and how many of them were called loose.
    crops_invited: int = 0
    crops_loose: int = 0
    # Those whose boxes and tags have been moved.
    merged_class_ids: list[int] = field(default_factory=list)
    problem: str = ""

    # Background work is started only while somebody wants tasks.
    wanted_until: float = 0
    reviewer_waits: bool = False

    model_version: int = 0
    # Rises whenever mining could give something new: with the model, or with the classes.
    generation: int = 0
    generation_key: str = ""
    # Likely candidates an image, of late. It starts high, so that the first request is small.
    mining_yield: float = 8

    # Requests to other services are numbered. A ticket is 0 when none is out.
    last_ticket: int = 0
    training_ticket: int = 0
    ranking_ticket: int = 0
    ranking_due: bool = False
    ranked_at: float = 0
    doubts_ticket: int = 0
    doubts_wanted_until: float = 0

    # What the latest training was started with.
    trained_lessons: int = 0
    trained_boxes: int = 0
    trained_thoroughly: bool = False
    trained_class_ids: list[int] = field(default_factory=list)
    trained_filled_classes: int = 0
    trained_tags: int = 0
    thorough_trainings: int = 0

    # The drawings start anew when a class is added.
    class_count: int = 0
    drawings_offered: int = 0
    # Drawings since the examples, on images where nothing was found.
    blind_spots_offered: int = 0
    probed_generation: int = 0
    boxes_before_probe: int = 0

    audits_begun: int = 0
    # Whether the latest still takes its sample.
    auditing: bool = False
    # An `AuditStage`: how far the band for the next one has come.
    audit_stage: int = 0
    # No band is prepared until this many crops have been judged.
    audit_not_before: int = 0

    @property
    def is_wanted(self) -> bool:
        return time.time() < self.wanted_until


@dataclass(frozen=True)
class Scope:
    connection: Connection
    project: Project
    state: LoopState

    @property
    def class_ids(self) -> list[int]:
        return [object_class.id for object_class in self.project.classes]

    @property
    def example_class_ids(self) -> list[int]:
        """The classes that no pretrained detector knows."""
        return [each.id for each in self.project.classes if not each.pretrained_label]

    @property
    def new_class_ids(self) -> list[int]:
        """Those of them that need drawn examples, since no training has included them yet."""
        if self.project.start == START_TAGS:
            return []
        started = {*self.state.trained_class_ids, *self.source_class_ids}
        return [id_ for id_ in self.example_class_ids if id_ not in started]

    @property
    def source_class_ids(self) -> list[int]:
        """The classes that a synthetic set has."""
        return [each.id for each in self.project.classes if each.source_label]

    def class_now(self, class_id: int) -> int:
        """Tasks, models and older entries may name a class that has been merged since."""
        return self.project.merged_into.get(class_id, class_id)

    def check_class(self, class_id: int) -> int:
        class_id = self.class_now(class_id)
        if class_id not in self.class_ids:
            raise InvalidInput(f"Project {self.project.name!r} has no class with id {class_id}.")
        return class_id

    def rows(self, query: Select[Any] | Precompiled, **values: Any) -> list[Row[Any]]:
        values["project"] = self.project.id
        if isinstance(query, Precompiled):
            return query.rows(self.connection, values)
        return list(self.connection.execute(query, values).all())

    def value(self, query: Select[Any] | Precompiled, **values: Any) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.rows(query, **values)), None)

    def column(self, query: Select[Any], **values: Any) -> list[Any]:
        return [row[0] for row in self.rows(query, **values)]

    def count(self, table: Table, *where: ColumnElement[bool]) -> int:
        return int(self.value(prepared(table, func.count()).where(*where)))

    def exists(self, table: Table, *where: ColumnElement[bool]) -> bool:
        return bool(self.rows(prepared(table, table.c.project_id).where(*where).limit(1)))

    def update(self, table: Table, *where: ColumnElement[bool], **values: Any) -> int:
        update = prepared_update(table, *where).values(values)
        return self.connection.execute(update, {"project": self.project.id}).rowcount

    def change(self, update: Precompiled, **values: Any) -> int:
        """Values that are named after a column are set."""
        return update.run(self.connection, {"project": self.project.id, **values})

    def update_each(self, table: Table, key: str, changes: Sequence[dict[str, Any]]) -> None:
        """Each change has the same columns, and under "key" its row's value of that column."""
        if changes:
            own = {"project": self.project.id}
            _update_by(table, key).run(self.connection, *[own | change for change in changes])

    def insert(self, table: Table, **values: Any) -> None:
        self.connection.execute(_insert_into(table), {"project_id": self.project.id, **values})

    def delete(self, table: Table, *where: ColumnElement[bool]) -> None:
        self.connection.execute(table.delete().where(table.c.project_id == self.project.id, *where))

    def new_ticket(self) -> int:
        self.state.last_ticket += 1
        return self.state.last_ticket

    def emit(self, event: Message, key: str = "", *, urgent: bool = True) -> None:
        emit(self.connection, event, key=key or self.project.id, urgent=urgent)


_STATE = select(projects.c.loop_state).where(projects.c.id == PROJECT)
_LOCKED_STATE = Precompiled(_STATE.with_for_update())
_SAVE_STATE = Precompiled(projects.update().where(projects.c.id == PROJECT))


@contextmanager
def reading(database: Database, project: Project) -> Iterator[Scope]:
    with database.read() as connection:
        stored = connection.scalar(_STATE, {"project": project.id})
        yield Scope(connection, project, LoopState(**json.loads(stored or "{}")))


@contextmanager
def writing(database: Database, project: Project) -> Iterator[Scope]:
    """Holds the project's lock, so that its log has no gaps and no crop is leased twice."""
    with database.write() as connection:
        this_project = {"project": project.id}
        while not (found := _LOCKED_STATE.rows(connection, this_project)):
            insert_or_ignore(connection, projects, {"id": project.id, "loop_state": "{}"})
        stored = found[0].loop_state
        state = LoopState(**json.loads(stored))
        if len(state.merged_class_ids) > len(project.merged_into):
            raise Unavailable("Classes were merged a moment ago. Try again.")
        yield Scope(connection, project, state)
        if (changed := json.dumps(vars(state))) != stored:
            _SAVE_STATE.run(connection, this_project | {"loop_state": changed})
