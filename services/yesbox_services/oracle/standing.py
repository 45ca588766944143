"""Where a project stands, in the terms that the planner decides on."""

from collections import Counter
from enum import Enum
from typing import Any

from sqlalchemy import ColumnElement, Row

from yesbox.v1.resources_pb2 import ORIGIN_TRACKED, START_TAGS
from yesbox_services.oracle import policy
from yesbox_services.oracle.scope import Scope, prepared
from yesbox_services.oracle.tables import images
from yesbox_services.oracle.verdict_log import box_tallies
from yesbox_services.runtime.origins import BY_HAND


class Step(Enum):
    """What the loop needs next."""

    NOTHING_TO_WORK_ON = "Add images and classes to begin."
    NO_TAGS = "This project starts from tags, and has none. Tag some images, or import tags."
    BLOCKED = "Background work failed."
    EXAMPLES = "Draw a few examples to start from."
    BLIND_SPOTS = "Check some images in which nothing was found."
    VERDICTS = "Crops are waiting for a yes or no."
    PREPARING_AUDIT = "The detector is good enough for an audit, and is going through the images."
    AUDIT = "A random sample is waiting. If it is right, the rest is accepted unseen."
    VOTES = "The crops that are left need the vote of another reviewer."
    OTHER_REVIEWERS = "The last tasks are out with reviewers."
    IMAGES = "Taking in images."
    TRAINING = "Training the detector on the answers so far."
    MINING = "Looking for objects."
    PAUSED = "Paused until somebody reviews. `yesbox label` opens the page."
    NOTHING_FOUND = "No object was drawn or accepted. Check the classes, or add other images."
    FINISHED = "More verifying will not pay: the candidates that are left are mostly wrong."


def count(scope: Scope) -> policy.Counts:
    tallies, state = box_tallies(scope), scope.state
    by_class: Counter[int] = Counter()
    for (class_id, _), boxes in tallies.items():
        by_class[class_id] += boxes
    return policy.Counts(
        classes=len(scope.project.classes),
        filled_classes=len(+by_class),
        example_classes=len(scope.example_class_ids),
        empty_example_classes=sum(not by_class[id_] for id_ in scope.example_class_ids),
        new_classes=len(scope.new_class_ids),
        new_class_boxes=sum(by_class[id_] for id_ in scope.new_class_ids),
        boxes=tallies.total(),
        exact_boxes=sum(boxes for (_, origin), boxes in tallies.items() if origin in BY_HAND),
        crops_judged=state.crops_judged,
        drawings_offered=state.drawings_offered,
        tracked_boxes=sum(n for (_, origin), n in tallies.items() if origin == ORIGIN_TRACKED),
        boxes_by_class=by_class,
        from_tags=scope.project.start == START_TAGS,
        hand_work_is_dear=bool(scope.project.precision)
        and policy.boxes_are_tight(state.crops_invited, state.crops_loose),
    )


def image_to_draw_on(scope: Scope, step: Step) -> Row[Any] | None:
    """Chosen blindly, but for tags. A class that came late may be in images with other boxes."""
    query = prepared(images).where(~images.c.offered_for_drawing, is_incomplete(scope))
    missed = query.where(images.c.missed_count > 0).order_by(images.c.turn)
    if scope.state.tag_count and (rows := scope.rows(missed.limit(1))):
        return rows[0]
    if step == Step.BLIND_SPOTS:
        query = query.where(images.c.box_count == 0)
    return next(iter(scope.rows(query.order_by(images.c.turn).limit(1))), None)


def is_incomplete(scope: Scope) -> ColumnElement[bool]:
    return (images.c.complete_class_count < len(scope.project.classes)) & ~images.c.released
