"""Where AP50 is lost, in the six kinds of error of TIDE (Bolya et al. 2020)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from yesbox_vision.boxes import Flags, Floats, box_iou
from yesbox_vision.evaluation.coco import EvaluatedImage
from yesbox_vision.evaluation.voc import MIN_IOU, Outcome, average_precision, counted, inside_crowd

ERROR_KINDS = ("class", "location", "both", "duplicate", "background", "missed")
BACKGROUND_IOU = 0.1
# As in COCO's AP50.
_RECALL_POINTS = 101
_RIGHT = "right"


class _Finding(NamedTuple):
    """A detection, or a true box that was missed."""

    kind: str
    label: int
    score: float = 0.0
    # The class in which it is right once fixed. With None, fixing it means dropping it.
    fixed_label: int | None = None


def error_breakdown(images: Iterable[EvaluatedImage]) -> dict[str, float]:
    """The AP50, from 0 to 100, gained by fixing each kind alone. The gains do not add up."""
    true_boxes: Counter[int] = Counter()
    findings: list[_Finding] = []
    for image in images:
        true_boxes.update(image.labels[counted(image)].tolist())
        findings += _findings(image)
    if not true_boxes:
        return dict.fromkeys(ERROR_KINDS, 0.0)
    before = _ap50(findings, true_boxes, fixing=None)
    return {kind: max(_ap50(findings, true_boxes, kind) - before, 0.0) for kind in ERROR_KINDS}


def _ap50(findings: Sequence[_Finding], true_boxes: Counter[int], fixing: str | None) -> float:
    to_find = true_boxes.copy()
    outcomes: dict[int, list[Outcome]] = defaultdict(list)
    for kind, label, score, fixed_label in findings:
        if kind == "missed":
            to_find[label] -= kind == fixing
        elif kind != fixing:
            outcomes[label].append((score, kind == _RIGHT))
        elif fixed_label is not None:
            outcomes[fixed_label].append((score, True))
    # A class with nothing left to find, and nothing found, leaves the mean.
    scores = [
        average_precision(outcomes[label], count, _RECALL_POINTS)
        for label, count in to_find.items()
        if count or outcomes[label]
    ]
    return fmean(scores or [100.0])


def _findings(image: EvaluatedImage) -> Iterator[_Finding]:
    found, counts = image.detections, counted(image)
    all_overlaps = box_iou(found.boxes, image.boxes)
    all_own = found.labels[:, None] == image.labels
    excused = inside_crowd(image) | ((all_overlaps >= MIN_IOU) & all_own & ~counts).any(axis=1)
    overlaps, own, labels = all_overlaps[:, counts], all_own[:, counts], image.labels[counts]

    taken = np.zeros(len(labels), bool)
    wrong = []
    for index in np.argsort(-found.scores, kind="stable"):
        free = overlaps[index] * (own[index] & ~taken)
        if free.max(initial=0) >= MIN_IOU:
            taken[free.argmax()] = True
            yield _Finding(_RIGHT, int(found.labels[index]), float(found.scores[index]))
        elif not excused[index]:
            wrong.append(index)

    # Of the errors that aim at a box which nothing found, the best would find it once fixed.
    for index in wrong:
        kind, aim = _diagnose(overlaps[index], own[index])
        fixed_label = None
        if aim is not None and not taken[aim]:
            taken[aim], fixed_label = True, int(labels[aim])
        yield _Finding(kind, int(found.labels[index]), float(found.scores[index]), fixed_label)
    for label in labels[~taken].tolist():
        yield _Finding("missed", label)


def _diagnose(overlaps: Floats, own_class: Flags) -> tuple[str, int | None]:
    """A wrong detection's kind, tested in TIDE's order, and the true box that it aims at."""
    own, other = overlaps * own_class, overlaps * ~own_class
    if BACKGROUND_IOU <= own.max(initial=0) < MIN_IOU:
        return "location", int(own.argmax())
    if other.max(initial=0) >= MIN_IOU:
        return "class", int(other.argmax())
    if own.max(initial=0) >= MIN_IOU:
        return "duplicate", None
    return "background" if overlaps.max(initial=0) <= BACKGROUND_IOU else "both", None
