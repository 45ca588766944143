"""Boxes as float `xyxy` pixels, in arrays of shape (N, 4). Every function accepts N = 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Pixels = NDArray[np.uint8]


def as_boxes(boxes: ArrayLike) -> Floats:
    return np.asarray(boxes, dtype=np.float32).reshape(-1, 4)


def box_sides(boxes: Floats) -> Floats:
    """(N, 2) widths and heights."""
    return boxes[:, 2:] - boxes[:, :2]


def shared_areas(first: Floats, second: Floats) -> Floats:
    """(N, M) the area that each pair has in common."""
    top_left = np.maximum(first[:, None, :2], second[None, :, :2])
    sides = np.clip(np.minimum(first[:, None, 2:], second[None, :, 2:]) - top_left, 0, None)
    return np.asarray(sides[..., 0] * sides[..., 1], np.float32)


def box_iou(first: Floats, second: Floats) -> Floats:
    """(N, M) intersection over union; 0 for boxes with no area."""
    shared = shared_areas(first, second)
    union = box_sides(first).prod(axis=1)[:, None] + box_sides(second).prod(axis=1) - shared
    return np.asarray(shared / np.maximum(union, 1e-9), dtype=np.float32)


def best_iou(boxes: Floats, others: Floats) -> Floats:
    """(N,) each box's highest IoU with any of the others; 0 if there are none."""
    return np.asarray(box_iou(boxes, others).max(axis=1, initial=0), dtype=np.float32)


@dataclass(frozen=True)
class Detections:
    """Scored boxes of one image: `boxes` (N, 4), `scores` (N,) and integer `labels` (N,)."""

    boxes: Floats
    scores: Floats
    labels: Integers

    def __post_init__(self) -> None:
        count = len(self.boxes)
        shapes = (self.boxes.shape, self.scores.shape, self.labels.shape)
        if shapes != ((count, 4), (count,), (count,)):
            raise ValueError(f"boxes, scores and labels must be (N, 4), (N,), (N,); got {shapes}")

    @classmethod
    def of(cls, boxes: ArrayLike = (), scores: ArrayLike = (), labels: ArrayLike = ()) -> Self:
        return cls(as_boxes(boxes), np.asarray(scores, np.float32), np.asarray(labels, np.int64))

    @classmethod
    def join(cls, parts: Sequence["Detections"]) -> Self:
        return cls(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.labels for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: NDArray[Any] | slice) -> Self:
        return type(self)(self.boxes[index], self.scores[index], self.labels[index])


def suppress_overlaps(boxes: Floats, scores: Floats, max_iou: float) -> Integers:
    """Greedy non-maximum suppression: the indices kept, best first."""
    overlaps = box_iou(boxes, boxes) > max_iou
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable"):
        if not overlaps[index, kept].any():
            kept.append(int(index))
    return np.asarray(kept, dtype=np.int64)


def scale_of(size_wh: tuple[int, int]) -> Floats:
    """Multiplies boxes in fractions of an image into its pixels."""
    return np.asarray(size_wh * 2, dtype=np.float32)
