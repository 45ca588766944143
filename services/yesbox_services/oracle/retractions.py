"""Takes back entries of the log, and all that followed from them."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Row

from yesbox.v1.resources_pb2 import ORIGIN_TRACKED, VERDICT_SKIP
from yesbox_services.oracle import audits, images, queue, voting
from yesbox_services.oracle.edits import holds_box
from yesbox_services.oracle.geometry import box_of
from yesbox_services.oracle.scope import Scope, prepared
from yesbox_services.oracle.tables import candidates, log
from yesbox_services.oracle.verdict_log import Kind, Writer, standing, standing_facts


def take_back(scope: Scope, writer: Writer, entries: Sequence[Row[Any]]) -> None:
    """Withdraws what these entries said, and says again what they had withdrawn."""
    writer.withdraw(*(e for e in entries if e.kind != Kind.WITHDRAWAL and e.withdrawn_at is None))
    removed = {entry.withdraws for entry in entries} - {None, *(e.position for e in entries)}
    earlier = scope.rows(prepared(log).where(log.c.position.in_(removed)))
    still_held = images.held(scope, {entry.image_id for entry in earlier})
    facts = standing_facts(scope, still_held)
    for entry in earlier:
        if entry.image_id in still_held and not _is_said(entry, facts[entry.image_id]):
            writer.restore(entry)


def _is_said(entry: Row[Any], facts: Sequence[Row[Any]]) -> bool:
    """Somebody may have drawn or tagged the same again in the meantime."""
    if entry.kind == Kind.ACCEPTED:
        return holds_box(facts, box_of(entry), entry.class_id)
    alike = (fact for fact in facts if (fact.kind, fact.class_id) == (entry.kind, entry.class_id))
    return any(box_of(fact) == box_of(entry) for fact in alike)


def reopen(scope: Scope, writer: Writer, candidate_ids: Collection[str]) -> None:
    """To be called for crops whose verdict, or one of whose votes, has been taken back."""
    rows = queue.with_ids(scope, candidate_ids)
    votes = voting.standing_votes(scope, [queue.as_message(row) for row in rows])
    reopened = []
    for row in rows:
        upheld = voting.outcome(votes[row.id].values(), scope.project.votes)
        if not (upheld and upheld.verdict == row.verdict):
            reopened.append(row)
    by_vote = [row for row in reopened if row.votes]
    writer.withdraw(*(e for e in _entries_of(scope, by_vote) if e.kind != Kind.VOTE))
    scope.state.crops_judged -= sum(row.judged_at is not None for row in reopened)
    changes = [
        {
            "key": row.id,
            "votes": len(votes[row.id]),
            "skips": row.skips - (row.verdict == VERDICT_SKIP),
            "state": queue.State.VOTING if votes[row.id] else queue.State.OPEN,
        }
        | queue.UNJUDGED
        for row in reopened
    ]
    scope.update_each(candidates, "id", changes)
    _unspread(scope, writer, {row.tile for row in reopened if row.shown})
    audits.reconsider(scope, {row.audit for row in reopened if row.audit})


def _unspread(scope: Scope, writer: Writer, tiles: Collection[str]) -> None:
    unseen = (candidates.c.tile.in_(tiles), ~candidates.c.shown)
    if members := queue.matching(scope, *unseen):
        writer.withdraw(*(e for e in _entries_of(scope, members) if e.origin == ORIGIN_TRACKED))
        scope.update(candidates, *unseen, state=queue.State.FOLLOWING)


def _entries_of(scope: Scope, rows: Sequence[Row[Any]]) -> list[Row[Any]]:
    """What the verdicts on these candidates have led to, short of later edits by hand."""
    ids = {row.id for row in rows}
    entries = standing(scope, log.c.image_id.in_({row.image_id for row in rows})) if rows else []
    return [entry for entry in entries if entry.candidate_id in ids and entry.verdict]
