"""Runs an exported detector."""

import json
from typing import Protocol

from yesbox_vision.boxes import Detections, Pixels
from yesbox_vision.sessions import Session

CLASS_NAMES_KEY = "class_names"


class Detector(Protocol):
    """Takes upright RGB images, and returns boxes in their pixels, best first.

    Labels index `class_names`, and scores run from 0 to 1. Threads may share one.
    """

    class_names: list[str]

    def detect(self, image: Pixels) -> Detections: ...

    def propose(self, image: Pixels) -> Detections:
        """For mining: it may search more closely, and a score is a rough chance of a yes."""


def open_exported(data: bytes) -> Detector:
    """Raises ValueError for a file that yesbox did not export."""
    if data[:100].lstrip().startswith(b"{"):
        # Late, so that running ONNX does not load OpenCV.
        from yesbox_vision.detectors.hog.model import HogDetector

        return HogDetector.from_export(data)
    return OnnxDetector(data)


class OnnxDetector:
    def __init__(self, data: bytes) -> None:
        try:
            self._session = Session(data)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ValueError("it is not an ONNX model that can be loaded") from error
        if CLASS_NAMES_KEY not in self._session.metadata:
            raise ValueError("it has no class names, so it was not exported by yesbox")
        self.class_names: list[str] = json.loads(self._session.metadata[CLASS_NAMES_KEY])

    def detect(self, image: Pixels) -> Detections:
        return Detections(*self._session(image))

    propose = detect
