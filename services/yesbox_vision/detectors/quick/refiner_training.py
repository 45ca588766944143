"""Fits the refiner on jittered crops of boxes that are known to be tight.

Its own verified boxes are never used: a loop that learns from those drifts ever looser.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from yesbox_vision.boxes import Floats, box_sides
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.extractor import Extractor, Features
from yesbox_vision.detectors.quick.feature_spec import FEATURE_WIDTH
from yesbox_vision.detectors.quick.optimising import optimise
from yesbox_vision.detectors.quick.refiner import Refiner
from yesbox_vision.sessions import images_at_once

# In box sides: the errors that the first and the second look must undo.
JITTERS = (0.13, 0.13, 0.07, 0.07)
MAX_COPIES = 24
BATCH = 16
LEARNING_RATE = 3e-3
# A step costs far less than a crop's features, so each crop is seen about this often.
EPOCHS = 14

Teachers = list[tuple[LabelledImage, Floats]]


def choose_teachers(images: Sequence[LabelledImage], limit: int) -> Teachers:
    """Up to `limit` boxes: exact ones first, taken evenly from the classes."""
    ranked = []
    taken: dict[tuple[bool, int], int] = {}
    only_verified = not any((image.exact | image.tight).any() for image in images)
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


def fit_refiner(
    teachers: Teachers,
    extractor: Extractor,
    crops: int,
    rng: np.random.Generator,
    device: torch.device,
    on_progress: Callable[[float], None],
) -> Refiner:
    box_count = sum(len(boxes) for _, boxes in teachers)
    copies = min(max(crops // box_count // 2 * 2, 2), MAX_COPIES)
    cut = []
    with ThreadPoolExecutor(images_at_once()) as pool:
        jobs = [
            pool.submit(_jittered_crops, image, boxes, copies, extractor, image_rng)
            for (image, boxes), image_rng in zip(teachers, rng.spawn(len(teachers)), strict=True)
        ]
        try:
            for job in jobs:
                cut.append(job.result())
                on_progress(0.6 * len(cut) / len(jobs))
        finally:
            pool.shutdown(cancel_futures=True)
    features, edges = (
        torch.from_numpy(np.concatenate(x)).to(device) for x in zip(*cut, strict=True)
    )

    refiner = Refiner(FEATURE_WIDTH).to(device)
    refiner.project.standardise_for(features[:: max(len(features) // 100, 1)])

    def losses() -> Iterator[Tensor]:
        while True:
            batch = torch.from_numpy(rng.integers(len(features), size=BATCH))
            yield refiner.loss(features[batch], edges[batch])

    steps = max(EPOCHS * len(features) // BATCH, 100)
    optimise(refiner, losses(), steps, LEARNING_RATE, lambda done: on_progress(0.6 + 0.4 * done))
    return refiner


def _jittered_crops(
    image: LabelledImage, boxes: Floats, copies: int, extractor: Extractor, rng: np.random.Generator
) -> tuple[Features, Floats]:
    """Half of the copies are mirrored. The true edges are in fractions of each crop."""
    pixels = image.pixels(extractor.spec.working_side)
    mirrored = np.stack([1 - boxes[:, 2], boxes[:, 1], 1 - boxes[:, 0], boxes[:, 3]], axis=1)
    features, edges = [], []
    for view, view_boxes in ((pixels, boxes), (pixels[:, ::-1], mirrored)):
        true = np.repeat(view_boxes, copies // 2, axis=0)
        noise = rng.normal(size=true.shape).clip(-2.3, 2.3) * rng.choice(JITTERS, (len(true), 1))
        rough = (true + noise * np.tile(box_sides(true), 2)).clip(0, 1).astype(np.float32)
        view_features, windows = extractor.crop_features(view, rough)
        features.append(view_features)
        edges.append((true - np.tile(windows[:, :2], 2)) / np.tile(box_sides(windows), 2))
    return np.concatenate(features), np.concatenate(edges).astype(np.float32)
