"""Miss rate against false positives per image (FPPI), by the Caltech benchmark's rules.

Dollár, Wojek, Schiele and Perona, "Pedestrian detection: an evaluation of the state of the art".
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yesbox_vision.boxes import Flags, Floats, as_boxes, box_iou, box_sides, shared_areas
from yesbox_vision.evaluation.coco import EvaluatedImage

MIN_OVERLAP = 0.5
REASONABLE_HEIGHT = 50
STANDARD_ASPECT = 0.41
# A detection a little too small may still match a box that counts, so it is kept.
_EXPANDED_FILTERING = 1.25
# Vázquez et al.'s points, and Dollár et al.'s.
_AVERAGE_FPPI = np.arange(10, 101) / 100
_LOG_AVERAGE_FPPI = np.logspace(-2, 0, 9)


@dataclass(frozen=True)
class MissRates:
    """Miss rates are from 0 to 100."""

    # The arithmetic mean over FPPI 0.1 to 1, in steps of 0.01.
    average: float
    # The geometric mean at nine FPPI from 0.01 to 1, evenly spaced in the logarithm.
    log_average: float
    # The curve as the threshold falls, from no detections: the lowest miss rate at each FPPI.
    fppi: tuple[float, ...]
    miss_rate: tuple[float, ...]
    true_boxes: int


def miss_rates(
    images: Iterable[EvaluatedImage], label: int, *, reasonable: bool
) -> MissRates | None:
    """None if no true box of the class counts. Boxes are in pixels.

    Crowds and difficult boxes are ignore regions. `reasonable` is for pedestrians: it makes ignore
    regions of those under 50 pixels tall, and gives the other boxes a width of 0.41 × the height.
    """
    judged = [_judge(image, label, reasonable) for image in images]
    true_boxes = sum(count for _, _, count in judged)
    if not true_boxes:
        return None
    scores = np.concatenate([scores for scores, _, _ in judged])
    order = np.argsort(-scores, kind="stable")
    right = np.concatenate([right for _, right, _ in judged])[order]
    # No threshold parts equal scores.
    ends = np.diff(scores[order], append=-np.inf) < 0
    fppi = np.r_[0, np.cumsum(~right)[ends]] / len(judged)
    missed = 100 * (1 - np.r_[0, np.cumsum(right)[ends]] / true_boxes)
    lowest = np.diff(fppi, append=np.inf) > 0
    fppi, missed = fppi[lowest], missed[lowest]

    def at(points: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(missed[np.searchsorted(fppi, points + 1e-12, side="right") - 1])

    return MissRates(
        average=float(at(_AVERAGE_FPPI).mean()),
        # The benchmark's own floor, for a miss rate of 0.
        log_average=float(np.exp(np.log(np.maximum(at(_LOG_AVERAGE_FPPI), 1e-8)).mean())),
        fppi=tuple(fppi.tolist()),
        miss_rate=tuple(missed.tolist()),
        true_boxes=true_boxes,
    )


def match_in_order(found: Floats, truth: Floats, min_iou: float = MIN_OVERLAP) -> NDArray[np.int64]:
    """Each detection in turn takes the free true box that it overlaps most: its index, or -1."""
    matches = np.full(len(found), -1)
    overlaps = box_iou(found, truth)
    for index in np.flatnonzero((overlaps >= min_iou).any(axis=1)):
        best = overlaps[index].argmax()
        if overlaps[index, best] >= min_iou:
            matches[index] = best
            overlaps[:, best] = 0
    return matches


def on_ignore_region(found: Floats, regions: Floats) -> Flags:
    """Whether half of each detection lies in one. A region excuses any number of them."""
    inside = shared_areas(found, regions).max(axis=1, initial=0)
    return np.asarray((inside > 0) & (inside >= MIN_OVERLAP * box_sides(found).prod(axis=1)))


def _judge(image: EvaluatedImage, label: int, reasonable: bool) -> tuple[Floats, Flags, int]:
    """The scores of the detections that count, whether each is right, and the boxes to find."""
    own, ignored = image.labels == label, np.zeros(len(image.boxes), bool)
    for flags in image.crowd, image.difficult:
        if flags is not None:
            ignored |= flags
    found = image.detections[image.detections.labels == label]
    found = found[np.argsort(-found.scores, kind="stable")]
    if reasonable:
        ignored |= box_sides(image.boxes)[:, 1] < REASONABLE_HEIGHT
        found = found[box_sides(found.boxes)[:, 1] >= REASONABLE_HEIGHT / _EXPANDED_FILTERING]
    boxes, truth = found.boxes, image.boxes[own & ~ignored]
    if reasonable:
        boxes, truth = _standard_width(boxes), _standard_width(truth)
    right = match_in_order(boxes, truth) >= 0
    counts = right | ~on_ignore_region(boxes, image.boxes[own & ignored])
    return found.scores[counts], right[counts], len(truth)


def _standard_width(boxes: Floats) -> Floats:
    middle, half = boxes[:, 0::2].mean(axis=1), box_sides(boxes)[:, 1] * STANDARD_ASPECT / 2
    return as_boxes(np.stack([middle - half, boxes[:, 1], middle + half, boxes[:, 3]], axis=1))
