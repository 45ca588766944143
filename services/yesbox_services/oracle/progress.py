"""How far a project has come."""

from collections import Counter
from dataclasses import replace

from sqlalchemy import func

from yesbox.v1 import oracle_pb2 as pb
from yesbox.v1.resources_pb2 import Origin
from yesbox_services.oracle import queue
from yesbox_services.oracle.planner import Plan
from yesbox_services.oracle.policy import LIKELY
from yesbox_services.oracle.scope import Scope
from yesbox_services.oracle.standing import Step
from yesbox_services.oracle.tables import candidates, images
from yesbox_services.oracle.verdict_log import box_tallies

_PHASES = {
    Step.NOTHING_TO_WORK_ON: pb.PHASE_EMPTY,
    Step.NO_TAGS: pb.PHASE_EMPTY,
    Step.PREPARING_AUDIT: pb.PHASE_WORKING,
    Step.BLOCKED: pb.PHASE_BLOCKED,
    Step.IMAGES: pb.PHASE_WORKING,
    Step.TRAINING: pb.PHASE_WORKING,
    Step.MINING: pb.PHASE_WORKING,
    Step.NOTHING_FOUND: pb.PHASE_FINISHED,
    Step.FINISHED: pb.PHASE_FINISHED,
}


def without_a_task(scope: Scope, current: Plan) -> Plan:
    """The plan as it looks to a reviewer who has just been given nothing."""
    if current.step == Step.VERDICTS:
        return replace(current, step=Step.TRAINING if scope.state.training_ticket else Step.MINING)
    return replace(current, step=Step.OTHER_REVIEWERS) if current.step == Step.AUDIT else current


def is_working(current: Plan) -> bool:
    return _PHASES.get(current.step) == pb.PHASE_WORKING


def report(scope: Scope, current: Plan) -> pb.Progress:
    state, step = scope.state, current.step
    by_class: Counter[int] = Counter()
    by_origin: Counter[str] = Counter()
    for (class_id, origin), boxes in (+box_tallies(scope)).items():
        by_class[class_id] += boxes
        by_origin[Origin.Name(Origin.ValueType(origin)).removeprefix("ORIGIN_").lower()] += boxes
    likely = queue.likely_by_class(scope, LIKELY)

    waiting = candidates.c.state.in_([queue.State.OPEN, *queue.UNDECIDED])
    held_open = scope.select(candidates, candidates.c.image_id).where(
        waiting, candidates.c.priority >= LIKELY, candidates.c.skips < queue.MAX_SKIPS
    )
    complete = images.c.complete_class_count >= max(len(scope.class_ids), 1)
    searched = complete | (images.c.mined_generation > 0)
    reviewed = ~complete & (images.c.box_count > 0) & (images.c.missed_count == 0)
    reviewed &= images.c.id.not_in(held_open)
    counted = (func.count().filter(condition) for condition in (complete, searched, reviewed))
    complete_count, searched_count, reviewed_count = list(
        scope.connection.execute(scope.select(images, *counted)).one()
    )

    chances = scope.select(candidates, func.sum(candidates.c.probability)).where(waiting)
    expected = scope.connection.scalar(chances) or 0.0
    # Images that nothing has looked at are taken to hold as many objects as the others.
    seen = scope.count(images, searched | (images.c.box_count > 0) | images.c.id.in_(held_open))
    unseen = max(scope.project.image_count - seen, 0)
    expected += unseen * (current.counts.boxes + expected) / max(seen, 1)
    known_misses = scope.select(images, func.sum(images.c.missed_count))
    expected = max(
        expected, scope.connection.scalar(known_misses.where(images.c.missed_count > 0)) or 0
    )

    return pb.Progress(
        phase=_PHASES.get(step, pb.PHASE_REVIEWING),
        activity=step.value,
        problem=state.problem,
        images=scope.project.image_count,
        images_mined=searched_count,
        images_reviewed=reviewed_count,
        images_complete=complete_count,
        boxes=current.counts.boxes,
        boxes_by_origin=by_origin,
        classes=[
            pb.ClassProgress(
                class_id=id_, boxes=by_class[id_], likely_candidates=likely.get(id_, 0)
            )
            for id_ in scope.class_ids
        ],
        crops_judged=state.crops_judged,
        likely_candidates=sum(likely.values()),
        estimated_remaining=expected,
        log_position=state.log_position,
        model_version=state.model_version,
        tags=state.tag_count,
    )
