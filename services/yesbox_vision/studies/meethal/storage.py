"""What a study keeps on disk so as not to compute it twice."""

import functools
import hashlib
import io
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from yesbox_vision.boxes import Floats, as_boxes
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.pretrained import detector as pretrained_detector
from yesbox_vision.detectors.quick.extractor import Features, extractor_for
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec
from yesbox_vision.proposals import selective_search as search
from yesbox_vision.proposals.cam_filter import near_any

PRETRAINED_MODEL = "facebook/detr-resnet-50"
CHECKPOINT_SECONDS = 300.0


def write_whole(path: Path, data: bytes) -> None:
    """An interruption never leaves half a file under the name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid4().hex}.unfinished")
    try:
        unfinished.write_bytes(data)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


class ImageCache:
    """A course's `load_features` and `load_regions`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def features(self, image: LabelledImage, spec: FeatureSpec) -> Features:
        def extract() -> Features:
            return extractor_for(spec).image_features(image.pixels(spec.working_side))

        kind = f"features-{hashlib.sha256(spec.key.encode()).hexdigest()[:8]}"
        return self._kept(kind, image, extract)

    def regions(
        self, image: LabelledImage, *, selective_search: bool, pretrained: bool, near: Floats | None
    ) -> Floats:
        def searched() -> Floats:
            return search.selective_search(image.pixels(search.LONG_SIDE))

        def detected() -> Floats:
            found = self._detector.detect(image.pixels(pretrained_detector.LONG_SIDE))
            return np.unique(found.boxes, axis=0)

        parts = [as_boxes([])]
        if selective_search:
            parts.append(self._kept("selective-search", image, searched))
        if pretrained:
            parts.append(self._kept("pretrained", image, detected))
        regions = np.concatenate(parts)
        return regions if near is None else regions[near_any(regions, near)]

    @functools.cached_property
    def _detector(self) -> pretrained_detector.PretrainedDetector:
        return pretrained_detector.PretrainedDetector(PRETRAINED_MODEL)

    def _kept(
        self, kind: str, image: LabelledImage, compute: Callable[[], NDArray[Any]]
    ) -> NDArray[Any]:
        path = self._folder / kind / f"{image.key}.npy"
        if not path.exists():
            np.save(buffer := io.BytesIO(), compute())
            write_whole(path, buffer.getvalue())
        return np.asarray(np.load(path))


class FileCheckpoints:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._last = time.monotonic()

    def load(self) -> bytes | None:
        return self.path.read_bytes() if self.path.exists() else None

    def save_if_due(self, state: Callable[[], bytes]) -> None:
        if time.monotonic() - self._last >= CHECKPOINT_SECONDS:
            write_whole(self.path, state())
            self._last = time.monotonic()
