"""Follows the catalog when it has made one class part of another."""

from typing import Any

from sqlalchemy import Row

from yesbox.v1.resources_pb2 import VERDICT_NO
from yesbox_services.oracle import audits, queue, retractions
from yesbox_services.oracle.edits import holds_box
from yesbox_services.oracle.geometry import box_of
from yesbox_services.oracle.scope import Scope, in_batches, prepared
from yesbox_services.oracle.tables import candidates, log, tallies
from yesbox_services.oracle.verdict_log import Kind, Writer, recording, standing, standing_facts


def is_behind(scope: Scope) -> bool:
    return len(scope.state.merged_class_ids) < len(scope.project.merged_into)


def catch_up(scope: Scope) -> None:
    if not is_behind(scope):
        return
    state = scope.state
    audits.abandon(scope)
    for merged_id, kept_id in sorted(scope.project.merged_into.items()):
        if merged_id not in state.merged_class_ids:
            _merge(scope, merged_id, kept_id)
    state.merged_class_ids = sorted(scope.project.merged_into)
    # The model still tells them apart.
    state.trained_thoroughly = False


def _merge(scope: Scope, merged_id: int, kept_id: int) -> None:
    both = log.c.class_id.in_([merged_id, kept_id])
    touched = prepared(log, log.c.image_id).where(both, log.c.withdrawn_at.is_(None))
    for column in ("class_id", "accepted_class_id"):
        scope.update(candidates, candidates.c[column] == merged_id, **{column: kept_id})
    for image_ids in in_batches(scope.column(touched.distinct())):
        with recording(scope, "merge", "") as writer:
            for facts in standing_facts(scope, image_ids).values():
                merged = [fact for fact in facts if fact.class_id == merged_id]
                _merge_facts(writer, merged, [fact for fact in facts if fact.class_id == kept_id])
        queue.drop_settled(scope, image_ids)
    no_votes = standing(scope, both, log.c.kind == Kind.VOTE, log.c.verdict == VERDICT_NO)
    for batch in in_batches(no_votes):
        with recording(scope, "merge", "") as writer:
            writer.withdraw(*batch)
            retractions.reopen(scope, writer, {vote.candidate_id for vote in batch})
    scope.delete(tallies, tallies.c.class_id == merged_id)


def _merge_facts(writer: Writer, merged: list[Row[Any]], kept: list[Row[Any]]) -> None:
    """Of one image. A no may have meant "it is the other class", so none of them stands."""
    writer.withdraw(*merged)
    merged_is_complete = any(fact.kind == Kind.COMPLETE for fact in merged)
    outdated = (Kind.REJECTED,) if merged_is_complete else (Kind.REJECTED, Kind.COMPLETE)
    writer.withdraw(*(fact for fact in kept if fact.kind in outdated))
    for fact in merged:
        if fact.kind == Kind.ACCEPTED:
            repeated = bool(kept) and holds_box(kept, box_of(fact), kept[0].class_id)
        else:
            repeated = any(other.kind == fact.kind for other in kept)
        if not repeated:
            writer.restore(fact)
