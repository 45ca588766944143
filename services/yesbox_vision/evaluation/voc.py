"""Average precision by the Pascal VOC rules, at IoU 0.5."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from yesbox_vision.boxes import Flags, box_iou, box_sides, shared_areas
from yesbox_vision.evaluation.coco import EvaluatedImage

MIN_IOU = 0.5

# A detection's score, and whether it is right.
Outcome = tuple[float, bool]


@dataclass(frozen=True)
class VocClassScores:
    eleven_point: float
    all_point: float
    true_boxes: int


@dataclass(frozen=True)
class VocScores:
    """From 0 to 100: means over `classes`, which holds each label with a true box that counts.

    `eleven_point` is the measure of VOC 2007, and `all_point` that of 2010 and later.
    """

    eleven_point: float = 0.0
    all_point: float = 0.0
    classes: dict[int, VocClassScores] = field(default_factory=dict)


def voc_ap(images: Iterable[EvaluatedImage]) -> VocScores:
    """With no true box that counts, both scores are 0 and `classes` is empty."""
    true_boxes: Counter[int] = Counter()
    outcomes: dict[int, list[Outcome]] = defaultdict(list)
    for image in images:
        true_boxes.update(image.labels[counted(image)].tolist())
        for label, outcome in _outcomes(image):
            outcomes[label].append(outcome)
    classes = {
        label: VocClassScores(
            average_precision(outcomes[label], count, points=11),
            average_precision(outcomes[label], count, points=None),
            count,
        )
        for label, count in sorted(true_boxes.items())
    }
    if not classes:
        return VocScores()
    return VocScores(
        fmean(each.eleven_point for each in classes.values()),
        fmean(each.all_point for each in classes.values()),
        classes,
    )


def average_precision(outcomes: Sequence[Outcome], true_boxes: int, points: int | None) -> float:
    """The best precision at or beyond each of `points` even recalls, or of all, averaged."""
    if not (outcomes and true_boxes):
        return 0.0
    right = np.array([hit for _, hit in sorted(outcomes, key=lambda outcome: -outcome[0])])
    found = right.cumsum()
    precision = found / np.arange(1, len(right) + 1)
    best_from = np.maximum.accumulate(precision[::-1])[::-1]
    if points is None:
        return 100 * float(best_from[right].sum()) / true_boxes
    # In whole numbers, since 3 × 0.1 is more than 3 / 10 in floats.
    reached = np.searchsorted(found * (points - 1), np.arange(points) * true_boxes)
    return 100 * float(np.append(best_from, 0)[reached].mean())


def counted(image: EvaluatedImage) -> Flags:
    """Which true boxes a detector has to find."""
    return ~(_flags(image, image.crowd) | _flags(image, image.difficult))


def inside_crowd(image: EvaluatedImage) -> Flags:
    """Which detections lie mostly within a crowd of their class."""
    crowd, found = _flags(image, image.crowd), image.detections
    shared = shared_areas(found.boxes, image.boxes[crowd])
    inside = shared >= MIN_IOU * np.maximum(box_sides(found.boxes).prod(axis=1)[:, None], 1e-9)
    return np.asarray((inside & (found.labels[:, None] == image.labels[crowd])).any(axis=1))


def _flags(image: EvaluatedImage, given: Flags | None) -> Flags:
    return np.zeros(len(image.boxes), bool) if given is None else given


def _outcomes(image: EvaluatedImage) -> Iterator[tuple[int, Outcome]]:
    """Unlike in COCO, a detection has only its nearest box, even if that is taken or difficult."""
    found, counts, excused = image.detections, counted(image), inside_crowd(image)
    eligible = (found.labels[:, None] == image.labels) & ~_flags(image, image.crowd)
    overlaps = box_iou(found.boxes, image.boxes) * eligible
    taken: set[int] = set()
    for index in np.argsort(-found.scores, kind="stable"):
        right = False
        if overlaps[index].max(initial=0) >= MIN_IOU:
            nearest = int(overlaps[index].argmax())
            if not counts[nearest]:
                continue
            right = nearest not in taken
            taken.add(nearest)
        if right or not excused[index]:
            yield int(found.labels[index]), (float(found.scores[index]), right)
