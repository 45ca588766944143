"""A trained model: how it is stored, and the single ONNX file that it becomes."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import onnx

from yesbox_vision.detectors import archive
from yesbox_vision.detectors.quick import stages
from yesbox_vision.detectors.quick.extractor import backbone_network, image_input
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec
from yesbox_vision.graph_images import as_planes, size_xyxy
from yesbox_vision.graphs import FLOAT, INT64, Graph
from yesbox_vision.inference import CLASS_NAMES_KEY
from yesbox_vision.semiweak.map_boxes import MapBoxes

FORMAT_VERSION = 1
# Refining takes most of the time in a crowded image, so doubtful boxes go without.
MIN_REFINED_SCORE = 0.2
MAX_REFINED = 150


@dataclass(frozen=True)
class QuickModel:
    spec: FeatureSpec
    # The class of each label, in order.
    class_ids: tuple[int, ...]
    head: onnx.ModelProto
    refiner: onnx.ModelProto
    # Identifies the boxes that the refiner learnt from, so that it is refitted only for new ones.
    refiner_lessons: str
    # For mining images whose tags name a class that has no box. Exports leave it out.
    map_boxes: MapBoxes | None = None
    file_suffix = ".onnx"

    def to_bytes(self) -> bytes:
        manifest = {
            "spec": dataclasses.asdict(self.spec),
            "class_ids": self.class_ids,
            "refiner_lessons": self.refiner_lessons,
            "map_boxes": self.map_boxes and self.map_boxes.to_lists(),
        }
        networks = {"head": self.head, "refiner": self.refiner}
        return archive.pack(FORMAT_VERSION, manifest, networks)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        manifest, networks = archive.unpack(data, FORMAT_VERSION)
        return cls(
            FeatureSpec(**manifest["spec"]),
            tuple(manifest["class_ids"]),
            networks["head"],
            networks["refiner"],
            manifest["refiner_lessons"],
            MapBoxes.from_lists(maps) if (maps := manifest.get("map_boxes")) else None,
        )

    def export(self, class_names: Sequence[str]) -> bytes:
        """In: `image`, uint8 RGB, H×W×3. Out, best first: `boxes` in pixels, `scores`, `labels`."""
        backbone = backbone_network(self.spec.backbone, self.spec.precision)
        graph = Graph()
        image = image_input(graph)
        planes = stages.working_planes(graph, image, self.spec)
        features = stages.image_features(graph, backbone, planes, self.spec)
        boxes, scores, shares = stages.propose(graph, self.head, features)

        count = graph.Clip(stages.count_above(graph, scores, MIN_REFINED_SCORE), 1, MAX_REFINED)
        best, rest = graph.Slice(boxes, [0], count), graph.Slice(boxes, count, [2**62])
        refined = stages.refine(graph, backbone, self.refiner, planes, best).boxes
        boxes = graph.Concat(refined, rest, axis=0)
        scores = graph.Mul(scores, graph.ReduceMax(shares, [1], keepdims=0))
        kept = stages.suppress(graph, boxes, scores, stages.REFINED_NMS_IOU, stages.MIN_SCORE)

        in_pixels = graph.Mul(boxes, size_xyxy(graph, as_planes(graph, image)))
        labels = graph.ArgMax(shares, axis=1, keepdims=0)
        graph.output("boxes", graph.Gather(in_pixels, kept), FLOAT, ["detections", 4])
        graph.output("scores", graph.Gather(scores, kept), FLOAT, ["detections"])
        graph.output("labels", graph.Gather(labels, kept), INT64, ["detections"])
        model = graph.model()
        onnx.helper.set_model_props(model, {CLASS_NAMES_KEY: json.dumps(list(class_names))})
        return model.SerializeToString()


read = QuickModel.from_bytes
