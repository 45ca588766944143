"""The multi-label classifier of §4.1 and §4.2, and its class activation maps.

It is linear in each cell of the frozen features, so it is fitted in closed form, and its scores
for the cells are the maps.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from yesbox_vision.boxes import Floats, as_boxes, scale_of
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.extractor import Features

CELLS_AN_IMAGE = 200
RIDGE = 1.0
ROUNDS = 3
# Of a map's maximum.
CAM_CUT = 0.2
OBJECT_CUT = 0.5
# A typical cell of an object scores 1.
PRESENT_PEAK, ABSENT_PEAK = 0.7, 0.4


@dataclass(frozen=True)
class TagClassifier:
    # (D, classes) and (classes,)
    weights: Floats
    bias: Floats

    def activation_maps(self, features: Features) -> Floats:
        """(classes, rows, columns)."""
        maps = features.astype(np.float32) @ self.weights + self.bias
        return np.asarray(maps.transpose(2, 0, 1))

    def areas(self, features: Features, labels: Collection[int]) -> Floats:
        """§4.1: the rectangles of the active regions of these classes."""
        maps = self.activation_maps(features)
        return as_boxes([box for label in sorted(labels) for box in regions(maps[label], CAM_CUT)])

    def guess(self, features: Features) -> tuple[frozenset[int], frozenset[int]]:
        """§4.2: the classes that are present, and those that are absent. Some may be neither."""
        peaks = self.activation_maps(features).max(axis=(1, 2))
        present, absent = peaks > PRESENT_PEAK, (peaks < ABSENT_PEAK) & self.weights.any(axis=0)
        return frozenset(np.flatnonzero(present).tolist()), frozenset(
            np.flatnonzero(absent).tolist()
        )


def regions(activation: Floats, cut: float) -> Floats:
    """The rectangles of a map's connected regions above a share of its maximum."""
    numbered, _ = ndimage.label(activation > cut * activation.max(), np.ones((3, 3)))
    boxes = [(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(numbered)]
    return as_boxes(as_boxes(boxes) / scale_of((activation.shape[1], activation.shape[0])))


def fit_classifier(
    images: Sequence[LabelledImage],
    maps: Sequence[Features],
    class_count: int,
    rng: np.random.Generator,
) -> TagClassifier:
    """Boxes say which cells are of a class. For a tag, the last fit's most active cells do."""
    cells, targets = [], []
    for image, features in zip(images, maps, strict=True):
        rows, columns = features.shape[:2]
        y, x = np.divmod(rng.integers(rows * columns, size=CELLS_AN_IMAGE), columns)
        cells.append(features[y, x])
        places = np.stack([(x + 0.5) / columns, (y + 0.5) / rows], axis=1)
        inside = (places[:, None] > image.boxes[:, :2]) & (places[:, None] < image.boxes[:, 2:])
        target = inside.all(axis=2) @ (image.labels[:, None] == np.arange(class_count))
        targets.append(target.astype(np.float32))
        targets[-1][:, sorted(image.unboxed)] = np.sin(np.pi * places).prod(axis=1)[:, None]
    samples = np.concatenate(cells).astype(np.float32)
    mean = samples.mean(axis=0)
    samples -= mean
    covariance = samples.T @ samples / len(samples)
    ridge = RIDGE * covariance.diagonal().mean() + 1e-3
    inverse = np.linalg.inv(covariance + ridge * np.eye(len(mean), dtype=np.float32))
    for _ in range(ROUNDS):
        wanted = np.concatenate(targets)
        centres = samples.T @ wanted / np.maximum(wanted.sum(axis=0), 1e-6)
        weights = inverse @ centres
        weights /= np.maximum((weights * centres).sum(axis=0), 1e-6)
        scores = np.split(samples @ weights, len(images))
        for image, target, score in zip(images, targets, scores, strict=True):
            own = score[:, sorted(image.unboxed)]
            target[:, sorted(image.unboxed)] = own > OBJECT_CUT * own.max(axis=0)
    return TagClassifier(weights, -mean @ weights)
