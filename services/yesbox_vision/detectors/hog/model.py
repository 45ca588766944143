"""A trained model: how it is stored, the file that it exports, and running either."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from scipy.special import expit

from yesbox_vision.boxes import Detections, Pixels
from yesbox_vision.detectors.hog.pyramid import MINING, TESTING, Scan
from yesbox_vision.detectors.hog.search import find
from yesbox_vision.detectors.hog.template import Template

FORMAT_VERSION = 1
# The logistic curve from an SVM score to the chance of a yes.
_EVEN_ODDS_SCORE = -0.2
_STEEPNESS = 3.0


class NewerFormat(ValueError):
    pass


@dataclass(frozen=True)
class HogModel:
    # The class of each label, in order.
    class_ids: tuple[int, ...]
    # By label. A class that had no box has none.
    templates: Mapping[int, Template]
    threshold: float
    file_suffix = ".json"

    def to_bytes(self) -> bytes:
        return _write(self.templates, self.threshold, class_ids=self.class_ids)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        templates, threshold, class_ids = _read(data, "class_ids")
        return cls(tuple(class_ids), templates, threshold)

    def export(self, class_names: Sequence[str]) -> bytes:
        """JSON that OpenCV reads: `HOGDescriptor().load(path, "class_0")` for the first class."""
        return _write(self.templates, self.threshold, class_names=list(class_names))


read = HogModel.from_bytes


@dataclass
class HogDetector:
    """An `inference.Detector`."""

    class_names: list[str]
    templates: Mapping[int, Template]
    threshold: float

    @classmethod
    def from_export(cls, data: bytes) -> Self:
        try:
            templates, threshold, class_names = _read(data, "class_names")
        except NewerFormat:
            raise ValueError("it was exported by a newer yesbox") from None
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise ValueError("it is JSON, but not a whole HOG model from yesbox") from error
        return cls(list(map(str, class_names)), templates, threshold)

    def detect(self, image: Pixels) -> Detections:
        return self._search(image, TESTING)

    def propose(self, image: Pixels) -> Detections:
        return self._search(image, MINING)

    def _search(self, image: Pixels, scan: Scan) -> Detections:
        found = find(image, self.templates, scan, self.threshold)
        chances = expit(_STEEPNESS * (found.scores - _EVEN_ODDS_SCORE))
        return Detections.of(found.boxes, chances, found.labels)


def _write(templates: Mapping[int, Template], threshold: float, **classes: object) -> bytes:
    document = {
        # First, because OpenCV loads the first node unless it is given a name.
        **{f"class_{label}": templates[label].to_json() for label in sorted(templates)},
        **classes,
        "threshold": threshold,
        "format_version": FORMAT_VERSION,
    }
    # OpenCV's parser knows no \u escapes, and older ones limit the length of a line.
    return json.dumps(document, ensure_ascii=False, indent=1).encode()


def _read(data: bytes, classes_key: str) -> tuple[dict[int, Template], float, list[Any]]:
    document = json.loads(data)
    if document["format_version"] > FORMAT_VERSION:
        raise NewerFormat("This model was trained by a newer yesbox. Upgrade to use it.")
    classes = list(document[classes_key])
    templates = {
        label: Template.from_json(document[f"class_{label}"])
        for label in range(len(classes))
        if f"class_{label}" in document
    }
    return templates, float(document["threshold"]), classes
