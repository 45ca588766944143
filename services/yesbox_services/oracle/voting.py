"""Crops that need the same verdict from several reviewers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row

from yesbox.v1.resources_pb2 import VERDICT_SKIP, Candidate
from yesbox_services.oracle import queue, tiles, verdicts
from yesbox_services.oracle.scope import Scope, in_batches, prepared
from yesbox_services.oracle.tables import candidates, log
from yesbox_services.oracle.verdict_log import Kind, Writer, person_of, recording, said_by, standing
from yesbox_services.oracle.verdicts import Said


def outcome(votes: Iterable[Said], needed: int) -> Said | None:
    """The verdict of all `needed`, or after a disagreement that of most of a larger number."""
    counted = [vote for vote in votes if vote.verdict != VERDICT_SKIP]
    tally = Counter((vote.verdict, vote.class_id) for vote in counted).most_common(2)
    if len(counted) < needed:
        return None
    if len(tally) > 1 and (len(counted) == needed or tally[0][1] == tally[1][1]):
        return None
    agreeing = [vote for vote in counted if (vote.verdict, vote.class_id) == tally[0][0]]
    return agreeing[0]._replace(reviewer=" + ".join(vote.reviewer for vote in agreeing))


def cast(
    scope: Scope,
    writer: Writer,
    votes: Sequence[Said],
    rows: Mapping[str, Row[Any]],
    *,
    audit: bool,
) -> list[Said]:
    """Returns the verdicts that are now final. `rows` are their candidates', by id."""
    if scope.project.votes == 1 and not any(row.votes for row in rows.values()):
        return list(votes)
    earlier = standing_votes(scope, [vote.candidate for vote in votes])
    final, changes = [], []
    for vote in votes:
        row, by_reviewer = rows.get(vote.candidate.id), earlier[vote.candidate.id]
        if row is None or person_of(vote.reviewer) in by_reviewer:
            continue
        # Once others have voted, a skip only passes the crop on. In an audit it is final.
        if row.judged_at or (vote.verdict == VERDICT_SKIP and (audit or not by_reviewer)):
            final.append(vote)
            continue
        verdicts.record(writer, Kind.VOTE, vote)
        by_reviewer[person_of(vote.reviewer)] = vote
        changes.append({"key": row.id, "votes": len(by_reviewer), "state": queue.State.VOTING})
        if decided := outcome(by_reviewer.values(), scope.project.votes):
            final.append(decided)
    scope.update_each(candidates, "id", changes)
    return final


def recount(scope: Scope) -> None:
    """Decides the crops that have enough votes since fewer are needed."""
    needed_before, scope.state.votes = scope.state.votes, scope.project.votes
    if scope.project.votes >= needed_before:
        return
    for rows in in_batches(queue.matching(scope, candidates.c.state == queue.State.VOTING)):
        votes = standing_votes(scope, [queue.as_message(row) for row in rows])
        outcomes = (outcome(each.values(), scope.project.votes) for each in votes.values())
        with recording(scope, "recount", "") as writer:
            final = [decided for decided in outcomes if decided]
            verdicts.settle(scope, writer, final, {row.id: row for row in rows})
            tiles.spread(scope, writer, {row.tile for row in rows if row.shown})
        queue.drop_settled(scope, writer.image_ids)


def standing_votes(scope: Scope, asked: Collection[Candidate]) -> dict[str, dict[str, Said]]:
    """By candidate id and reviewer."""
    by_id = {candidate.id: candidate for candidate in asked}
    on_images = log.c.image_id.in_({candidate.image_id for candidate in asked})
    votes: dict[str, dict[str, Said]] = defaultdict(dict)
    for entry in standing(scope, on_images, log.c.kind == Kind.VOTE):
        if candidate := by_id.get(entry.candidate_id):
            class_id = scope.class_now(entry.class_id)
            votes[candidate.id][person_of(entry.reviewer)] = Said(
                candidate, entry.verdict, class_id, entry.reviewer
            )
    return votes


def awaiting(scope: Scope, reviewer: str, limit: int) -> list[Row[Any]]:
    """A page of crops that others have voted on, and this reviewer has not."""
    where: list[ColumnElement[bool]] = [
        candidates.c.state == queue.State.VOTING,
        ~prepared(log, log.c.position)
        .where(log.c.image_id == candidates.c.image_id, log.c.candidate_id == candidates.c.id)
        .where(log.c.kind == Kind.VOTE, said_by(person_of(reviewer)), log.c.withdrawn_at.is_(None))
        .exists(),
    ]
    best = prepared(candidates).order_by(candidates.c.priority.desc())
    for first in scope.rows(best.where(*where).limit(1)):
        alike = (candidates.c.class_id == first.class_id, candidates.c.audit == first.audit)
        return scope.rows(best.where(*where, *alike).limit(limit))
    return []
