"""Trained models in the object store."""

from yesbox.errors import NotReady
from yesbox.v1.resources_pb2 import Project
from yesbox_services.learning.failures import needing_models
from yesbox_services.runtime.objects import ObjectStore
from yesbox_vision.detectors.quick.model import QuickModel


def load_model(objects: ObjectStore, object_key: str) -> QuickModel:
    try:
        return QuickModel.from_bytes(objects.get(object_key))
    except ValueError as error:
        raise NotReady(str(error)) from error


def export_model(model: QuickModel, project: Project) -> bytes:
    """The single ONNX file, with the names that the classes have today."""
    names = {object_class.id: object_class.name for object_class in project.classes}
    with needing_models():
        return model.export([names[class_id] for class_id in model.class_ids])
