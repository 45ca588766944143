"""Turns the verdicts on crops into facts in the log."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row

from yesbox.types import Box
from yesbox.v1.resources_pb2 import (
    ORIGIN_VERIFIED,
    VERDICT_LOOSE,
    VERDICT_RELABEL,
    VERDICT_SKIP,
    VERDICT_YES,
    Candidate,
)
from yesbox_services.oracle import queue
from yesbox_services.oracle.edits import holds_box
from yesbox_services.oracle.geometry import box_of
from yesbox_services.oracle.scope import Scope
from yesbox_services.oracle.tables import candidates
from yesbox_services.oracle.verdict_log import Kind, Writer, standing_facts
from yesbox_services.runtime.origins import UNSEEN

# A page fetched ahead may show an object that has got its box since.
REPEATS_IOU = 0.6
_STATE_AFTER: dict[int, queue.State] = {
    VERDICT_LOOSE: queue.State.LOOSE,
    VERDICT_SKIP: queue.State.SKIPPED,
}


class Said(NamedTuple):
    candidate: Candidate
    verdict: int
    # The candidate's own, unless it was relabelled.
    class_id: int
    reviewer: str

    @property
    def accepts(self) -> bool:
        return self.verdict in (VERDICT_YES, VERDICT_RELABEL)


def settle(
    scope: Scope, writer: Writer, verdicts: Sequence[Said], rows: Mapping[str, Row[Any]]
) -> None:
    """The first verdict on a crop stands, and later ones are only noted. `rows` are by id."""
    facts = standing_facts(scope, {said.candidate.image_id for said in verdicts})
    changes = []
    for said in verdicts:
        candidate, verdict = said.candidate, said.verdict
        row = rows.get(candidate.id)
        late = row is not None and row.judged_at is not None
        position = None
        if verdict != VERDICT_SKIP:
            box, known = box_of(candidate.box), facts[candidate.image_id]
            if not late and verdict != VERDICT_YES:
                _overrule_unseen(writer, known, candidate.id)
            adds_nothing = late or verdict == VERDICT_LOOSE
            if adds_nothing or (said.accepts and holds_box(known, box, said.class_id, REPEATS_IOU)):
                kind = Kind.NOTED
            else:
                kind = Kind.ACCEPTED if said.accepts else Kind.REJECTED
            position = record(writer, kind, said)
        if row is not None and not late and (position or row.task_id == writer.task_id):
            scope.state.crops_judged += position is not None
            changes.append(
                {
                    "key": candidate.id,
                    "state": _STATE_AFTER.get(verdict, queue.State.JUDGED),
                    "task_id": writer.task_id,
                    "skips": row.skips + (verdict == VERDICT_SKIP),
                    "verdict": verdict,
                    "accepted_class_id": said.class_id if said.accepts else 0,
                    "judged_at": position,
                }
            )
    scope.update_each(candidates, "id", changes)


def _overrule_unseen(writer: Writer, facts: list[Row[Any]], candidate_id: str) -> None:
    """An answer may arrive after its crop was given back, and accepted with nobody looking."""
    for fact in [f for f in facts if f.candidate_id == candidate_id and f.origin in UNSEEN]:
        writer.withdraw(fact)
        facts.remove(fact)


def record(
    writer: Writer, kind: Kind, said: Said, box: Box | None = None, origin: int = ORIGIN_VERIFIED
) -> int:
    """Returns the entry's position. `box` stands in for the candidate's own."""
    candidate, accepted = said.candidate, kind == Kind.ACCEPTED
    corners = box or candidate.box
    return writer.add(
        kind,
        candidate.image_id,
        class_id=said.class_id,
        verdict=said.verdict,
        reviewer=said.reviewer,
        origin=origin if accepted else 0,
        doubt=round(1000 * (1 - candidate.probability)) if accepted and not box else None,
        source=candidate.source,
        model_version=candidate.model_version,
        candidate_id=candidate.id,
        x1=corners.x1,
        y1=corners.y1,
        x2=corners.x2,
        y2=corners.y2,
    )
