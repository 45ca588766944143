"""Fits the refiner on jittered crops of boxes that are known to be tight.

Its own verified boxes are never used: a loop that learns from those drifts ever looser.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.extractor import Extractor
from yesbox_vision.detectors.quick.feature_spec import CROP_CELLS, CROP_CONTEXT, FEATURE_WIDTH
from yesbox_vision.detectors.quick.jittered_crops import JitteredCrops, Teachers
from yesbox_vision.detectors.quick.optimising import Cycle, Part, optimise
from yesbox_vision.detectors.quick.refiner import VOTE_REACH, Refiner

BATCH = 16
LEARNING_RATE = 3e-3
# A step costs far less than a crop's features, so each crop is seen about this often.
EPOCHS = 11

_CROPS = JitteredCrops()


def choose_teachers(images: Sequence[LabelledImage], limit: int, *, or_verified: bool) -> Teachers:
    """Up to `limit` boxes: exact ones first, taken evenly from the classes."""
    ranked = []
    taken: dict[tuple[bool, int], int] = {}
    only_verified = or_verified and not any((image.exact | image.tight).any() for image in images)
    for image in sorted(images, key=lambda image: image.key):
        for index in np.flatnonzero(image.exact | image.tight | only_verified):
            group = (not image.exact[index], int(image.labels[index]))
            taken[group] = taken.get(group, 0) + 1
            ranked.append((group[0], taken[group], image.key, index))
    chosen: dict[str, list[int]] = {}
    for *_, key, index in sorted(ranked)[:limit]:
        chosen.setdefault(key, []).append(int(index))
    return [(image, image.boxes[chosen[image.key]]) for image in images if image.key in chosen]


def fingerprint(teachers: Teachers) -> str:
    parts = sorted(image.key.encode() + boxes.tobytes() for image, boxes in teachers)
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def idle_refiner() -> Refiner:
    """Leaves every box as it is."""
    refiner = Refiner(FEATURE_WIDTH)
    rough_box = 0.5 + torch.tensor([-0.5, -0.5, 0.5, 0.5]) / CROP_CONTEXT
    with torch.no_grad():
        refiner.vote.weight.zero_()
        refiner.vote.bias.zero_()
        drifted = refiner(torch.zeros(1, CROP_CELLS, CROP_CELLS, FEATURE_WIDTH))[0]
        refiner.vote.bias[4:] = (rough_box - drifted) / VOTE_REACH
    return refiner


def fit_refiner(
    teachers: Teachers,
    extractor: Extractor,
    crops: int,
    rng: np.random.Generator,
    device: torch.device,
    on_progress: Callable[[float], None],
) -> Refiner:
    features, edges = (
        torch.from_numpy(array).to(device)
        for array in _CROPS.get(
            teachers, extractor, crops, rng, lambda done: on_progress(0.6 * done)
        )
    )
    refiner = Refiner(FEATURE_WIDTH).to(device)
    refiner.project.standardise_for(features[:: max(len(features) // 100, 1)])

    def loss(crops: Tensor) -> tuple[Tensor, float]:
        return refiner.loss(features[crops], edges[crops]), 1

    def batches() -> Iterator[list[Part]]:
        while True:
            picks = torch.from_numpy(rng.integers(len(features), size=BATCH)).to(device)
            yield [partial(loss, part) for part in picks.chunk(2 if device.type == "cpu" else 1)]

    steps = max(EPOCHS * min(len(features), crops) // BATCH, 100)
    cycle = Cycle(refiner, steps, LEARNING_RATE)
    optimise(cycle, batches(), lambda done: on_progress(0.6 + 0.4 * done))
    return refiner
