"""Chooses whole images to put before a reviewer. Never by their truth, which nobody here has."""

from typing import Any

from sqlalchemy import Row

from yesbox.v1.oracle_pb2 import Drawing
from yesbox.v1.resources_pb2 import ScoredBox
from yesbox_services.oracle import images, queue, tables
from yesbox_services.oracle.geometry import box_message
from yesbox_services.oracle.scope import Scope, prepared
from yesbox_services.oracle.standing import Step, image_to_draw_on, is_incomplete
from yesbox_services.oracle.tables import candidates
from yesbox_services.oracle.verdict_log import missed_class_ids, standing_facts

MAX_HINTS = 10
MIN_HINT_PROBABILITY = 0.05
_images = tables.images


def for_learning(scope: Scope, step: Step) -> Drawing:
    image = image_to_draw_on(scope, step)
    assert image is not None  # The plan has just seen one.
    scope.update(_images, _images.c.id == image.id, offered_for_drawing=True)
    scope.state.drawings_offered += 1
    scope.state.blind_spots_offered += step == Step.BLIND_SPOTS
    class_ids = scope.new_class_ids if step == Step.EXAMPLES else scope.example_class_ids
    return _drawing(scope, image.id, class_ids)


def for_sweep(scope: Scope) -> Drawing | None:
    image = _likeliest_to_hide_a_miss(scope)
    if image is None:
        return None
    scope.update(_images, _images.c.id == image.id, offered_for_sweep=True)
    drawing = _drawing(scope, image.id, scope.class_ids)
    drawing.sweep = True
    doubtful = queue.on_images(scope, [image.id], queue.State.OPEN, queue.State.SKIPPED)
    for row in sorted(doubtful, key=lambda row: -row.probability)[:MAX_HINTS]:
        if row.probability >= MIN_HINT_PROBABILITY:
            hint = ScoredBox(class_id=row.class_id, box=box_message(row), score=row.probability)
            drawing.hints.append(hint)
    return drawing


def give_back(scope: Scope, drawing: Drawing) -> None:
    this_image = _images.c.id == drawing.image_id
    if drawing.sweep:
        scope.update(_images, this_image, offered_for_sweep=False)
    else:
        scope.update(_images, this_image, offered_for_drawing=False)
        scope.state.drawings_offered -= 1


def _likeliest_to_hide_a_miss(scope: Scope) -> Row[Any] | None:
    """A tag with no box; else the best candidate left; else no box at all; else the most boxes."""
    due = prepared(_images, _images.c.id).where(~_images.c.offered_for_sweep, is_incomplete(scope))
    its_candidates = (candidates.c.project_id == scope.project.id) & (
        candidates.c.image_id == _images.c.id
    )
    doubtful = (queue.IS_OPEN, candidates.c.priority >= MIN_HINT_PROBABILITY)
    searches = (
        due.where(_images.c.missed_count > 0),
        due.join(candidates, its_candidates)
        .where(*doubtful)
        .order_by(candidates.c.priority.desc()),
        due.where(_images.c.box_count == 0).order_by(_images.c.turn),
        due.order_by(_images.c.box_count.desc(), _images.c.turn),
    )
    return next((row for query in searches for row in scope.rows(query.limit(1))), None)


def _drawing(scope: Scope, image_id: str, class_ids: list[int]) -> Drawing:
    return Drawing(
        image_id=image_id,
        class_ids=class_ids,
        labels=images.describe(scope, [image_id])[0].labels,
        missed_class_ids=sorted(missed_class_ids(standing_facts(scope, [image_id])[image_id])),
    )
