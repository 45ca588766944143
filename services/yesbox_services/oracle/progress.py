"""How far a project has come."""

from collections import Counter
from dataclasses import replace

from yesbox.v1 import oracle_pb2 as pb
from yesbox.v1.resources_pb2 import Origin
from yesbox_services.oracle.census import Census
from yesbox_services.oracle.planner import Plan
from yesbox_services.oracle.scope import Scope
from yesbox_services.oracle.standing import Step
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


def report(scope: Scope, current: Plan, census: Census) -> pb.Progress:
    state, step = scope.state, current.step
    by_class: Counter[int] = Counter()
    by_origin: Counter[str] = Counter()
    for (class_id, origin), boxes in (+box_tallies(scope)).items():
        by_class[class_id] += boxes
        by_origin[Origin.Name(Origin.ValueType(origin)).removeprefix("ORIGIN_").lower()] += boxes
    # Images that nothing has looked at are taken to hold as many objects as the others.
    unseen = max(scope.project.image_count - census.seen, 0)
    an_image = (current.counts.boxes + census.expected) / max(census.seen, 1)
    expected, likely = max(census.expected + unseen * an_image, census.known_misses), census.likely

    return pb.Progress(
        phase=_PHASES.get(step, pb.PHASE_REVIEWING),
        activity=step.value,
        problem=state.problem,
        images=scope.project.image_count,
        images_mined=census.searched,
        images_reviewed=census.reviewed,
        images_complete=census.complete,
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
