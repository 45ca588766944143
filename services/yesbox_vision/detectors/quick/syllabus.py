"""Which images one training of the dense head sees, and for how long."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from yesbox_vision.boxes import Integers
from yesbox_vision.detectors import CannotLearn
from yesbox_vision.detectors.course import Course, Effort
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec
from yesbox_vision.detectors.quick.options import Options
from yesbox_vision.semiweak.map_boxes import MapBoxes
from yesbox_vision.semiweak.pools import is_tagged, split_pools, spread_over_classes
from yesbox_vision.semiweak.preparing import guess_tags, train_maps

BATCH = 4
# More images than fit this are gone through in turns.
MEMORY_BYTES = 600_000_000
# Each costs a round its features, unless it has been mined.
ROUND_TAGGED_BYTES = 64 * FeatureSpec().max_bytes
# The share of the steps that pass before the head's boxes are worth sampling.
WARM_UP = 0.2


@dataclass(frozen=True)
class Schedule:
    images: int
    steps: int
    refiner_boxes: int
    refiner_crops: int


def schedule_for(effort: Effort, boxed: int, tagged: int, spec: FeatureSpec) -> Schedule:
    # With fewer steps for a tagged image, most are seen only once, and teach next to nothing.
    worth = boxed + tagged
    if effort == Effort.ROUND:
        steps = min(80 + 2 * worth, 160)
        images = min(boxed, 300, max(MEMORY_BYTES // spec.max_bytes, 1))
        return Schedule(images, steps, refiner_boxes=120, refiner_crops=440)
    steps = min(100 + 8 * worth, 200 + 3 * worth // 2, 20_000)
    if effort == Effort.THOROUGH:
        return Schedule(boxed, steps, refiner_boxes=220, refiner_crops=440)
    return Schedule(boxed, 3 * steps // 2, refiner_boxes=600, refiner_crops=1200)


@dataclass(frozen=True)
class Syllabus:
    spec: FeatureSpec
    schedule: Schedule
    boxed: Sequence[LabelledImage]
    tagged: Sequence[LabelledImage]
    # For each step, how many of its images are tagged ones.
    tagged_counts: Integers
    uses_tags: bool
    map_boxes: MapBoxes | None = None


def plan_training(course: Course, options: Options, spec: FeatureSpec) -> Syllabus:
    # Classes are also marked complete in review, and that alone makes no project one with tags.
    has_tags = any(i.present or (i.absent and not i.is_judged) for i in course.images)
    uses_tags = options.tags and (has_tags or options.guess_tags)
    if uses_tags:
        boxed, tagged = _pools(course, options, spec)
    else:
        boxed, tagged = [image for image in course.images if image.is_judged], []
    has_boxes = any(len(image.boxes) for image in boxed)
    if not has_boxes and not any(image.unboxed for image in tagged):
        raise CannotLearn("No image has a box. Draw some, or tag images and leave `tags` on.")

    schedule = schedule_for(course.effort, len(boxed), len(tagged), spec)
    ratio = options.ratio if tagged else 1
    if not has_boxes:
        # Noes and empty images must not take most of the steps from the only objects there are.
        ratio = min(ratio, len(boxed) / (len(boxed) + len(tagged)))
    counts = tagged_counts(options.steps or schedule.steps, ratio)
    tagged = tagged[: counts.sum()]
    map_boxes = None
    if (options.cam or not has_boxes) and any(image.unboxed for image in tagged):
        known = spread_over_classes(boxed, len(tagged))
        map_boxes = train_maps(course, [*known, *tagged], spec)
    return Syllabus(spec, schedule, boxed, tagged, counts, uses_tags, map_boxes)


def tagged_counts(steps: int, ratio: float) -> Integers:
    """§3.3: 1 - `ratio` of all images are tagged ones, after as much warm-up as that allows."""
    idle = int(min(WARM_UP, ratio) * steps)
    due = np.linspace(0, (1 - ratio) * BATCH * steps, steps - idle + 1).round().astype(np.int64)
    return np.concatenate([np.zeros(idle, np.int64), np.diff(due).clip(max=BATCH)])


def _pools(
    course: Course, options: Options, spec: FeatureSpec
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    boxed, tagged = split_pools(course.images)
    limit = max(ROUND_TAGGED_BYTES // spec.max_bytes, 1) if course.effort == Effort.ROUND else None
    tagged = spread_over_classes(tagged, limit)
    if options.guess_tags and (untouched := course.list_untouched()):
        maps = train_maps(course, [*spread_over_classes(boxed, limit), *tagged], spec)
        guessed = guess_tags(course, maps.classifier, spread_over_classes(untouched, limit), spec)
        tagged = spread_over_classes([*tagged, *guessed], limit)
    # A box is worth too much to wait its turn among the tags.
    return [*boxed, *(i for i in course.images if len(i.boxes) and is_tagged(i))], tagged
