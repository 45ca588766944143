"""Accepts a band of candidates unseen, on the evidence of a random sample of it."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Row

from yesbox.errors import NotFound, NotReady
from yesbox.v1 import oracle_pb2 as pb
from yesbox.v1.resources_pb2 import ORIGIN_AUDITED, VERDICT_YES
from yesbox_services.oracle import audit_bound, queue, verdicts
from yesbox_services.oracle.audit_bound import Outcome
from yesbox_services.oracle.geometry import box_of
from yesbox_services.oracle.scope import Scope, in_batches, prepared
from yesbox_services.oracle.tables import audits, candidates, log
from yesbox_services.oracle.verdict_log import Kind, recording, standing, standing_facts
from yesbox_services.runtime.database import upsert

REVIEWER = "audit"
_IS_FROZEN = candidates.c.state == queue.State.FROZEN
_COUNTED = [candidates.c[name] for name in ("class_id", "state", "verdict", "draw")]


def freeze(scope: Scope, offered: Sequence[Row[Any]]) -> bool:
    """Begins an audit of these open candidates, unless they are too few for one to pay."""
    state, precision = scope.state, scope.project.precision
    band, number = _without_duplicates(offered), state.audits_begun + 1
    size = audit_bound.sample_size(len(band), precision, number, 0)
    if size is None:
        return False
    random.Random(f"{scope.project.seed} {state.log_position} {number}").shuffle(band)
    frozen = {"state": queue.State.FROZEN, "audit": number, "verdict": 0}
    changes = [frozen | {"key": row.id, "draw": draw} for draw, row in enumerate(band)]
    scope.update_each(candidates, "id", changes)
    state.audits_begun, state.auditing = number, True
    by_class = sorted(Counter(row.class_id for row in band).items())
    audit = pb.Audit(
        number=number,
        state=pb.AUDIT_STATE_SAMPLING,
        precision=precision,
        model_version=state.model_version,
        sample_size=size,
        classes=[pb.AuditCounts(class_id=id_, band=count) for id_, count in by_class],
    )
    _save(scope, audit)
    return True


def _without_duplicates(rows: Sequence[Row[Any]]) -> list[Row[Any]]:
    """`rows` are best first."""
    kept: dict[str, list[Row[Any]]] = defaultdict(list)
    for row in rows:
        rivals = (box_of(other) for other in kept[row.image_id])
        if all(box_of(row).iou(rival) <= queue.REPEATS_ACCEPTED_IOU for rival in rivals):
            kept[row.image_id].append(row)
    return [row for image_id in sorted(kept) for row in kept[image_id]]


def sample_to_show(scope: Scope, limit: int) -> list[Row[Any]]:
    """Crops of one class that the next decision waits for, in their shuffled order."""
    audit = _get(scope, scope.state.audits_begun)
    sample = (candidates.c.audit == audit.number, candidates.c.draw < audit.sample_size)
    unasked = [row for row in queue.matching(scope, *sample) if row.state == queue.State.FROZEN]
    for class_id, _ in Counter(row.class_id for row in unasked).most_common(1):
        rows = (row for row in unasked if row.class_id == class_id)
        return sorted(rows, key=lambda row: row.draw)[:limit]
    return []


def advance(scope: Scope) -> None:
    """Takes the decision that the verdicts so far allow, on the audit that is sampling."""
    audit = _get(scope, scope.state.audits_begun)
    band_size = sum(each.band for each in audit.classes)
    # One that an edit has settled in the meantime gets no verdict, and counts as wrong.
    over = (candidates.c.verdict > 0) | (candidates.c.state == queue.State.JUDGED)
    sample = (candidates.c.audit == audit.number, over)
    seen = scope.rows(prepared(candidates, *_COUNTED).where(*sample))
    right: list[bool | None] = [None] * band_size
    for row in seen:
        right[row.draw] = row.verdict == VERDICT_YES
    for counts in audit.classes:
        own = [row for row in seen if row.class_id == counts.class_id]
        counts.seen, counts.wrong = len(own), sum(row.verdict != VERDICT_YES for row in own)
    outcome, audit.sample_size = audit_bound.decide(right, audit.precision, audit.number)
    # The user has changed the target, or deleted images of the band.
    intact = scope.count(candidates, candidates.c.audit == audit.number) == band_size
    if outcome == Outcome.GIVE_UP or scope.project.precision != audit.precision or not intact:
        _end(scope, audit, pb.AUDIT_STATE_FAILED)
    elif outcome == Outcome.ACCEPT:
        rest = _unsettled_rest(scope, audit.number)
        most_wrong = audit_bound.most_wrong(band_size - audit.sample_size, audit.precision)
        # Edits since the freeze may have taken right boxes out of the rest, and left the wrong.
        if audit_bound.most_wrong(len(rest), audit.precision) < most_wrong:
            _end(scope, audit, pb.AUDIT_STATE_FAILED)
            return
        _accept(scope, audit.number, rest)
        audit.accepted, audit.most_wrong = len(rest), most_wrong
        _end(scope, audit, pb.AUDIT_STATE_ACCEPTED)
    else:
        _save(scope, audit)


def abandon(scope: Scope) -> None:
    if scope.state.auditing:
        _end(scope, _get(scope, scope.state.audits_begun), pb.AUDIT_STATE_FAILED)


def _unsettled_rest(scope: Scope, number: int) -> list[Row[Any]]:
    rest = []
    for batch in in_batches(queue.matching(scope, candidates.c.audit == number, _IS_FROZEN)):
        facts = standing_facts(scope, {row.image_id for row in batch})
        rest += [r for r in batch if not queue.is_settled(box_of(r), r.class_id, facts[r.image_id])]
    return rest


def _accept(scope: Scope, number: int, rest: list[Row[Any]]) -> None:
    for batch in in_batches(sorted(rest, key=lambda row: row.image_id)):
        these = candidates.c.id.in_([row.id for row in batch])
        scope.update(candidates, these, state=queue.State.JUDGED)
        with recording(scope, f"audit {number}", REVIEWER) as writer:
            for row in batch:
                said = verdicts.Said(queue.as_message(row), VERDICT_YES, row.class_id, REVIEWER)
                verdicts.record(writer, Kind.ACCEPTED, said, origin=ORIGIN_AUDITED)
        queue.drop_settled(scope, writer.image_ids)


def revoke(scope: Scope, number: int) -> pb.Audit:
    """Boxes that a person has changed since are theirs, and stay."""
    audit = _get(scope, number)
    if audit.state == pb.AUDIT_STATE_REVOKED:
        return audit
    if audit.state != pb.AUDIT_STATE_ACCEPTED:
        raise NotReady(f"Audit {number} has accepted no box, so there is nothing to revoke.")
    for batch in in_batches(standing(scope, log.c.task_id == f"audit {number}")):
        with recording(scope, f"revocation of audit {number}", REVIEWER) as writer:
            writer.withdraw(*batch)
            writer.withdraw_completeness()
        # Pinned, so that they go to a person and not into the next band.
        pinned = candidates.c.probability + queue.PINNED
        these = candidates.c.id.in_([entry.candidate_id for entry in batch])
        scope.update(candidates, these, state=queue.State.OPEN, priority=pinned, audit=0)
    audit.state = pb.AUDIT_STATE_REVOKED
    _save(scope, audit)
    return audit


def reconsider(scope: Scope, numbers: Collection[int]) -> None:
    """Verdicts of these audits' samples have been taken back."""
    for number in numbers:
        if _get(scope, number).state == pb.AUDIT_STATE_ACCEPTED:
            revoke(scope, number)


