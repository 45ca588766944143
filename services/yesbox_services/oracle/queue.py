"""Candidates, from when they are mined until they have a verdict."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, and_, bindparam, case, func, select

from yesbox.types import Box
from yesbox.v1.events_pb2 import Rank
from yesbox.v1.oracle_pb2 import ListCandidatesRequest, ListCandidatesResponse
from yesbox.v1.resources_pb2 import SOURCE_IMPORTED, Candidate
from yesbox_services.oracle.geometry import box_of
from yesbox_services.oracle.scope import Scope, among, prepared
from yesbox_services.oracle.tables import candidates, evidence, images, log
from yesbox_services.oracle.verdict_log import Kind, Writer, standing_facts
from yesbox_services.runtime.database import Database, insert_or_ignore
from yesbox_services.runtime.database.precompiled import Precompiled
from yesbox_services.runtime.paging import page_size

REPEATS_ACCEPTED_IOU = 0.5
# Objects of two classes may well overlap by half: a rider and a bicycle.
REPEATS_OTHER_CLASS_IOU = 0.7
REPEATS_REJECTED_IOU = 0.8
# Added to the priority of a candidate that is to be asked about whatever its probability.
PINNED = 1.0
MAX_LISTED = 1000


class State(StrEnum):
    OPEN = "open"
    LEASED = "leased"
    LOOSE = "loose"
    SKIPPED = "skipped"
    # It has a vote, and needs another reviewer's.
    VOTING = "voting"
    # Between crops of its track that are being judged.
    FOLLOWING = "following"
    # In the band of an audit.
    FROZEN = "frozen"
    JUDGED = "judged"


UNDECIDED = (State.LEASED, State.LOOSE, State.SKIPPED, State.VOTING, State.FOLLOWING, State.FROZEN)
_SETTLED_BY_FACTS = {State.OPEN, State.SKIPPED, State.LOOSE, State.VOTING}
# A skipped crop is offered once more when nothing else is left.
MAX_SKIPS = 2
# The columns of a candidate whose verdict has been taken back.
UNJUDGED = {"verdict": 0, "accepted_class_id": 0, "judged_at": None}
IS_OPEN = candidates.c.state == State.OPEN
# The state in which a candidate waits to be asked about.
ASKABLE = case((candidates.c.votes > 0, State.VOTING), else_=State.OPEN)

_FIELDS = (
    *("id", "image_id", "class_id", "score", "probability"),
    *("source", "model_version", "track", "look"),
)
_LISTED_FIELDS = ("verdict", "accepted_class_id", "accepted_overlap", "rejected_overlap")
_CORNERS = [candidates.c[corner] for corner in Box._fields]
_with_ids = prepared(candidates).where(among(candidates.c.id, "ids"))
_WITH_IDS = Precompiled(_with_ids)
_FOR_VERDICTS = Precompiled(
    _with_ids.with_only_columns(*candidates.c["id", "task_id", "judged_at", "skips", "votes"])
)
_to_rank = candidates.c["id", "image_id", "class_id", "state", "track", "priority"]
_TO_RANK = Precompiled(_with_ids.with_only_columns(*_CORNERS, *_to_rank))
# Inequality, as the index by state would otherwise tempt the database.
_IS_WAITING = candidates.c.state != State.JUDGED
_WAITING_ON_IMAGES = (among(candidates.c.image_id, "ids"), _IS_WAITING)
_ON_IMAGES = Precompiled(prepared(candidates).where(*_WAITING_ON_IMAGES))
_BEARING_COLUMNS = (
    *_CORNERS,
    *candidates.c["id", "image_id", "class_id", "state", "accepted_overlap", "rejected_overlap"],
)
_BEARINGS = Precompiled(prepared(candidates, *_BEARING_COLUMNS).where(*_WAITING_ON_IMAGES))
_meets_entry = (log.c.x1 < candidates.c.x2) & (log.c.x2 > candidates.c.x1)
_meets_entry &= (log.c.y1 < candidates.c.y2) & (log.c.y2 > candidates.c.y1)
_touched_by_entry = and_(
    candidates.c.project_id == log.c.project_id,
    candidates.c.image_id == log.c.image_id,
    _IS_WAITING,
    _meets_entry | (log.c.kind == Kind.COMPLETE),
)
# An outer join, as SQLite would otherwise start from all candidates. It adds a row of nulls.
_BEARINGS_TOUCHED = Precompiled(
    prepared(log, *_BEARING_COLUMNS)
    .outerjoin(candidates, _touched_by_entry)
    .where(log.c.position >= bindparam("since"))
    .distinct()
)
_LIKELY = (IS_OPEN, candidates.c.priority >= bindparam("bar"))
_BEST_FIRST = candidates.c.priority.desc()
_BEST_OF_CLASS = Precompiled(
    prepared(candidates, *_CORNERS, *candidates.c[(*_FIELDS, "priority")])
    .where(*_LIKELY, candidates.c.class_id == bindparam("of_class"))
    .order_by(_BEST_FIRST)
    .limit(bindparam("most"))
)
_best = prepared(candidates, candidates.c.class_id).where(*_LIKELY).order_by(_BEST_FIRST)
_best_classes = _best.limit(bindparam("most")).subquery()
_BEST_BY_CLASS = Precompiled(
    select(_best_classes, func.count().label("crops")).group_by(*_best_classes.c)
)
_COUNT_BEST = Precompiled(select(func.count()).select_from(_best_classes))
_in_state = prepared(candidates, candidates.c.state).where(candidates.c.state == bindparam("state"))
_ANY_IN_STATE = Precompiled(_in_state.limit(1))
_listed = (
    prepared(candidates, *_CORNERS, *candidates.c[(*_FIELDS, *_LISTED_FIELDS)], evidence.c.body)
    # Written as an outer join, so that SQLite starts from the candidates' index.
    .outerjoin(evidence)
    .where(func.length(evidence.c.body) > 0)
    .limit(bindparam("most"))
    .offset(bindparam("skipped"))
)
_LATEST_JUDGED = Precompiled(
    _listed.where(candidates.c.judged_at > 0).order_by(candidates.c.judged_at.desc())
)
_BEST_OPEN = Precompiled(_listed.where(IS_OPEN).order_by(_BEST_FIRST))


class Bearing(NamedTuple):
    """What an image's facts say of a candidate."""

    # They answer the question that it would ask.
    settled: bool
    accepted_overlap: float = 0
    rejected_overlap: float = 0


