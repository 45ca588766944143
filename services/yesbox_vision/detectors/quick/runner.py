"""Runs a model's two stages apart, so that features can be cached and known boxes left alone."""

import functools
from typing import NamedTuple

import numpy as np

from yesbox_vision.boxes import Detections, Floats, Pixels
from yesbox_vision.detectors.quick import stages
from yesbox_vision.detectors.quick.extractor import (
    CROPS_SHAPE,
    MAP_SHAPE,
    Features,
    backbone_network,
    image_input,
    in_batches,
)
from yesbox_vision.detectors.quick.model import QuickModel
from yesbox_vision.graphs import FLOAT, INT8, Graph
from yesbox_vision.sessions import Session, images_at_once


class Proposals(NamedTuple):
    """Best first. A score is for any object; `class_shares` (N, classes) divide it up."""

    boxes: Floats
    scores: Floats
    class_shares: Floats

    def as_detections(self) -> Detections:
        scores = self.scores * self.class_shares.max(axis=1)
        return Detections.of(self.boxes, scores, self.class_shares.argmax(axis=1))


class Refinement(NamedTuple):
    boxes: Floats
    # After the first of the two looks. Where they disagree, the box is doubtful.
    first_boxes: Floats
    crop_features: Features


class QuickRunner:
    """Boxes are fractions of the image."""

    def __init__(self, model: QuickModel) -> None:
        self.model = model
        graph = Graph()
        proposed = stages.propose(graph, model.head, graph.input("features", INT8, MAP_SHAPE))
        graph.output("boxes", proposed.boxes, FLOAT, ["boxes", 4])
        graph.output("scores", proposed.scores, FLOAT, ["boxes"])
        graph.output("class_shares", proposed.class_shares, FLOAT, ["boxes", "classes"])
        self._propose = Session(graph.model(), callers=images_at_once())

    def propose(self, features: Features) -> Proposals:
        return Proposals(*self._propose(features))

    def refine(self, image: Pixels, boxes: Floats) -> Refinement:
        """Needs at least one box."""
        refined, first, features = in_batches(self._refine, image, boxes)
        return Refinement(
            refined.astype(np.float32), first.astype(np.float32), features.astype(np.int8)
        )

    @functools.cached_property
    def _refine(self) -> Session:
        spec = self.model.spec
        graph = Graph()
        planes = stages.working_planes(graph, image_input(graph), spec)
        boxes = graph.input("rough_boxes", FLOAT, ["boxes", 4])
        backbone = backbone_network(spec.backbone, spec.precision)
        refined = stages.refine(graph, backbone, self.model.refiner, planes, boxes)
        graph.output("boxes", refined.boxes, FLOAT, ["boxes", 4])
        graph.output("first_boxes", refined.first_boxes, FLOAT, ["boxes", 4])
        graph.output("crop_features", refined.crop_features, INT8, CROPS_SHAPE)
        return Session(graph.model(), callers=images_at_once())
