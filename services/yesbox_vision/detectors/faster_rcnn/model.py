"""A trained model: how it is stored, and the single ONNX file that it becomes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import onnx

from yesbox_vision.detectors import archive
from yesbox_vision.detectors.faster_rcnn import stages
from yesbox_vision.detectors.faster_rcnn.architecture import Architecture, Sides
from yesbox_vision.detectors.quick.extractor import image_input
from yesbox_vision.graph_images import as_planes, size_xyxy
from yesbox_vision.graphs import FLOAT, INT64, Graph
from yesbox_vision.inference import CLASS_NAMES_KEY

FORMAT_VERSION = 1


@dataclass(frozen=True)
class FasterRcnnModel:
    architecture: Architecture
    sides: Sides
    # The class of each label, in order.
    class_ids: tuple[int, ...]
    # Pixels to each map's object logits, then to each one's offsets, then to the pooled maps.
    first_stage: onnx.ModelProto
    # Pooled regions to class logits and offsets. The background comes first.
    second_stage: onnx.ModelProto
    file_suffix = ".onnx"

    def to_bytes(self) -> bytes:
        manifest = {
            "architecture": asdict(self.architecture),
            "sides": asdict(self.sides),
            "class_ids": self.class_ids,
        }
        networks = {"first_stage": self.first_stage, "second_stage": self.second_stage}
        return archive.pack(FORMAT_VERSION, manifest, networks)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        manifest, networks = archive.unpack(data, FORMAT_VERSION)
        return cls(
            Architecture(**manifest["architecture"]),
            Sides(**manifest["sides"]),
            tuple(manifest["class_ids"]),
            networks["first_stage"],
            networks["second_stage"],
        )

    def export(self, class_names: Sequence[str]) -> bytes:
        """In: `image`, uint8 RGB, H×W×3. Out, best first: `boxes` in pixels, `scores`, `labels`."""
        graph = Graph()
        planes = as_planes(graph, image_input(graph))
        pixels, limits = stages.network_input(graph, planes, self.sides)
        outputs = graph.call(self.first_stage, pixels)
        levels = len(self.architecture.anchor_sides)
        logits, offsets, maps = (
            outputs[:levels],
            outputs[levels : 2 * levels],
            outputs[2 * levels :],
        )
        regions = stages.propose(graph, self.architecture, logits, offsets, limits)
        regions, pooled = stages.pool(graph, self.architecture, maps, regions)
        class_logits, class_offsets = graph.call(self.second_stage, pooled)
        boxes, scores, labels = stages.detect(graph, regions, class_logits, class_offsets, limits)

        in_pixels = graph.Mul(graph.Div(boxes, limits), size_xyxy(graph, planes))
        graph.output("boxes", in_pixels, FLOAT, ["detections", 4])
        graph.output("scores", scores, FLOAT, ["detections"])
        graph.output("labels", labels, INT64, ["detections"])
        model = graph.model()
        onnx.helper.set_model_props(model, {CLASS_NAMES_KEY: json.dumps(list(class_names))})
        return model.SerializeToString()


read = FasterRcnnModel.from_bytes