def bearing_on(box: Box, class_id: int, facts: Iterable[Row[Any]]) -> Bearing:
    accepted = rejected = 0.0
    for fact in facts:
        kind = fact.kind
        if kind != Kind.COMPLETE and (fact.x1 >= box.x2 or fact.x2 <= box.x1):
            continue
        same_class = fact.class_id == class_id
        if kind == Kind.ACCEPTED:
            accepted = max(accepted, iou := box.iou(box_of(fact)))
            settled = iou > (REPEATS_ACCEPTED_IOU if same_class else REPEATS_OTHER_CLASS_IOU)
        elif kind == Kind.REJECTED:
            rejected = max(rejected, iou := box.iou(box_of(fact)))
            settled = same_class and iou > REPEATS_REJECTED_IOU
        else:
            settled = same_class and kind == Kind.COMPLETE
        if settled:
            return Bearing(settled=True)
    return Bearing(False, accepted, rejected)


def is_settled(box: Box, class_id: int, facts: Iterable[Row[Any]]) -> bool:
    return bearing_on(box, class_id, facts).settled


def _overlaps(holder: Bearing) -> dict[str, float]:
    return {
        "accepted_overlap": holder.accepted_overlap,
        "rejected_overlap": holder.rejected_overlap,
    }


def with_ids(scope: Scope, candidate_ids: Collection[str]) -> list[Row[Any]]:
    return scope.rows(_WITH_IDS, ids=list(candidate_ids))


def for_verdicts(scope: Scope, candidate_ids: Collection[str]) -> dict[str, Row[Any]]:
    """By id, with only what is needed to count a vote or to settle a verdict."""
    return {row.id: row for row in scope.rows(_FOR_VERDICTS, ids=list(candidate_ids))}


def has_any(scope: Scope, state: State) -> bool:
    return scope.value(_ANY_IN_STATE, state=state) is not None


def matching(scope: Scope, *where: ColumnElement[bool]) -> list[Row[Any]]:
    return scope.rows(prepared(candidates).where(*where))


def on_images(scope: Scope, image_ids: Collection[str], *states: State) -> list[Row[Any]]:
    """Of those that have no verdict."""
    return [row for row in scope.rows(_ON_IMAGES, ids=list(image_ids)) if row.state in states]


