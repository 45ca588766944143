"""Compares two models on held-out images that may be judged only in part."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yesbox_vision.boxes import Detections, Flags, Floats, best_iou, box_iou
from yesbox_vision.detectors.lessons import LabelledImage

MATCH_IOU = 0.5
RESAMPLES = 200
RISK = 0.05
# The accepted boxes are those that older models found, which flatters them by about this much AP.
MARGIN = 0.02


class Outcomes(NamedTuple):
    """Of one model's detections in one image."""

    scores: Floats
    hits: Flags
    true_boxes: int


def scorable(found: Detections, image: LabelledImage) -> Detections:
    """Unless the image is complete, a detection that matches no verdict may be right or wrong."""
    on_accepted = best_iou(found.boxes, image.boxes) >= MATCH_IOU
    if image.complete:
        return found[on_accepted | (best_iou(found.boxes, image.ignored) < MATCH_IOU)]
    same_class = found.labels[:, None] == image.rejected.labels
    on_rejected = (box_iou(found.boxes, image.rejected.boxes) >= MATCH_IOU) & same_class
    return found[on_accepted | on_rejected.any(axis=1)]


def outcomes(found: Detections, image: LabelledImage) -> Outcomes:
    found = scorable(found, image)
    found = found[np.argsort(-found.scores, kind="stable")]
    overlaps = box_iou(found.boxes, image.boxes) * (found.labels[:, None] == image.labels)
    hits = np.zeros(len(found), bool)
    for index, row in enumerate(overlaps):
        if row.max(initial=0) >= MATCH_IOU:
            hits[index] = True
            overlaps[:, row.argmax()] = 0
    return Outcomes(found.scores, hits, len(image.boxes))


def pooled_ap(images: Sequence[Outcomes]) -> float:
    """Average precision over all classes at once, from 0 to 1."""
    order = np.argsort(-np.concatenate([image.scores for image in images]), kind="stable")
    hits = np.concatenate([image.hits for image in images])[order]
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return float(precision[hits].sum() / max(sum(image.true_boxes for image in images), 1))


def shows_harm(new: Sequence[Outcomes], old: Sequence[Outcomes]) -> bool:
    """Whether the new model is worse beyond doubt, by a bootstrap over the same images."""
    draws = np.random.default_rng(0).integers(len(new), size=(RESAMPLES, len(new)))
    gains = [
        pooled_ap([new[i] for i in draw]) - pooled_ap([old[i] for i in draw]) for draw in draws
    ]
    return bool(np.quantile(gains, 1 - RISK) < -MARGIN)
