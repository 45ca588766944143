"""The append-only log of all that reviewers and imports have said."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Row, bindparam, or_

from yesbox.v1.events_pb2 import VerdictsRecorded
from yesbox_services.oracle.scope import Scope, among, prepared, prepared_update
from yesbox_services.oracle.tables import images, log, tallies
from yesbox_services.runtime.database.precompiled import Precompiled

Entries = dict[str, list[Row[Any]]]


class Kind(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    # Every object of the class is boxed in the image. With no box, it is a tag that says "absent".
    COMPLETE = "complete"
    # A tag: the image has an object of the class.
    PRESENT = "present"
    # One of several verdicts that a crop needs.
    VOTE = "vote"
    # A verdict that adds no fact: "loose", a yes to a box held already, or one that came late.
    NOTED = "noted"
    WITHDRAWAL = "withdrawal"


FACTS = (Kind.ACCEPTED, Kind.REJECTED, Kind.COMPLETE, Kind.PRESENT)
# A no, or "that is all of them", for one class says nothing of the class that it has joined.
OUTLIVE_A_MERGE = (Kind.ACCEPTED, Kind.PRESENT)
_BLANK = {column.name: getattr(column.default, "arg", None) for column in log.columns}
_FACTS_OF_IMAGES = prepared(log).where(
    among(log.c.image_id, "ids"), or_(*(log.c.kind == kind for kind in FACTS))
)
_facts_now = _FACTS_OF_IMAGES.where(log.c.withdrawn_at.is_(None))
_FACTS_NOW = Precompiled(_facts_now)
_KINDS_NOW = Precompiled(_facts_now.with_only_columns(*log.c["image_id", "kind", "class_id"]))
_FACTS_THEN = Precompiled(
    _FACTS_OF_IMAGES.where(
        # "+ 0" keeps SQLite on the index by image, rather than a range of the whole log.
        log.c.position + 0 <= bindparam("then"),
        or_(log.c.withdrawn_at.is_(None), log.c.withdrawn_at > bindparam("then")),
    )
)
_APPEND = Precompiled(log.insert())
_TALLIES = Precompiled(prepared(tallies))
_ADD_TO_TALLY = Precompiled(
    prepared_update(
        tallies,
        tallies.c.class_id == bindparam("of_class"),
        tallies.c.origin == bindparam("of_origin"),
    ).values(boxes=tallies.c.boxes + bindparam("more"))
)


def standing_facts(
    scope: Scope, image_ids: Collection[str], position: int | None = None
) -> Entries:
    """By image, oldest first: what held at a place in the log, by default its end."""
    query = _FACTS_NOW if position is None else _FACTS_THEN
    entries = scope.rows(query, ids=list(image_ids), then=position)
    facts: Entries = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.position):
        facts[entry.image_id].append(entry)
    return facts


def standing(scope: Scope, *where: ColumnElement[bool]) -> list[Row[Any]]:
    """The entries that have not been withdrawn, oldest first."""
    query = prepared(log).where(log.c.withdrawn_at.is_(None), *where)
    return sorted(scope.rows(query), key=lambda entry: entry.position)


def missed_class_ids(facts: Iterable[Row[Any]]) -> set[int]:
    """Classes that an image is tagged with, and of which nobody has found an object."""
    by_kind = defaultdict(set)
    for fact in facts:
        by_kind[fact.kind].add(fact.class_id)
    return by_kind[Kind.PRESENT] - by_kind[Kind.ACCEPTED] - by_kind[Kind.COMPLETE]


def said_by(name: str) -> ColumnElement[bool]:
    """A named token may sign as `name/anything`, and is still one reviewer."""
    return (log.c.reviewer == name) | log.c.reviewer.startswith(f"{name}/", autoescape=True)


def person_of(reviewer: str) -> str:
    return reviewer.partition("/")[0]


def box_tallies(scope: Scope) -> Counter[tuple[int, int]]:
    """Standing boxes by class id and origin."""
    rows = scope.rows(_TALLIES)
    return Counter({(row.class_id, row.origin): row.boxes for row in rows})


class Writer:
    """Collects the entries of one answer, edit or import."""

    def __init__(self, scope: Scope, task_id: str, reviewer: str) -> None:
        self._scope, self.task_id, self.reviewer = scope, task_id, reviewer
        self._common: dict[str, Any] = _BLANK | {
            "project_id": scope.project.id,
            "task_id": task_id,
            "reviewer": reviewer,
            "time": time.time(),
        }
        self._entries: list[dict[str, Any]] = []
        self._box_changes: Counter[tuple[int, int]] = Counter()
        self._withdrawn: list[Row[Any]] = []

    @property
    def image_ids(self) -> set[str]:
        return {entry["image_id"] for entry in self._entries}

    @property
    def only_added_since(self) -> int | None:
        """The position of the first entry, unless something was withdrawn."""
        return self._entries[0]["position"] if self._entries and not self._withdrawn else None

    def add(self, kind: Kind, image_id: str, **fields: Any) -> int:
        """Returns the entry's position."""
        state = self._scope.state
        state.log_position += 1
        entry = self._common | fields
        entry["position"], entry["kind"], entry["image_id"] = state.log_position, kind, image_id
        entry["class_id"] = self._scope.class_now(entry["class_id"])
        self._entries.append(entry)
        state.tag_count += kind == Kind.PRESENT
        if kind == Kind.ACCEPTED:
            entry["doubt"] = entry["doubt"] or 0
            self._box_changes[entry["class_id"], entry["origin"]] += 1
        return state.log_position

    def withdraw(self, *entries: Row[Any]) -> None:
        """They must be standing. Unlike additions, this shows in the log at once."""
        self._withdrawn += entries
        changes = []
        for entry in entries:
            position = self.add(Kind.WITHDRAWAL, entry.image_id, withdraws=entry.position)
            changes.append({"key": entry.position, "withdrawn_at": position, "doubt": None})
            self._scope.state.tag_count -= entry.kind == Kind.PRESENT
            if entry.kind == Kind.ACCEPTED:
                self._box_changes[entry.class_id, entry.origin] -= 1
        self._scope.update_each(log, "position", changes)

    def withdraw_completeness(self) -> None:
        """Whoever said that every object was boxed counted on the boxes withdrawn here."""
        gaps = {(e.image_id, e.class_id) for e in self._withdrawn if e.kind == Kind.ACCEPTED}
        image_ids = {image_id for image_id, _ in gaps}
        said = standing(self._scope, log.c.image_id.in_(image_ids), log.c.kind == Kind.COMPLETE)
        self.withdraw(*(entry for entry in said if (entry.image_id, entry.class_id) in gaps))
        self._scope.update(images, images.c.id.in_(image_ids), offered_for_sweep=False)

    def restore(self, entry: Row[Any]) -> None:
        """Says again what a withdrawn entry said, as its own reviewer and task."""
        if entry.class_id in self._scope.project.merged_into and entry.kind not in OUTLIVE_A_MERGE:
            return
        fields: dict[str, Any] = entry._asdict() | {"withdrawn_at": None}
        self.add(Kind(fields.pop("kind")), fields.pop("image_id"), **fields)

    def flush(self) -> None:
        if not self._entries:
            return
        scope = self._scope
        _APPEND.run(scope.connection, *self._entries)
        for (class_id, origin), boxes in self._box_changes.items():
            if not scope.change(_ADD_TO_TALLY, of_class=class_id, of_origin=origin, more=boxes):
                scope.insert(tallies, class_id=class_id, origin=origin, boxes=boxes)
        self._recount_images()
        recorded = VerdictsRecorded(
            project_id=scope.project.id, log_position=scope.state.log_position
        )
        scope.emit(recorded, urgent=False)

    def _recount_images(self) -> None:
        facts: Entries = defaultdict(list)
        for fact in self._scope.rows(_KINDS_NOW, ids=list(self.image_ids)):
            facts[fact.image_id].append(fact)
        withdrawn_from = {entry.image_id for entry in self._withdrawn}
        boxes, classes = [], []
        for image_id in self.image_ids:
            kinds, key = [entry.kind for entry in facts[image_id]], {"key": image_id}
            count = kinds.count(Kind.ACCEPTED)
            boxes.append(key | {"touched": True, "checked_version": 0, "box_count": count})
            # Only where they can have changed, since setting a column rewrites its index.
            if image_id in withdrawn_from or Kind.PRESENT in kinds or Kind.COMPLETE in kinds:
                missed, complete = missed_class_ids(facts[image_id]), kinds.count(Kind.COMPLETE)
                classes.append(
                    key | {"missed_count": len(missed), "complete_class_count": complete}
                )
        self._scope.update_each(images, "id", boxes)
        self._scope.update_each(images, "id", classes)


@contextmanager
def recording(scope: Scope, task_id: str, reviewer: str) -> Iterator[Writer]:
    """The entries can be read once the block has ended."""
    writer = Writer(scope, task_id, reviewer)
    yield writer
    writer.flush()