def add(scope: Scope, offered: Sequence[Candidate]) -> int:
    """Queues those that ask something new, and returns how many they were."""
    named = images.c.id.in_({candidate.image_id for candidate in offered})
    held = prepared(images, images.c.id, images.c.frame).where(named, ~images.c.released)
    frames = {row.id: row.frame for row in scope.rows(held)}
    image_ids = frames.keys()
    facts = standing_facts(scope, image_ids)
    asked: dict[str, list[Box]] = {image_id: [] for image_id in image_ids}
    for row in on_images(scope, image_ids, State.OPEN, *UNDECIDED):
        asked[row.image_id].append(box_of(row))
    rows, bodies = [], []
    for candidate in sorted(offered, key=lambda candidate: -candidate.probability):
        box, image_id = box_of(candidate.box), candidate.image_id
        class_id = scope.class_now(candidate.class_id)
        bearing = bearing_on(box, class_id, facts[image_id])
        if image_id not in frames or bearing.settled:
            continue
        if any(box.iou(other) > REPEATS_OTHER_CLASS_IOU for other in asked[image_id]):
            continue
        asked[image_id].append(box)
        fields = {name: getattr(candidate, name) for name in _FIELDS} | box._asdict()
        fields["priority"] = candidate.probability + PINNED * (candidate.source == SOURCE_IMPORTED)
        fields |= {"project_id": scope.project.id, "state": State.OPEN}
        fields |= {"class_id": class_id, "frame": frames[image_id]}
        rows.append(fields | _overlaps(bearing))
        if body := candidate.evidence:
            bodies.append(
                {"project_id": scope.project.id, "candidate_id": candidate.id, "body": body}
            )
    scope.state.ranking_due |= bool(rows)
    added = insert_or_ignore(scope.connection, candidates, rows)
    insert_or_ignore(scope.connection, evidence, bodies)
    return added


def drop_mined(scope: Scope, image_ids: Collection[str]) -> None:
    """Makes way for the candidates of a newer model."""
    rows = on_images(scope, image_ids, State.OPEN)
    scope.delete(candidates, candidates.c.id.in_([r.id for r in rows if r.priority < PINNED]))


def drop_settled(scope: Scope, image_ids: Collection[str]) -> None:
    """To be called when the facts of images have changed."""
    _bear(scope, scope.rows(_BEARINGS, ids=list(image_ids)))


def drop_settled_by(scope: Scope, writer: Writer) -> None:
    """Like `drop_settled`, but passes over the candidates that no new entry touches."""
    if (since := writer.only_added_since) is None:
        drop_settled(scope, writer.image_ids)
    else:
        _bear(scope, scope.rows(_BEARINGS_TOUCHED, since=since))


def _bear(scope: Scope, rows: Sequence[Any]) -> None:
    rows = [row for row in rows if row.state in _SETTLED_BY_FACTS]
    facts = standing_facts(scope, {row.image_id for row in rows})
    settled, changes = [], []
    for *corners, id_, image_id, class_id, state, accepted, rejected in rows:
        bearing = bearing_on(Box._make(corners), class_id, facts[image_id])
        if bearing.settled:
            settled.append(id_)
        elif state == State.OPEN and bearing != (False, accepted, rejected):
            changes.append({"key": id_} | _overlaps(bearing))
    scope.update_each(candidates, "id", changes)
    if settled:
        _drop(scope, with_ids(scope, settled))
    scope.state.ranking_due = True


def _drop(scope: Scope, rows: Sequence[Row[Any]]) -> None:
    unneeded = []
    for row in rows:
        if row.state == State.LOOSE or row.audit or row.shown:
            # Kept, since an undo, an audit or a tile still counts on it.
            scope.update(candidates, candidates.c.id == row.id, state=State.JUDGED)
            if row.shown and row.state == State.VOTING:
                dissolve_tiles(scope, [row.tile])
        else:
            unneeded.append(row.id)
    scope.delete(candidates, candidates.c.id.in_(unneeded))


def dissolve_tiles(scope: Scope, tiles: Collection[str]) -> None:
    """Queues again the boxes that were waiting for the verdicts on these tiles' crops."""
    following = (candidates.c.tile.in_(tiles), candidates.c.state == State.FOLLOWING)
    scope.update(candidates, *following, state=State.OPEN, tile="")


