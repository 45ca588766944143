"""Judges a new model on held-out images, against the one in use."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from yesbox.v1.training_pb2 import Model
from yesbox_services.learning.models import LoadedModel
from yesbox_services.training.snapshot import Snapshot
from yesbox_vision.boxes import Detections
from yesbox_vision.detectors import TrainedModel
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.evaluation.coco import EvaluatedImage, evaluate_coco
from yesbox_vision.evaluation.promotion import outcomes, scorable, shows_harm
from yesbox_vision.sessions import images_at_once

MIN_HELD_OUT_BOXES = 20
MIN_HELD_OUT_IMAGES = 5
MAX_HELD_OUT_IMAGES = 100


def validate(
    model: TrainedModel, incumbent: TrainedModel | None, snapshot: Snapshot, description: Model
) -> bool:
    """Notes the result in `description`, and returns whether to put the model in use."""
    images = snapshot.held_out[:MAX_HELD_OUT_IMAGES]
    boxes = sum(len(image.boxes) for image in images)
    if boxes < MIN_HELD_OUT_BOXES or len(images) < MIN_HELD_OUT_IMAGES:
        description.note = f"Not validated: only {boxes} boxes in {len(images)} held-out images."
        return True
    found = _detect(model, images, snapshot)
    description.held_out_ap50 = evaluate_coco(
        EvaluatedImage(image.boxes, image.labels, scorable(detections, image))
        for detections, image in zip(found, images, strict=True)
    ).ap50
    description.note = f"Validated on {boxes} boxes in {len(images)} held-out images."
    if incumbent is None:
        return True
    earlier = _detect(incumbent, images, snapshot)
    if shows_harm(list(map(outcomes, found, images)), list(map(outcomes, earlier, images))):
        description.note = f"Not put in use: worse than the last on {boxes} held-out boxes."
        return False
    return True


def _detect(
    model: TrainedModel, images: list[LabelledImage], snapshot: Snapshot
) -> list[Detections]:
    loaded, pictures = LoadedModel(model), snapshot.pictures
    label_of = {class_id: label for label, class_id in enumerate(snapshot.class_ids)}

    def in_image(image: LabelledImage) -> Detections:
        pixels = partial(pictures.pixels, image.key)
        features = partial(pictures.features, snapshot.images[image.key])
        found = loaded.glance(snapshot.project, pixels, features)
        return Detections.of(found.boxes, found.scores, [label_of[id_] for id_ in found.labels])

    with ThreadPoolExecutor(images_at_once()) as pool:
        return list(pool.map(in_image, images))