def return_to_band(scope: Scope) -> None:
    """Crops of the running audit that have lost their task or verdict are still its sample."""
    if scope.state.auditing:
        own = candidates.c.audit == scope.state.audits_begun
        scope.update(candidates, own, queue.IS_OPEN, state=queue.State.FROZEN)


def list_all(scope: Scope) -> list[pb.Audit]:
    rows = scope.rows(prepared(audits).order_by(audits.c.number))
    return [pb.Audit.FromString(row.body) for row in rows]


def _end(scope: Scope, audit: pb.Audit, state: pb.AuditState.ValueType) -> None:
    audit.state, scope.state.auditing = state, False
    own = candidates.c.audit == audit.number
    image_ids = {row.image_id for row in queue.matching(scope, own, _IS_FROZEN)}
    scope.update(candidates, own, _IS_FROZEN, state=queue.State.OPEN, audit=0)
    for batch in in_batches(image_ids):
        queue.drop_settled(scope, batch)
    _save(scope, audit)


def _get(scope: Scope, number: int) -> pb.Audit:
    for row in scope.rows(prepared(audits).where(audits.c.number == number)):
        return pb.Audit.FromString(row.body)
    raise NotFound(f"Project {scope.project.name!r} has no audit {number}.")


def _save(scope: Scope, audit: pb.Audit) -> None:
    row = {"project_id": scope.project.id, "number": audit.number}
    upsert(scope.connection, audits, row | {"body": audit.SerializeToString()})
