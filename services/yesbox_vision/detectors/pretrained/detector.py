"""A pretrained detector's classes and boxes."""

import json
from pathlib import Path

import numpy as np

from yesbox_vision.boxes import Detections, Pixels, box_sides
from yesbox_vision.detectors.quick.feature_spec import precision_for
from yesbox_vision.model_cache import ModelUnavailable, converted, model_file
from yesbox_vision.sessions import Session, images_at_once, inference_device

# Small photos are enlarged too: DETR was trained on larger ones, and its boxes loosen below this.
LONG_SIDE = 736
MIN_SCORE = 0.05
MAX_BOXES = 300
_REVISION = 3


def pretrained_labels(model: str) -> list[str]:
    """In the order of the model's outputs. Needs only its small configuration file."""
    try:
        config = json.loads(model_file(model, "config.json").read_bytes())
        names = {int(number): str(name) for number, name in config["id2label"].items()}
        (architecture,) = config["architectures"]
    except (ValueError, KeyError, TypeError):
        architecture = ""
    if not architecture.endswith("ForObjectDetection") or "ZeroShot" in architecture:
        raise ModelUnavailable(
            f"{model} is not a transformers object detector with a list of classes. "
            "Choose another with --pretrained-model, or use --start examples."
        )
    return [names.get(number, "N/A") for number in range(max(names) + 1)]


def model_revision(model: str) -> str:
    """Changes when the weights in a local folder do."""
    if not Path(model).is_dir():
        return model
    weights = model_file(model, "model.safetensors").resolve()
    return f"{weights} {weights.stat().st_size} {weights.stat().st_mtime_ns}"


class PretrainedDetector:
    def __init__(self, model: str) -> None:
        self.labels = pretrained_labels(model)
        network = converted(
            "yesbox_vision.detectors.pretrained.convert_pretrained",
            model,
            precision_for(inference_device()),
            revision=(_REVISION, model_revision(model)),
        )
        self._session = Session(network, callers=images_at_once())

    def detect(self, image: Pixels) -> Detections:
        """Best first, in fractions of the image. A box may come twice, for two classes."""
        boxes, scores = self._session(image)
        has_area = (box_sides(boxes) > 0).all(axis=1, keepdims=True)
        queries, labels = np.nonzero((scores >= MIN_SCORE) & has_area)
        found = Detections.of(boxes[queries], scores[queries, labels], labels)
        return found[np.argsort(-found.scores)[:MAX_BOXES]]
