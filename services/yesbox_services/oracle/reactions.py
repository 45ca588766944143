"""What the other services' events change. Each may come twice, or late."""

from collections.abc import Sequence

from yesbox.v1 import events_pb2 as events
from yesbox.v1.resources_pb2 import VERDICT_NO, Candidate
from yesbox_services.oracle import policy, queue, tables, verdicts
from yesbox_services.oracle.scope import Scope
from yesbox_services.oracle.verdict_log import Kind, recording, standing_facts

# The weight of one image in the running estimate of likely candidates an image.
YIELD_SMOOTHING = 0.1
NEGATIVES_REVIEWER = "negatives"


def candidates_mined(scope: Scope, event: events.CandidatesMined) -> None:
    awaited = tables.images.c.mining_ticket == event.mining.ticket
    done = {"mining_ticket": 0, "mined_generation": event.mining.generation}
    if not scope.update(tables.images, awaited, **done):
        return
    if event.mining.negatives:
        _record_hard_negatives(scope, event.candidates)
        return
    image_ids = event.mining.image_ids
    queue.drop_mined(scope, image_ids)
    queue.add(scope, event.candidates)
    likely = sum(each.probability >= policy.LIKELY_WHILE_LEARNING for each in event.candidates)
    weight = 1 - (1 - YIELD_SMOOTHING) ** len(image_ids)
    scope.state.mining_yield += weight * (likely / len(image_ids) - scope.state.mining_yield)


def _record_hard_negatives(scope: Scope, found: Sequence[Candidate]) -> None:
    """Nobody need be asked, as long as the image is still known to have none of the class."""
    facts = standing_facts(scope, {each.image_id for each in found})
    with recording(scope, "negatives", NEGATIVES_REVIEWER) as writer:
        for each in found:
            kinds = {fact.kind for fact in facts[each.image_id] if fact.class_id == each.class_id}
            if Kind.COMPLETE in kinds and Kind.ACCEPTED not in kinds:
                said = verdicts.Said(each, VERDICT_NO, each.class_id, NEGATIVES_REVIEWER)
                verdicts.record(writer, Kind.REJECTED, said)


def candidates_ranked(scope: Scope, event: events.CandidatesRanked) -> None:
    if event.ticket == scope.state.ranking_ticket:
        scope.state.ranking_ticket = 0
        queue.apply_ranks(scope, event.ranks)


def training_ended(scope: Scope, event: events.TrainingEnded) -> None:
    if event.ticket == scope.state.training_ticket:
        scope.state.training_ticket = 0
        # Doubtful boxes are now worth mining, even if the new model was not put in use.
        scope.state.thorough_trainings += scope.state.trained_thoroughly


def work_failed(scope: Scope, event: events.WorkFailed) -> None:
    scope.state.problem = event.problem


def retry(scope: Scope) -> None:
    if scope.state.problem:
        forget_requests(scope)


def forget_requests(scope: Scope) -> None:
    """Forgets every request that is out, so that the planner makes them anew."""
    state = scope.state
    if state.training_ticket:
        state.trained_lessons, state.trained_thoroughly, state.trained_class_ids = 0, False, []
    state.ranking_due |= bool(state.ranking_ticket)
    state.problem = ""
    state.training_ticket = state.ranking_ticket = state.doubts_ticket = 0
    scope.update(tables.images, tables.images.c.mining_ticket > 0, mining_ticket=0)
