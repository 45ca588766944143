"""Average precision by the COCO rules, through faster-coco-eval."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster
from numpy.typing import NDArray

from yesbox_vision.boxes import Detections, Flags, Floats, Integers

_log = logging.getLogger(__name__)
# It warns on every call that we ask for no scores by size.
logging.getLogger("faster_coco_eval.core.cocoeval").setLevel(logging.ERROR)

# Of one class in one image; the lowest scores beyond it are not counted.
MAX_DETECTIONS = 100
# Rows of the IoU thresholds 0.50, 0.55, ..., 0.95.
_IOU_50, _IOU_75 = 0, 5
# COCO has no "difficult", but it ignores a box whose area is out of range in just that way.
_AREA_OF_IGNORED_BOX = -1.0

Annotation = dict[str, Any]


@dataclass(frozen=True)
class EvaluatedImage:
    """True `boxes` (N, 4) and their `labels` (N,), beside what a detector found.

    Missing a `crowd` or `difficult` box costs nothing, and finding it earns nothing. A crowd
    excuses any number of detections inside it; a difficult box excuses one that matches it.
    """

    boxes: Floats
    labels: Integers
    detections: Detections
    crowd: Flags | None = None
    difficult: Flags | None = None


@dataclass(frozen=True)
class ClassScores:
    ap: float
    ap50: float
    ap75: float
    true_boxes: int


@dataclass(frozen=True)
class CocoScores:
    """From 0 to 100: means over `classes`, which holds each label with a true box that counts."""

    ap: float = 0.0
    ap50: float = 0.0
    ap75: float = 0.0
    classes: dict[int, ClassScores] = field(default_factory=dict)


def evaluate_coco(images: Iterable[EvaluatedImage]) -> CocoScores:
    """With no true box that counts, every score is 0 and `classes` is empty."""
    truth: list[Annotation] = []
    found: list[Annotation] = []
    image_count = 0
    for image_count, image in enumerate(images, start=1):
        truth += _true_annotations(image, image_count)
        found += _found_annotations(image.detections, image_count)
    true_boxes = Counter(
        box["category_id"]
        for box in truth
        if not box["iscrowd"] and box["area"] != _AREA_OF_IGNORED_BOX
    )
    if not true_boxes:
        return CocoScores()

    labels = sorted(true_boxes)
    evaluation = COCOeval_faster(
        _as_dataset(truth, image_count, labels),
        _as_dataset(found, image_count, labels),
        iouType="bbox",
        ranges={},
        print_function=_log.debug,
    )
    evaluation.params.maxDets = [MAX_DETECTIONS]
    evaluation.evaluate()
    evaluation.accumulate()
    # (IoU thresholds, recalls, labels), over boxes of all sizes.
    precision = evaluation.eval["precision"][..., 0, 0]
    classes = {
        label: ClassScores(*_average_precisions(precision[:, :, column]), true_boxes[label])
        for column, label in enumerate(labels)
    }
    return CocoScores(*_average_precisions(precision), classes)


def _average_precisions(precision: NDArray[np.float64]) -> tuple[float, float, float]:
    return (
        100 * float(precision.mean()),
        100 * float(precision[_IOU_50].mean()),
        100 * float(precision[_IOU_75].mean()),
    )


def _annotations(boxes: Floats, labels: Integers, image_id: int) -> list[Annotation]:
    return [
        {
            "image_id": image_id,
            "category_id": label,
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "area": max((x2 - x1) * (y2 - y1), 0.0),
            "iscrowd": 0,
        }
        for (x1, y1, x2, y2), label in zip(boxes.tolist(), labels.tolist(), strict=True)
    ]


def _true_annotations(image: EvaluatedImage, image_id: int) -> list[Annotation]:
    annotations = _annotations(image.boxes, image.labels, image_id)
    if image.crowd is not None:
        for index in np.flatnonzero(image.crowd):
            annotations[index]["iscrowd"] = 1
    if image.difficult is not None:
        for index in np.flatnonzero(image.difficult):
            annotations[index]["area"] = _AREA_OF_IGNORED_BOX
    return annotations


def _found_annotations(detections: Detections, image_id: int) -> list[Annotation]:
    annotations = _annotations(detections.boxes, detections.labels, image_id)
    scores = detections.scores.tolist()
    return [box | {"score": score} for box, score in zip(annotations, scores, strict=True)]


def _as_dataset(annotations: list[Annotation], image_count: int, labels: list[int]) -> COCO:
    return COCO(
        {
            "images": [{"id": image_id} for image_id in range(1, image_count + 1)],
            "categories": [{"id": label} for label in labels],
            # From 1, because the evaluator takes an id of 0 to mean "unmatched".
            "annotations": [box | {"id": number} for number, box in enumerate(annotations, 1)],
        }
    )
