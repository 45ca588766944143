"""Refits the re-ranker on the latest verdicts and applies it to the open candidates."""

from collections.abc import Sequence

import numpy as np

from yesbox.v1.events_pb2 import CandidatesRanked, Rank, RankingWanted
from yesbox.v1.oracle_pb2 import ListCandidatesRequest, ListedCandidate
from yesbox.v1.resources_pb2 import VERDICT_NO
from yesbox_services.runtime.outbox import emit
from yesbox_services.runtime.service import Context
from yesbox_vision.reranker import Batch, Evidence, chances_of_yes, likeliest_classes

PAGE_SIZE = 1000

Described = Sequence[tuple[ListedCandidate, Evidence]]


def rank(context: Context, wanted: RankingWanted) -> None:
    # By id, as a page that is answered meanwhile shifts the rest.
    listed = {
        pair[0].candidate.id: pair
        for offset in range(0, wanted.limit or PAGE_SIZE, PAGE_SIZE)
        for pair in _list(context, wanted.project_id, judged=False, offset=offset)
    }
    waiting = list(listed.values())
    ranks = _ranks(_list(context, wanted.project_id, judged=True), waiting) if waiting else []
    ranked = CandidatesRanked(project_id=wanted.project_id, ticket=wanted.ticket, ranks=ranks)
    with context.database.write() as connection:
        emit(connection, ranked)


def _list(context: Context, project_id: str, *, judged: bool, offset: int = 0) -> Described:
    """Leaves out those with no evidence, such as imported predictions."""
    request = ListCandidatesRequest(
        project_id=project_id, judged=judged, limit=PAGE_SIZE, offset=offset
    )
    return [
        (listed, evidence)
        for listed in context.stubs.oracle.ListCandidates(request).candidates
        if (evidence := Evidence.from_bytes(listed.candidate.evidence))
    ]


def _batch(described: Described) -> Batch:
    overlaps = [(listed.accepted_overlap, listed.rejected_overlap) for listed, _ in described]
    return Batch([evidence for _, evidence in described], np.array(overlaps, np.float32))


def _ranks(judged: Described, waiting: Described) -> list[Rank]:
    # A loose box is on an object too, and ends as an accepted one.
    on_object = np.array([listed.verdict != VERDICT_NO for listed, _ in judged], bool)
    chances = chances_of_yes(_batch(judged), on_object, _batch(waiting))
    accepted = [pair for pair in judged if pair[0].accepted_class_id]
    accepted_as = np.array([listed.accepted_class_id for listed, _ in accepted], np.int64)
    class_ids, sureness = likeliest_classes(_batch(accepted), accepted_as, _batch(waiting))
    return [
        Rank(
            candidate_id=listed.candidate.id,
            probability=chance,
            class_id=class_id,
            certainty=chance * sure,
        )
        for (listed, _), chance, class_id, sure in zip(
            waiting, chances, class_ids, sureness, strict=True
        )
    ]
