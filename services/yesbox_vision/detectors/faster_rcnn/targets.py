"""All that is known of one training image, as tensors in the pixels that the network sees."""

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
# Heads every list of boxes. It overlaps nothing, and saves a special case for empty lists.
_NOWHERE = np.array([[-10_001, -10_001, -10_000, -10_000]], np.float32)


@dataclass(frozen=True)
class View:
    """An image as one step sees it."""

    image: LabelledImage
    mirrored: bool
    size_wh: tuple[int, int]

    def in_pixels(self, boxes: Floats) -> Floats:
        return (mirror(boxes) if self.mirrored else boxes) * scale_of(self.size_wh)


@dataclass(frozen=True)
class Target:
    """Label 0 is the background, and `*_classes` have a column for each label."""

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

    @property
    def own_regions(self) -> tuple[Tensor, Tensor]:
        """The boxes and the noes, which are worth classifying whether proposed or not."""
        return self.boxes[1:], self.noes[1:]

    def judge(self, regions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For (R, 4) regions that match no box.

        Returns the (R, labels) that each may be, how much to take it for background beyond that,
        and whether it counts at all.
        """
        refused = (box_iou(regions, self.noes) >= NO_IOU).float() @ self.no_classes
        missed = (box_iou(regions, self.boxes) >= NEAR_IOU).float() @ self.near_classes
        possible = self.open_classes & (refused + missed == 0)
        unspoken = possible[:, 1:].any(dim=1) & ~refused.any(dim=1)

        overlaps = box_iou(regions, self.ignored)
        areas = box_area(regions)[:, None]
        shared = overlaps * (areas + box_area(self.ignored)) / (1 + overlaps)
        ignored = (overlaps >= IGNORED_IOU) | (shared >= IGNORED_SHARE * areas)
        return possible, UNSPOKEN_WEIGHT * unspoken, ~ignored.any(dim=1)


def make_target(
    view: View,
    pseudo: Detections,
    class_count: int,
    device: torch.device,
    *,
    pseudo_boxes_are_truth: bool,
) -> Target:
    """`pseudo` boxes are, like the image's own, in fractions of it as it is stored."""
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

    def tensor(values: NDArray[Any], first: Any = 0) -> Tensor:
        head = np.broadcast_to(first, (1, *values.shape[1:])).astype(values.dtype)
        return torch.from_numpy(np.concatenate([head, values])).to(device, non_blocking=True)

    def one_hot(labels: NDArray[Any]) -> Floats:
        return np.asarray(labels[:, None] == np.arange(class_count + 1), np.float32)

    return Target(
        tensor(view.in_pixels(boxes[boxed]), _NOWHERE),
        tensor(labels[boxed]),
        tensor(weights[boxed].astype(np.float32)),
        tensor((one_hot(labels) * (weights > 0)[:, None])[boxed]),
        tensor(view.in_pixels(noes.boxes), _NOWHERE),
        tensor(one_hot(noes.labels + 1)),
        tensor(view.in_pixels(image.ignored), _NOWHERE),
        tensor(np.array(open_classes), True),
    )


def _uncontradicted(pseudo: Detections, image: LabelledImage) -> Detections:
    """Without those that a person has called something else, or said no to."""
    refused = arrays.box_iou(pseudo.boxes, image.rejected.boxes) >= NO_IOU
    refused &= pseudo.labels[:, None] == image.rejected.labels
    taken = arrays.best_iou(pseudo.boxes, image.boxes) >= SAME_OBJECT_IOU
    return pseudo[~(taken | refused.any(axis=1))]


def _has_area(boxes: Floats) -> NDArray[np.bool_]:
    return np.asarray(arrays.box_sides(boxes).min(axis=1) > 1e-5)
