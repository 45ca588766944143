"""One training example of the dense head: a part of a feature map, and what to find in it."""

import math

import numpy as np
import torch
from torch import Tensor

from yesbox_vision.boxes import Floats, box_sides, scale_of
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.dense_loss import DenseTarget

# Larger maps are trained on in windows, so a step costs the same at any resolution.
WINDOW_CELLS = 32
WINDOWS_ON_A_BOX = 0.8
RESCALED_SHARE = 0.5
MIN_SCALE, MAX_SCALE = 0.25, 1.2
MIN_RESCALED_CELLS = 1.2
# In an image that is not complete, a cell about which nothing was said may still be an object.
UNJUDGED_WEIGHT = 0.1


def rescale(features: Tensor, boxes: Floats, rng: np.random.Generator) -> Tensor:
    """Skips or repeats cells, which is close to the map of the same scene at another distance.

    Without it, a model that was started on near objects never proposes the far ones.
    """
    rows, columns = features.shape[:2]
    typical_side = float(np.median((box_sides(boxes) * [columns, rows]).min(axis=1)))
    least = min(max(MIN_SCALE, MIN_RESCALED_CELLS / max(typical_side, 1e-3)), 1)
    factor = math.exp(rng.uniform(math.log(least), math.log(MAX_SCALE)))

    def picks(length: int) -> Tensor:
        count = max(round(length * factor), 2)
        return ((torch.arange(count, device=features.device) + 0.5) * length / count).long()

    return features[picks(rows)][:, picks(columns)]


def cut_window(
    features: Tensor, image: LabelledImage, rng: np.random.Generator
) -> tuple[Tensor, DenseTarget]:
    """A part of the map, at times rescaled or mirrored, and its boxes in its own cells."""
    if len(image.boxes) and rng.random() < RESCALED_SHARE:
        features = rescale(features, image.boxes, rng)
    grid = np.array([features.shape[1], features.shape[0]])
    size = np.minimum(grid, WINDOW_CELLS)
    origin = rng.integers(grid - size + 1)
    scale = scale_of((int(grid[0]), int(grid[1])))
    judged = np.concatenate([image.boxes, image.rejected.boxes]) * scale
    if len(judged) and rng.random() < WINDOWS_ON_A_BOX:
        centre = rng.choice(judged).reshape(2, 2).mean(axis=0)
        origin = np.clip(centre - size * rng.uniform(0.2, 0.8, 2), 0, grid - size).astype(int)
    (left, top), (width, height) = origin, size
    window = features[top : top + height, left : left + width]
    # A mirrored map is not quite the map of the mirrored image, but it is free and it helps.
    mirrored = rng.random() < 0.5

    def place(boxes: Floats) -> Floats:
        moved = boxes * scale - np.tile(origin, 2)
        if mirrored:
            moved = moved[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width, 0, width, 0]
        return np.asarray(moved, np.float32)

    target = DenseTarget(
        boxes=place(image.boxes),
        labels=image.labels,
        rejected=place(image.rejected.boxes),
        rejected_labels=image.rejected.labels,
        ignored=place(image.ignored),
        background_weight=1 if image.complete else UNJUDGED_WEIGHT,
    )
    return window.flip(1) if mirrored else window, target
