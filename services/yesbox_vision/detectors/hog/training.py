"""Trains `hog` on a project: step s3 of Vázquez et al., for any number of classes."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from yesbox_vision.boxes import box_sides, scale_of
from yesbox_vision.detectors import CannotLearn
from yesbox_vision.detectors.course import Course, Effort
from yesbox_vision.detectors.hog.bootstrapping import Plan, fit_templates
from yesbox_vision.detectors.hog.model import HogModel
from yesbox_vision.detectors.hog.negatives import Background, random_boxes
from yesbox_vision.detectors.hog.options import Options
from yesbox_vision.detectors.hog.template import Reach, Shape, Template
from yesbox_vision.detectors.hog.virtual import bare_backgrounds
from yesbox_vision.detectors.hog.window import Window
from yesbox_vision.detectors.lessons import LabelledImage, ReportProgress

PLANS = {
    Effort.ROUND: Plan(
        max_boxes=250,
        rounds=2,
        images_a_round=12,
        negatives_a_round=500,
        max_pixels=7e5,
        fully_served=1,
    ),
    Effort.THOROUGH: Plan(
        max_boxes=1500,
        rounds=3,
        images_a_round=80,
        negatives_a_round=1200,
        max_pixels=2e6,
        fully_served=2,
    ),
    Effort.FULL: Plan(
        max_boxes=2500, rounds=4, images_a_round=320, negatives_a_round=2000, max_pixels=3e6
    ),
}
# A class with fewer images to take negatives from gets virtual scenes as well.
MIN_REAL_BACKGROUNDS = 10
_MIN_VIRTUAL_SCENES = 24


def train(course: Course) -> HogModel:
    """Raises CannotLearn if no image has a box."""
    options = Options.model_validate(course.options.model_dump())
    shapes = shapes_of(course.images)
    if not shapes:
        raise CannotLearn("hog learns only from boxes, and there are none. Accept or draw some.")
    templates, negatives = learn(
        course.images, shapes, PLANS[course.effort], options, course.seed, course.report
    )
    course.notes.append(negatives)
    if skipped := len(course.class_ids) - len(shapes):
        course.notes.append(f"Classes with no box, which it cannot detect: {skipped}.")
    return HogModel(tuple(course.class_ids), templates, options.threshold)


def learn(
    images: Sequence[LabelledImage],
    shapes: Mapping[int, Shape],
    plan: Plan,
    options: Options,
    seed: int,
    report: ReportProgress,
) -> tuple[dict[int, Template], str]:
    """Returns the templates by label, and a sentence on where the negatives came from."""
    real = _real_backgrounds(images, shapes)
    lacking = frozenset(label for label in shapes if not _suffice(real, label, shapes[label]))
    # The paper has about one empty image for each pedestrian.
    most_boxes = int(np.bincount(np.concatenate([image.labels for image in images])).max())
    scenes = min(max(most_boxes, _MIN_VIRTUAL_SCENES), plan.rounds * plan.images_a_round)
    virtual = bare_backgrounds(scenes, lacking) if lacking else []
    fitted = fit_templates(
        images, real + virtual, shapes, plan=plan, options=options, seed=seed, report=report
    )
    return fitted.templates, _describe_negatives(real, len(virtual), fitted.rejected_used)


def shapes_of(images: Sequence[LabelledImage]) -> dict[int, Shape]:
    """For each class with a box: a window of its median shape, and the reach of its smallest."""
    if not images:
        return {}
    boxes = np.concatenate([image.boxes * scale_of(image.size_wh) for image in images])
    labels = np.concatenate([image.labels for image in images])
    long_sides = np.concatenate([np.full(len(each.boxes), max(each.size_wh)) for each in images])
    has_area = box_sides(boxes).min(axis=1) > 0
    shapes = {}
    for label in sorted(set(labels[has_area].tolist())):
        own = has_area & (labels == label)
        widths, heights = box_sides(boxes[own]).T
        window = Window.for_aspect(float(np.median(widths / heights)))
        shapes[label] = Shape(window, Reach.of(window.zooms(boxes[own]), long_sides[own]))
    return shapes


def _real_backgrounds(
    images: Sequence[LabelledImage], shapes: Mapping[int, Shape]
) -> list[Background]:
    backgrounds = []
    for image in images:
        boxed = frozenset(shapes) if image.complete else image.complete_labels & set(shapes)
        if labels := boxed - image.unboxed:
            backgrounds.append(Background(image, labels))
    return backgrounds


def _describe_negatives(real: Sequence[Background], virtual_scenes: int, rejected: int) -> str:
    free = sum(each.labels.isdisjoint(each.image.labels.tolist()) for each in real)
    counts = {
        "images free of the class": free,
        "completely boxed images": len(real) - free,
        "rejected boxes": rejected,
        "virtual scenes": virtual_scenes,
    }
    used = ", ".join(f"{name} ({count:,})" for name, count in counts.items() if count)
    return f"Negatives came from: {used}."


def _suffice(backgrounds: Sequence[Background], label: int, shape: Shape) -> bool:
    """An image that its objects, or a crowd, all but fill has no window to give."""
    random = np.random.default_rng(0)
    with_room = (
        background
        for background in backgrounds
        if label in background.labels and random_boxes(background, label, shape, 10, random)
    )
    return len(list(islice(with_room, MIN_REAL_BACKGROUNDS))) == MIN_REAL_BACKGROUNDS
