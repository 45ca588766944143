"""The oracle's records."""

from enum import StrEnum
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    text,
)

from yesbox_services.runtime.database import new_metadata

metadata = new_metadata()
_JUDGED = text("judged_at IS NOT NULL")


def _required(name: str, kind: Any, default: object = None) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default)


def _added(name: str, kind: Any) -> Column[Any]:
    """A column that older rows lack, and in which they hold nothing."""
    return Column(name, kind, nullable=False, server_default="" if kind is Text else "0")


def _project_key() -> Column[str]:
    return Column("project_id", ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True)


def _box_columns() -> list[Column[Any]]:
    return [_required(corner, Double, 0) for corner in ("x1", "y1", "x2", "y2")]


projects = Table(
    "projects",
    metadata,
    Column("id", Text, primary_key=True),
    # A `LoopState`, as JSON.
    _required("loop_state", Text),
)

images = Table(
    "images",
    metadata,
    _project_key(),
    Column("id", Text, primary_key=True),
    _required("width", Integer),
    _required("height", Integer),
    # A seeded shuffle, since neighbouring files tend to be alike.
    _required("turn", BigInteger),
    # The generation that last mined it; 0 for none.
    _required("mined_generation", Integer, 0),
    # Of the mining in progress; 0 for none.
    _required("mining_ticket", BigInteger, 0),
    _required("offered_for_drawing", Boolean, False),
    _added("offered_for_sweep", Boolean),
    # Its number in its clip; 0 for a photo.
    _added("frame", BigInteger),
    # A video's frames are mined a stretch at a time. They have neighbouring turns.
    _added("in_video", Boolean),
    # The model that last looked at its accepted boxes.
    _added("checked_version", Integer),
    # It is about to be deleted.
    _added("released", Boolean),
    # The rest follow from the log.
    _required("touched", Boolean, False),
    _required("box_count", Integer, 0),
    _required("complete_class_count", Integer, 0),
    # Classes that it is tagged with, and has no box of.
    _added("missed_count", Integer),
    Index(None, "project_id", "missed_count"),
    Index(None, "project_id", "complete_class_count", "mined_generation"),
    Index(None, "project_id", "mining_ticket", "mined_generation", "turn"),
    Index(None, "project_id", "offered_for_drawing", "turn"),
)

# The verdict log. Entries are only ever added; `withdrawn_at` and `doubt` are notes on them.
log = Table(
    "log",
    metadata,
    _project_key(),
    Column("position", BigInteger, primary_key=True),
    _required("kind", Text),
    _required("image_id", Text),
    _required("class_id", Integer, 0),
    *_box_columns(),
    _required("verdict", Integer, 0),
    _required("origin", Integer, 0),
    _required("source", Integer, 0),
    _required("model_version", Integer, 0),
    _required("crowd", Boolean, False),
    _required("difficult", Boolean, False),
    _required("candidate_id", Text, ""),
    _required("task_id", Text),
    _required("reviewer", Text),
    _required("time", Double),
    # On a withdrawal: the entry that it takes back.
    Column("withdraws", BigInteger),
    Column("withdrawn_at", BigInteger),
    # In thousandths, on standing boxes alone.
    Column("doubt", Integer),
    Index(None, "project_id", "doubt", "position"),
    Index(None, "project_id", "class_id", "origin", "position"),
    Index(None, "project_id", "image_id"),
    Index(None, "project_id", "task_id"),
)

# Standing boxes, counted as the log grows, so that no request has to read all of it.
tallies = Table(
    "tallies",
    metadata,
    _project_key(),
    Column("class_id", Integer, primary_key=True),
    Column("origin", Integer, primary_key=True),
    _required("boxes", BigInteger),
)

candidates = Table(
    "candidates",
    metadata,
    _project_key(),
    Column("id", Text, primary_key=True),
    _required("image_id", Text),
    _required("class_id", Integer),
    *_box_columns(),
    _required("score", Double),
    _required("probability", Double),
    # The probability, plus 1 if it is to be asked about whatever that is.
    _required("priority", Double),
    _required("source", Integer),
    _required("model_version", Integer),
    _required("state", Text),
    _required("task_id", Text, ""),
    _required("skips", Integer, 0),
    _required("verdict", Integer, 0),
    _required("accepted_class_id", Integer, 0),
    # Its verdict's place in the log.
    Column("judged_at", BigInteger),
    _required("accepted_overlap", Double, 0),
    _required("rejected_overlap", Double, 0),
    _added("look", BigInteger),
    _added("certainty", Double),
    # Votes that have been cast on it, if it needs several.
    _added("votes", Integer),
    _added("track", Text),
    _added("frame", BigInteger),
    # Names the part of its track that was handed out together, and whether it was on the page.
    _added("tile", Text),
    _added("shown", Boolean),
    # The audit whose band it was last in, and its place in that band's shuffled order.
    _added("audit", Integer),
    _added("draw", Integer),
    Index(None, "project_id", "track"),
    Index(None, "project_id", "tile"),
    Index(None, "project_id", "audit", "draw"),
    Index(None, "project_id", "state", "priority", "class_id"),
    Index(None, "project_id", "state", "class_id", "priority"),
    Index(None, "project_id", "image_id"),
    # Partial, so that a verdict touches only its end.
    Index(
        "ix_candidates_judged",
        "project_id",
        "judged_at",
        sqlite_where=_JUDGED,
        postgresql_where=_JUDGED,
    ),
)

# What the re-ranker knows of a candidate. In the candidate's row it would slow every page down.
evidence = Table(
    "evidence",
    metadata,
    Column("project_id", Text, primary_key=True),
    Column("candidate_id", Text, primary_key=True),
    _required("body", LargeBinary),
    ForeignKeyConstraint(
        ["project_id", "candidate_id"],
        [candidates.c.project_id, candidates.c.id],
        ondelete="CASCADE",
    ),
)


class TaskState(StrEnum):
    LEASED = "leased"
    RELEASED = "released"
    ANSWERED = "answered"
    UNDONE = "undone"


tasks = Table(
    "tasks",
    metadata,
    _project_key(),
    Column("id", Text, primary_key=True),
    _required("request_id", Text),
    _required("reviewer", Text),
    _required("state", Text),
    _required("leased_at", Double),
    _required("seconds_spent", Double, 0),
    # The task that asks the same again, after an undo.
    _required("successor_id", Text, ""),
    # The `Task` message as it was handed out.
    _required("body", LargeBinary),
    Index(None, "project_id", "state"),
    Index(None, "project_id", "request_id"),
)

# Crops whose answer is known, slipped into pages.
checks = Table(
    "checks",
    metadata,
    _project_key(),
    Column("id", Text, primary_key=True),
    _required("reviewer", Text),
    _required("is_object", Boolean),
    # Null until it has an answer.
    Column("answered_rightly", Boolean),
)

audits = Table(
    "audits",
    metadata,
    _project_key(),
    Column("number", Integer, primary_key=True),
    # Its `Audit` message.
    _required("body", LargeBinary),
)
