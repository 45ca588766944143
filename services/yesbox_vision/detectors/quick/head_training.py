"""Fits the dense head on cached feature maps."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from torch import Tensor

from yesbox_vision.boxes import Floats, box_sides, scale_of
from yesbox_vision.detectors.course import LoadFeatures
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.dense_head import DenseHead, DenseOutput, cell_centres
from yesbox_vision.detectors.quick.dense_loss import DenseTarget, dense_loss
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec
from yesbox_vision.detectors.quick.optimising import Part, optimise
from yesbox_vision.sessions import images_at_once

BATCH = 4
LEARNING_RATE = 6e-3
# Larger maps are trained on in windows, so a step costs the same at any resolution.
WINDOW_CELLS = 32
WINDOWS_ON_A_BOX = 0.8
RESCALED_SHARE = 0.5
MIN_SCALE, MAX_SCALE = 0.25, 1.2
MIN_RESCALED_CELLS = 1.2
# In an image that is not complete, a cell about which nothing was said may still be an object.
UNJUDGED_WEIGHT = 0.1
# More images than fit this are gone through in turns.
MEMORY_BYTES = 600_000_000


def fit_head(
    head: DenseHead,
    images: Sequence[LabelledImage],
    load_features: LoadFeatures,
    spec: FeatureSpec,
    steps: int,
    rng: np.random.Generator,
    on_progress: Callable[[float], None],
) -> None:
    turns = math.ceil(len(images) * spec.max_bytes / MEMORY_BYTES)
    device = head.locate.weight.device
    done = 0.0

    def load(image: LabelledImage) -> Tensor:
        on_progress(done)
        return torch.from_numpy(load_features(image, spec)).to(device)

    def batches() -> Iterator[list[Part]]:
        for turn in range(turns):
            part = images[turn::turns]
            with ThreadPoolExecutor(images_at_once()) as pool:
                maps = list(pool.map(load, part))
            if not head.project.mean.any():
                head.project.standardise_for(torch.cat([m.flatten(0, 1)[::4] for m in maps[:32]]))
            chances = sampling_chances(part)
            for _ in range(math.ceil(steps / turns)):
                picks = rng.choice(len(part), BATCH, p=chances)
                yield [partial(_loss, head, *cut_window(maps[i], part[i], rng)) for i in picks]
            del maps

    def note(fraction: float) -> None:
        nonlocal done
        on_progress(done := fraction)

    optimise(head, batches(), steps, LEARNING_RATE, note)


def sampling_chances(images: Sequence[LabelledImage]) -> Floats:
    """Images with more to teach come up more often, and so do those with a rare class."""
    class_sizes = np.bincount(np.concatenate([image.labels for image in images]), minlength=1)
    rarity = np.sqrt(class_sizes.max() / np.maximum(class_sizes, 1)).clip(max=4)
    weights = np.sqrt([1 + rarity[image.labels].sum() + len(image.rejected) for image in images])
    return np.asarray(weights / weights.sum())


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
        return ((torch.arange(count) + 0.5) * length / count).long()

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

    def place(boxes: Floats) -> Tensor:
        moved = boxes * scale - np.tile(origin, 2)
        if mirrored:
            moved = moved[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width, 0, width, 0]
        return torch.tensor(moved, dtype=torch.float32, device=features.device)

    target = DenseTarget(
        boxes=place(image.boxes),
        labels=torch.tensor(image.labels, device=features.device),
        rejected=place(image.rejected.boxes),
        rejected_labels=torch.tensor(image.rejected.labels, device=features.device),
        ignored=place(image.ignored),
        background_weight=1 if image.complete else UNJUDGED_WEIGHT,
    )
    return window.flip(1) if mirrored else window, target


def _loss(head: DenseHead, window: Tensor, target: DenseTarget) -> tuple[Tensor, float]:
    output = DenseOutput(*(each[0] for each in head(window[None])))
    return dense_loss(output, cell_centres(window.shape[0], window.shape[1], window.device), target)
