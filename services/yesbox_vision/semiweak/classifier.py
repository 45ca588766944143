"""The multi-label classifier of §4.1 and §4.2, and its class activation maps.

It is linear in each cell of the frozen features, so it is fitted in closed form, and its scores
for the cells are the maps. A typical cell of an object scores 1, and the average cell 0.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from yesbox_vision.boxes import Detections, Floats, as_boxes, scale_of
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.extractor import Features

ROUNDS = 3
COVARIANCE_CELLS = 12_000
# In mean variances. Whitening tells classes apart, but shrinks a map to an object's oddest part.
LOCATING_RIDGE, NAMING_RIDGE = 100, 1
# Shares of a map's maximum: where a class may be, and where its objects are.
CAM_CUT, OBJECT_CUT = 0.2, 0.55
# From a region that is mere background to one that is surely an object.
CLEAR_CONTRASTS = (0.75, 1.15)
# Of a class's map, the part that looks for any class. It keeps a map off the class's usual scenery.
SHARED_PART = 0.5
PRESENT_PEAK, ABSENT_PEAK = 0.7, 0.5
# Of the highest peak. Classes that look alike all fire on one object.
RIVAL_SHARE = 0.85


@dataclass(frozen=True)
class TagClassifier:
    # (D,)
    mean: Floats
    # (D, classes)
    locating: Floats
    # The same, but 0 for a class that no image had.
    naming: Floats

    def activation_maps(self, features: Features) -> Floats:
        """(classes, rows, columns)."""
        return _scores(features, self.mean, self.locating).transpose(2, 0, 1)

    def areas(self, features: Features, labels: Collection[int]) -> Floats:
        """§4.1: the rectangles of the active regions of these classes."""
        maps = self.activation_maps(features)
        return as_boxes([box for label in sorted(labels) for box in regions(maps[label], CAM_CUT)])

    def best_boxes(self, features: Features, labels: Sequence[int]) -> Detections:
        """Each class's strongest region, scored from 0 to 1 by how clearly it stands out."""
        maps = self.activation_maps(features)[list(labels)]
        boxes, contrasts = [], []
        for activation in maps:
            boxes.append(regions(activation, OBJECT_CUT)[0])
            active = activation > OBJECT_CUT * activation.max()
            splits = active.any() and not active.all()
            contrasts.append(
                activation[active].mean() - activation[~active].mean() if splits else 0
            )
        return Detections.of(boxes, np.interp(contrasts, CLEAR_CONTRASTS, (0, 1)), labels)

    def guess(self, features: Features) -> tuple[frozenset[int], frozenset[int]]:
        """§4.2: the classes that are present, and those that are absent. Some may be neither."""
        scores = _scores(features, self.mean, self.naming)
        peaks = (scores * (scores == scores.max(axis=2, keepdims=True))).max(axis=(0, 1))
        present = np.flatnonzero(peaks > max(PRESENT_PEAK, RIVAL_SHARE * peaks.max()))
        absent = np.flatnonzero((peaks < ABSENT_PEAK) & self.naming.any(axis=0))
        return frozenset(present.tolist()), frozenset(absent.tolist())


def regions(activation: Floats, cut: float) -> Floats:
    """The rectangles of connected regions above a share of the maximum, strongest first.

    A map with no active cell rules nothing out, and gives the whole image.
    """
    numbered, count = ndimage.label(activation > cut * activation.max(), np.ones((3, 3)))
    if count == 0:
        return as_boxes([0, 0, 1, 1])
    boxes = as_boxes(
        [(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(numbered)]
    )
    strengths = np.bincount(numbered.ravel(), activation.ravel())[1:]
    return as_boxes(boxes[np.argsort(-strengths)] / scale_of(activation.T.shape))


def fit_classifier(
    images: Sequence[LabelledImage],
    maps: Sequence[Features],
    class_count: int,
    rng: np.random.Generator,
) -> TagClassifier:
    """Linear discriminants of each class's cells against the rest of the same images.

    Boxes say which cells those are. For a tag they are at first the central ones, and then those
    that the last fit finds most active. So it also works if every image has the same tag.
    """
    cells = [features.reshape(-1, features.shape[2]) for features in maps]
    count = COVARIANCE_CELLS // len(maps) + 1
    samples = np.concatenate([rng.choice(own, count) for own in cells]).astype(np.float32)
    mean = samples.mean(axis=0)
    variances, axes = np.linalg.eigh((samples - mean).T @ (samples - mean) / len(samples))

    def discriminants(contrasts: Floats, ridge: float) -> Floats:
        damped = variances + ridge * variances.mean() + 1e-3
        weights = axes @ (axes.T @ contrasts / damped[:, None])
        return np.asarray(weights / (weights * contrasts).sum(axis=0).clip(min=1e-6), np.float32)

    locating = None
    for _ in range(ROUNDS):
        sums, counts = np.zeros((len(mean), class_count), np.float32), np.zeros(class_count)
        for image, features in zip(images, maps, strict=True):
            own = features.reshape(-1, len(mean)).astype(np.float32)
            activations = None if locating is None else own @ locating - mean @ locating
            shares = _object_cells(image, features, activations, class_count)
            sums += own.T @ (shares - shares.mean(axis=0))
            counts += shares.sum(axis=0)
        contrasts = (sums / counts.clip(min=1)).astype(np.float32)
        shared = (sums.sum(axis=1, keepdims=True) / counts.sum().clip(min=1)).astype(np.float32)
        locating = discriminants(contrasts + SHARED_PART * (shared - contrasts), LOCATING_RIDGE)
    assert locating is not None
    return TagClassifier(mean, locating, discriminants(contrasts, NAMING_RIDGE))


def _object_cells(
    image: LabelledImage, features: Features, activations: Floats | None, class_count: int
) -> Floats:
    """(cells, classes) weights, which sum to 1 for each class that is in the image."""
    rows, columns = features.shape[:2]
    y, x = np.divmod(np.arange(rows * columns), columns)
    places = np.stack([(x + 0.5) / columns, (y + 0.5) / rows], axis=1)
    inside = (places[:, None] > image.boxes[:, :2]) & (places[:, None] < image.boxes[:, 2:])
    of_class = image.labels[:, None] == np.arange(class_count)
    weights = (inside.all(axis=2) @ of_class).astype(np.float32)
    for label in image.unboxed:
        if activations is None:
            weights[:, label] = np.sin(np.pi * places).prod(axis=1)
        else:
            weights[:, label] = activations[:, label] > OBJECT_CUT * activations[:, label].max()
    return np.asarray(weights / weights.sum(axis=0).clip(min=1e-6), np.float32)


def _scores(features: Features, mean: Floats, weights: Floats) -> Floats:
    return np.asarray(features.astype(np.float32) @ weights - mean @ weights)
