"""Step s2 with a simulated oracle: the virtual detector proposes, and the true boxes answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from yesbox_vision.boxes import Detections, Floats, Pixels
from yesbox_vision.detectors.hog.examples import side_by_side
from yesbox_vision.detectors.hog.model import HogModel
from yesbox_vision.detectors.hog.pyramid import MINING
from yesbox_vision.detectors.hog.search import find
from yesbox_vision.evaluation.miss_rate import match_in_order, on_ignore_region


@dataclass(frozen=True)
class Photo:
    """Boxes are in pixels."""

    size_wh: tuple[int, int]
    # Decodes it, at no less than the given long side if it is that large.
    pixels: Callable[[int], Pixels]
    pedestrians: Floats
    # Crowds and difficult boxes.
    ignored: Floats

    def whole(self) -> Pixels:
        return self.pixels(max(self.size_wh))


@dataclass(frozen=True, eq=False)
class Crop:
    """A detection that the oracle was shown."""

    # The index of its photo.
    photo: int
    box: Floats
    score: float
    # The true box that it matches, if the answer was yes.
    truth: Floats | None = None
    # On an ignore region, which gets neither a yes nor a no.
    skipped: bool = False

    @property
    def accepted(self) -> bool:
        return self.truth is not None


def propose(model: HogModel, photo: Photo) -> Detections:
    return find(photo.whole(), model.templates, MINING, model.threshold)


def annotate(model: HogModel, photos: Sequence[Photo], tick: Callable[[float], None]) -> list[Crop]:
    """Every detection with its answer, best first as the oracle sees them."""
    crops: list[Crop] = []
    for index, found in enumerate(side_by_side(lambda photo: propose(model, photo), photos)):
        crops += answer(index, photos[index], found)
        tick(index / len(photos))
    return sorted(crops, key=lambda crop: -crop.score)


def answer(index: int, photo: Photo, found: Detections) -> list[Crop]:
    """Yes at an IoU of 0.5 with a pedestrian who has had no yes. `found` is best first."""
    matches = match_in_order(found.boxes, photo.pedestrians).tolist()
    excused = on_ignore_region(found.boxes, photo.ignored).tolist()
    return [
        Crop(index, box, score, photo.pedestrians[match])
        if match >= 0
        else Crop(index, box, score, skipped=skipped)
        for box, score, match, skipped in zip(
            found.boxes, found.scores.tolist(), matches, excused, strict=True
        )
    ]


def shown_until(crops: Sequence[Crop], accepted: int) -> Sequence[Crop]:
    """Those that the oracle has seen on giving this many a yes."""
    return crops[: np.flatnonzero([crop.accepted for crop in crops])[accepted - 1] + 1]


def false_detections(model: HogModel, empty: Sequence[Photo], count: int) -> list[Crop]:
    """Runs the detector on photos without pedestrians until it has `count`, or runs out."""
    crops: list[Crop] = []
    for index, photo in enumerate(empty):
        if len(crops) >= count:
            break
        crops += answer(index, photo, propose(model, photo))
    return sorted(crops, key=lambda crop: -crop.score)[:count]
