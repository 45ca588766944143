"""The boxes that a tag's activation map gives, and how good they are expected to be."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from yesbox_vision.boxes import Detections, Floats, box_iou
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.extractor import Features
from yesbox_vision.semiweak.classifier import TagClassifier, regions

# A map's box counts for nothing up to the first expected IoU, and as true from the second.
TRUSTED_IOUS = (0.35, 0.6)
# With no box to check them on, the maps are all that there is.
UNCHECKED_MAP_SCORE = 0.9
# So many of a class's boxes count as much as the mean over all classes.
PRIOR_BOXES = 2
# Of a map's maximum.
CORE_CUT = 0.7
# Of the score of the map's own box.
FALLBACK_SHARES = (0.9, 0.8)


@dataclass(frozen=True)
class MapBoxes:
    classifier: TagClassifier
    # (classes,)
    scores: Floats

    def can_locate(self, labels: Collection[int]) -> bool:
        """Whether these classes' maps have been found to show where their objects are."""
        return bool((self.scores[list(labels)] > TRUSTED_IOUS[0]).all())

    def rated(self, features: Features, labels: Sequence[int]) -> Detections:
        """Those that count for something, scored by their expected IoU."""
        found = self.classifier.best_boxes(features, labels)
        ious = found.scores * self.scores[found.labels]
        return Detections.of(found.boxes, ious, found.labels)[ious > TRUSTED_IOUS[0]]

    def fallbacks(self, features: Features, label: int) -> Detections:
        """For when the map's box may be wrong: the core of its region, and the whole image."""
        first = self.rated(features, [label])
        if not len(first):
            return first
        core = regions(self.classifier.activation_maps(features)[label], CORE_CUT)[0]
        return Detections.of([core, (0, 0, 1, 1)], first.scores * FALLBACK_SHARES, [label] * 2)

    def trusted(self, features: Features, labels: Sequence[int]) -> Detections:
        """The same, scored from 0 to 1 by how far training should trust them."""
        found = self.rated(features, labels)
        trust = np.interp(found.scores, TRUSTED_IOUS, (0, 1))
        return Detections.of(found.boxes, trust, found.labels)

    def to_lists(self) -> dict[str, Any]:
        arrays = vars(self.classifier) | {"scores": self.scores}
        return {name: array.tolist() for name, array in arrays.items()}

    @classmethod
    def from_lists(cls, lists: Mapping[str, Any]) -> Self:
        arrays = {name: np.array(values, np.float32) for name, values in lists.items()}
        scores = arrays.pop("scores")
        return cls(TagClassifier(**arrays), scores)


def rate_maps(
    classifier: TagClassifier, images: Sequence[LabelledImage], maps: Sequence[Features]
) -> MapBoxes:
    """Scores each class's map boxes by their mean IoU with all its objects in the boxed images.

    A class that comes in groups thus scores low. Its maps would merge neighbours into one box.
    """
    sums, counts = np.zeros((2, classifier.locating.shape[1]), np.float32)
    for image, features in zip(images, maps, strict=True):
        if len(image.boxes):
            found = classifier.best_boxes(features, np.unique(image.labels).tolist())
            weights = found.scores[:, None] * (found.labels[:, None] == image.labels)
            sums[found.labels] += (weights * box_iou(found.boxes, image.boxes)).sum(axis=1)
            counts[found.labels] += weights.sum(axis=1)
    checked = any(len(image.boxes) for image in images)
    overall = sums.sum() / max(counts.sum(), 1) if checked else UNCHECKED_MAP_SCORE
    scores = (sums + PRIOR_BOXES * overall) / (counts + PRIOR_BOXES)
    return MapBoxes(classifier, scores.astype(np.float32))
