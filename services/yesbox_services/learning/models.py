"""Trained models in the object store, and running any of them on a stored image."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from yesbox.errors import NotReady
from yesbox.v1.resources_pb2 import Project
from yesbox.v1.training_pb2 import Model
from yesbox_services.learning.failures import needing_models
from yesbox_services.runtime.objects import ObjectStore
from yesbox_vision.boxes import Detections, Pixels, scale_of
from yesbox_vision.detectors import TrainedModel, read_model
from yesbox_vision.detectors.quick.extractor import Features
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec
from yesbox_vision.detectors.quick.model import QuickModel
from yesbox_vision.detectors.quick.runner import QuickRunner
from yesbox_vision.inference import Detector, open_exported


def load_model(objects: ObjectStore, description: Model) -> TrainedModel:
    try:
        return read_model(description.detector, objects.get(description.object_key))
    except ValueError as error:
        raise NotReady(str(error)) from error


def class_ids_now(class_ids: Sequence[int], project: Project) -> list[int]:
    """A model may tell apart classes that have been merged since."""
    return [project.merged_into.get(class_id, class_id) for class_id in class_ids]


def export_model(model: TrainedModel, project: Project) -> bytes:
    """The single file, with the names that the classes have today."""
    names = {object_class.id: object_class.name for object_class in project.classes}
    with needing_models():
        return model.export([names[id_] for id_ in class_ids_now(model.class_ids, project)])


class LoadedModel:
    """`quick` runs in stages, on cached features. Any other runs as the file that it exports."""

    def __init__(self, model: TrainedModel) -> None:
        self.class_ids = model.class_ids
        self.runner = QuickRunner(model) if isinstance(model, QuickModel) else None
        self._model = model

    @functools.cached_property
    def exported(self) -> Detector:
        """The very file that users get, so that the two cannot differ."""
        with needing_models():
            return open_exported(self._model.export(list(map(str, self.class_ids))))

    def glance(
        self,
        project: Project,
        pixels: Callable[[], Pixels],
        features: Callable[[FeatureSpec], Features],
    ) -> Detections:
        """The cheapest look that it has, which for `quick` leaves out the refiner."""
        if self.runner is None:
            return self._in_fractions(self.exported.detect, pixels(), project)
        found = self.runner.propose(features(self.runner.model.spec)).as_detections()
        return self._with_class_ids(found, project)

    def propose(self, project: Project, pixels: Pixels) -> Detections:
        return self._in_fractions(self.exported.propose, pixels, project)

    def _in_fractions(
        self, find: Callable[[Pixels], Detections], pixels: Pixels, project: Project
    ) -> Detections:
        found = find(pixels)
        boxes = (found.boxes / scale_of((pixels.shape[1], pixels.shape[0]))).clip(0, 1)
        return self._with_class_ids(Detections(boxes, found.scores, found.labels), project)

    def _with_class_ids(self, found: Detections, project: Project) -> Detections:
        class_ids = np.array(class_ids_now(self.class_ids, project), np.int64)
        return Detections(found.boxes, found.scores, class_ids[found.labels])
