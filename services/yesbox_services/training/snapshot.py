"""What a project holds at one place in its verdict log, split for training and checking."""

import functools
from collections import Counter
from dataclasses import dataclass

import numpy as np

from yesbox.errors import NotReady
from yesbox.v1 import resources_pb2 as resources
from yesbox_services.learning import wire
from yesbox_services.learning.pictures import Pictures
from yesbox_services.runtime.peers import get_images, get_project, label_pages
from yesbox_services.runtime.service import Context
from yesbox_vision.boxes import Detections
from yesbox_vision.detectors.lessons import LabelledImage

HOLD_OUT_ONE_IN = 10
NO_BOXES = (
    "There are no boxes to train on. Accept or draw some with `yesbox label`, or import some."
)
_BY_HAND = (resources.ORIGIN_DRAWN, resources.ORIGIN_CORRECTED)


@dataclass(frozen=True)
class Snapshot:
    project: resources.Project
    log_position: int
    images: dict[str, resources.Image]
    training: list[LabelledImage]
    held_out: list[LabelledImage]

    @property
    def class_ids(self) -> list[int]:
        return [object_class.id for object_class in self.project.classes]


def take_snapshot(context: Context, project_id: str) -> Snapshot:
    pages = list(label_pages(context.stubs, project_id))
    # After the labels, so that it has every class that they use.
    project = get_project(context.stubs, project_id)
    said = [labels for page in pages for labels in page.images]
    images = get_images(context.stubs, project_id, [labels.image_id for labels in said])
    label_of = {object_class.id: label for label, object_class in enumerate(project.classes)}
    pictures = Pictures(context, project_id)
    held_ids = held_out_ids(said, images)
    lessons = [_lesson(labels, images[labels.image_id], label_of, pictures) for labels in said]
    training = [lesson for lesson in lessons if lesson.key not in held_ids]
    if not any(len(lesson.boxes) for lesson in training):
        if any(labels.labels for labels in said):
            raise NotReady("Every box is a crowd or marked difficult. Add some plain ones.")
        raise NotReady(NO_BOXES)
    held_out = [lesson for lesson in lessons if lesson.key in held_ids]
    return Snapshot(project, pages[0].log_position, images, training, held_out)


def held_out_ids(said: list[resources.ImageLabels], images: dict[str, resources.Image]) -> set[str]:
    """An import's validation and test images, and a tenth of the rest, by their hash."""
    held = set()
    for labels in said:
        split = images[labels.image_id].split
        by_hash = not split and int(labels.image_id[:8], 16) % HOLD_OUT_ONE_IN == 0
        # A box made by hand is too dear to hold out.
        by_hand = any(label.origin in _BY_HAND for label in labels.labels)
        if split in ("val", "test") or (by_hash and not by_hand):
            held.add(labels.image_id)
    taught = Counter(
        label.class_id for labels in said if labels.image_id not in held for label in labels.labels
    )
    # A class that is only in held-out images would never be learnt.
    return held - {
        labels.image_id
        for labels in said
        if any(not taught[label.class_id] for label in labels.labels)
        and not (taught and images[labels.image_id].split)
    }


def _lesson(
    labels: resources.ImageLabels,
    image: resources.Image,
    label_of: dict[int, int],
    pictures: Pictures,
) -> LabelledImage:
    def convert(items: list[resources.Label] | list[resources.ScoredBox]) -> Detections:
        found = wire.in_fractions(wire.as_detections(items), image)
        return Detections.of(found.boxes, found.scores, [label_of[id_] for id_ in found.labels])

    clear = [label for label in labels.labels if not label.crowd and not label.difficult]
    unclear = [label for label in labels.labels if label.crowd or label.difficult]
    accepted = convert(clear)
    ignored = Detections.join([convert(unclear), convert([*labels.undecided, *labels.likely])])
    return LabelledImage(
        key=image.id,
        size_wh=(image.width, image.height),
        pixels=functools.partial(pictures.pixels, image.id),
        boxes=accepted.boxes,
        labels=accepted.labels,
        exact=np.array([b.origin in (*_BY_HAND, resources.ORIGIN_IMPORTED) for b in clear], bool),
        tight=np.array([b.source == resources.SOURCE_PRETRAINED for b in clear], bool),
        rejected=convert(list(labels.rejected)),
        ignored=ignored.boxes,
        complete=labels.state == resources.IMAGE_STATE_COMPLETE,
    )
