"""All that is known of a step's images, as tensors in the pixels that the network sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torchvision.ops import box_area, box_iou

from yesbox_vision import boxes as arrays
from yesbox_vision.boxes import Detections, Floats, scale_of
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.padding import NOWHERE, padded
from yesbox_vision.semiweak.memory import mirror

# Of a region about which nothing was said, beside one that is known to be background.
UNSPOKEN_WEIGHT = 0.1
# In box regression, of a box that was only verified.
LOOSE_WEIGHT = 0.5
# A no may mean "too loose", so it says little about boxes that are not nearly the same.
NO_IOU = 0.7
# A region that overlaps a true box this much, yet does not match it, is a miss of that object.
NEAR_IOU = 0.2
IGNORED_IOU = 0.3
IGNORED_SHARE = 0.5
SAME_OBJECT_IOU = 0.5


@dataclass(frozen=True)
class View:
    """An image as one step sees it."""

    image: LabelledImage
    mirrored: bool
    size_wh: tuple[int, int]

    def in_pixels(self, boxes: Floats) -> Floats:
        return (mirror(boxes) if self.mirrored else boxes) * scale_of(self.size_wh)


@dataclass(frozen=True)
class Targets:
    """The first axis is the image. Label 0 is the background, and `*_classes` have a column for
    each label. Rows that only fill up a list have neither label nor class.
    """

    boxes: Tensor
    labels: Tensor
    # How much each box teaches box regression.
    box_weights: Tensor
    # For each box, the class that its near misses are known not to be.
    near_classes: Tensor
    noes: Tensor
    no_classes: Tensor
    ignored: Tensor
    # The background, and the classes of which an object may have no box.
    open_classes: Tensor

    def judge(self, regions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For (images, R, 4) regions that match no box.

        Returns the labels that each may be, how much to take it for background beyond that,
        and whether it counts at all.
        """
        refused = (box_iou(regions, self.noes) >= NO_IOU).float() @ self.no_classes
        missed = (box_iou(regions, self.boxes) >= NEAR_IOU).float() @ self.near_classes
        possible = self.open_classes[:, None] & (refused + missed == 0)
        unspoken = possible[..., 1:].any(dim=2) & ~refused.any(dim=2)

        overlaps = box_iou(regions, self.ignored)
        areas = box_area(regions)[..., None]
        shared = overlaps * (areas + box_area(self.ignored)[:, None]) / (1 + overlaps)
        ignored = (overlaps >= IGNORED_IOU) | (shared >= IGNORED_SHARE * areas)
        return possible, UNSPOKEN_WEIGHT * unspoken, ~ignored.any(dim=2)


def make_targets(
    views: Sequence[View],
    pseudo: Sequence[Detections],
    class_count: int,
    device: torch.device,
    *,
    pseudo_boxes_are_truth: bool,
) -> Targets:
    """`pseudo` boxes are, like an image's own, in fractions of it as it is stored."""
    images = [
        _lists(view, own, class_count, pseudo_boxes_are_truth)
        for view, own in zip(views, pseudo, strict=True)
    ]
    fills = dict.fromkeys(("boxes", "noes", "ignored"), NOWHERE)
    return Targets(
        **{key: padded([i[key] for i in images], device, fills.get(key, 0)) for key in images[0]}
    )


def _lists(
    view: View, pseudo: Detections, class_count: int, pseudo_boxes_are_truth: bool
) -> dict[str, NDArray[Any]]:
    image = view.image
    pseudo = _uncontradicted(pseudo, image)
    boxes = np.concatenate([image.boxes, pseudo.boxes])
    labels = np.concatenate([image.labels, pseudo.labels]) + 1
    trust = np.full(len(pseudo), float(pseudo_boxes_are_truth))
    weights = np.concatenate([np.where(image.exact | image.tight, 1, LOOSE_WEIGHT), trust])
    boxed = _has_area(boxes)
    noes = image.rejected[_has_area(image.rejected.boxes)]

    closed = set(image.complete_labels)
    if pseudo_boxes_are_truth:
        closed |= set(pseudo.labels.tolist())
    open_classes = [not (image.complete or label in closed) for label in range(class_count)]

    def one_hot(labels: NDArray[Any]) -> Floats:
        return np.asarray(labels[:, None] == np.arange(class_count + 1), np.float32)

    return {
        "boxes": view.in_pixels(boxes[boxed]),
        "labels": labels[boxed],
        "box_weights": weights[boxed].astype(np.float32),
        "near_classes": (one_hot(labels) * (weights > 0)[:, None])[boxed],
        "noes": view.in_pixels(noes.boxes),
        "no_classes": one_hot(noes.labels + 1),
        "ignored": view.in_pixels(image.ignored),
        "open_classes": np.array([True, *open_classes]),
    }


def _uncontradicted(pseudo: Detections, image: LabelledImage) -> Detections:
    """Without those that a person has called something else, or said no to."""
    refused = arrays.box_iou(pseudo.boxes, image.rejected.boxes) >= NO_IOU
    refused &= pseudo.labels[:, None] == image.rejected.labels
    taken = arrays.best_iou(pseudo.boxes, image.boxes) >= SAME_OBJECT_IOU
    return pseudo[~(taken | refused.any(axis=1))]


def _has_area(boxes: Floats) -> NDArray[np.bool_]:
    return np.asarray(arrays.box_sides(boxes).min(axis=1) > 1e-5)
