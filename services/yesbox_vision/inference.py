"""Runs an exported detector."""

import json
from pathlib import Path

from yesbox_vision.boxes import Detections, Pixels
from yesbox_vision.sessions import Session

CLASS_NAMES_KEY = "class_names"


class ExportedDetector:
    def __init__(self, model: str | Path | bytes) -> None:
        """Raises ValueError for a file that yesbox did not export."""
        try:
            self._session = Session(model if isinstance(model, bytes) else Path(model))
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ValueError("it is not an ONNX model that can be loaded") from error
        if CLASS_NAMES_KEY not in self._session.metadata:
            raise ValueError("it has no class names, so it was not exported by yesbox")
        self.class_names: list[str] = json.loads(self._session.metadata[CLASS_NAMES_KEY])

    def detect(self, image: Pixels) -> Detections:
        """Best first, for an upright RGB image. Labels index `class_names`."""
        return Detections(*self._session(image))