def apply_ranks(scope: Scope, ranks: Sequence[Rank]) -> None:
    rank_of = {rank.candidate_id: rank for rank in ranks}
    rows = [row for row in scope.rows(_TO_RANK, ids=list(rank_of)) if row.state == State.OPEN]
    _rank_tracks(scope, [row for row in rows if row.track], rank_of)
    rows = [row for row in rows if not row.track]
    moved = {row.image_id for row in rows if rank_of[row.id].class_id != row.class_id}
    facts = standing_facts(scope, moved)
    changes = []
    for row in rows:
        rank = rank_of[row.id]
        probability, certainty = rank.probability, rank.certainty
        class_id = scope.class_now(rank.class_id)
        if class_id != row.class_id and is_settled(box_of(row), class_id, facts[row.image_id]):
            class_id, certainty = row.class_id, 0
        changes.append(
            {
                "key": row.id,
                "class_id": class_id,
                "probability": probability,
                "certainty": certainty,
                "priority": probability + PINNED * (row.priority >= PINNED),
            }
        )
    scope.update_each(candidates, "id", changes)


def _rank_tracks(scope: Scope, rows: Sequence[Row[Any]], rank_of: Mapping[str, Rank]) -> None:
    """A track is shown whole or not at all, so its boxes share their mean."""
    chances = defaultdict(list)
    for row in rows:
        chances[row.track].append(rank_of[row.id].probability)
    members = matching(scope, candidates.c.track.in_(chances)) if chances else []
    changes = [
        {"key": row.id, "probability": mean, "priority": mean + PINNED * (row.priority >= PINNED)}
        for row in members
        if row.state == State.OPEN
        for mean in [statistics.fmean(chances[row.track])]
    ]
    scope.update_each(candidates, "id", changes)


def count_likely(scope: Scope, bar: float, limit: int) -> int:
    """How many open candidates reach the bar, up to `limit`."""
    return int(scope.value(_COUNT_BEST, bar=bar, most=limit))


def likely_by_class(scope: Scope, bar: float, limit: int) -> dict[int, int]:
    """How many open candidates reach the bar, among the best `limit`."""
    return {row.class_id: row.crops for row in scope.rows(_BEST_BY_CLASS, bar=bar, most=limit)}


def best_of_class(
    scope: Scope, class_id: int, bar: float, limit: int, at_first: int
) -> Iterator[Row[Any]]:
    """Open ones, with what a page needs of them. Those after `at_first` are read on demand."""
    best = partial(scope.rows, _BEST_OF_CLASS, of_class=class_id, bar=bar)
    yield from (first := best(most=min(at_first, limit)))
    if len(first) == at_first:
        # Not by offset, since equal priorities have no fixed order.
        given = {row.id for row in first}
        yield from (row for row in best(most=limit) if row.id not in given)


def depth_by_state(database: Database) -> dict[str, int]:
    """Over all projects."""
    depths: dict[str, int] = dict.fromkeys((State.OPEN, *UNDECIDED), 0)
    query = select(candidates.c.state, func.count()).where(candidates.c.state.in_(depths))
    with database.read() as connection:
        rows = connection.execute(query.group_by(candidates.c.state))
        return depths | dict(rows.all())


def best_open(scope: Scope, limit: int, *where: Any) -> list[Row[Any]]:
    query = prepared(candidates).where(IS_OPEN, *where)
    return scope.rows(query.order_by(candidates.c.priority.desc()).limit(limit))


def list_for_ranking(scope: Scope, request: ListCandidatesRequest) -> ListCandidatesResponse:
    limit = min(page_size(request.limit, default=MAX_LISTED), MAX_LISTED)
    query = _LATEST_JUDGED if request.judged else _BEST_OPEN
    response = ListCandidatesResponse()
    for row in scope.rows(query, most=limit, skipped=max(request.offset, 0)):
        listed = response.candidates.add(
            verdict=row.verdict,
            accepted_class_id=row.accepted_class_id,
            accepted_overlap=row.accepted_overlap,
            rejected_overlap=row.rejected_overlap,
        )
        fill(listed.candidate, row).evidence = row.body
    return response


def as_message(row: Row[Any]) -> Candidate:
    return fill(Candidate(), row)


def fill(message: Candidate, row: Row[Any]) -> Candidate:
    """In place and by name, which is several times quicker than making a message to copy."""
    box = message.box
    box.x1, box.y1, box.x2, box.y2 = row.x1, row.y1, row.x2, row.y2
    message.id, message.image_id, message.class_id = row.id, row.image_id, row.class_id
    message.score, message.probability = row.score, row.probability
    message.source, message.model_version = row.source, row.model_version
    message.track, message.look = row.track, row.look
    return message
