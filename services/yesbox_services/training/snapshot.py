"""What a project holds at one place in its verdict log, split for training and checking."""

import functools
import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from yesbox import from_wire
from yesbox.errors import NotFound, NotReady
from yesbox.importing import list_images
from yesbox.v1 import resources_pb2 as resources
from yesbox.v1.oracle_pb2 import SampleImagesRequest
from yesbox_services.learning import wire
from yesbox_services.learning.pictures import Pictures
from yesbox_services.runtime.origins import BY_HAND, EXACT, UNSEEN
from yesbox_services.runtime.peers import get_images, get_project, label_pages
from yesbox_services.runtime.service import Context
from yesbox_vision.boxes import Detections
from yesbox_vision.detectors.lessons import LabelledImage

HOLD_OUT_ONE_IN = 10
# Of frames closer together than this, one teaches as much as all.
FRAME_SECONDS = 1.0
NO_BOXES = (
    "There are no boxes to train on. Accept or draw some with `yesbox label`, or import some."
)


@dataclass(frozen=True)
class Snapshot:
    # The one that is trained.
    project: resources.Project
    # Of the project that holds the images: the same, or its source.
    pictures: Pictures
    log_position: int
    images: dict[str, resources.Image]
    training: list[LabelledImage]
    held_out: list[LabelledImage]

    @property
    def class_ids(self) -> list[int]:
        return [object_class.id for object_class in self.project.classes]


def take_snapshot(
    context: Context, project_id: str, log_position: int = 0, *, for_a_round: bool = False
) -> Snapshot:
    image_ids: Sequence[str] = ()
    if for_a_round:
        request = SampleImagesRequest(project_id=project_id)
        image_ids = context.stubs.oracle.SampleImages(request).image_ids
    pages = list(label_pages(context.stubs, project_id, image_ids, log_position=log_position))
    # After the labels, so that it has every class that they use.
    project = get_project(context.stubs, project_id)
    label_of = {object_class.id: label for label, object_class in enumerate(project.classes)}
    label_of |= {merged: label_of[kept] for merged, kept in project.merged_into.items()}
    said = [labels for page in pages for labels in page.images]
    return _snapshot(context, project, project_id, pages[0].log_position, said, label_of)


def take_source_snapshot(context: Context, project: resources.Project) -> Snapshot:
    """The project's synthetic set, with its classes under the project's labels."""
    try:
        pages = list(label_pages(context.stubs, project.source_project_id))
        source = get_project(context.stubs, project.source_project_id)
    except NotFound:
        raise NotReady("The synthetic set has been deleted. Choose another --start.") from None
    by_name = {each.source_label: label for label, each in enumerate(project.classes)}
    label_of = {each.id: by_name[each.name] for each in source.classes if each.name in by_name}
    said = [labels for page in pages for labels in page.images]
    return _snapshot(context, project, source.id, 0, said, label_of)


def list_untouched(context: Context, snapshot: Snapshot) -> list[LabelledImage]:
    """Adds them to the snapshot's images."""
    listed = list_images(context.stubs, snapshot.pictures.project_id)
    fresh = [i for i in listed if i.id not in snapshot.images and i.split not in ("val", "test")]
    snapshot.images.update({image.id: image for image in fresh})
    return [_lesson(resources.ImageLabels(), image, {}, snapshot.pictures) for image in fresh]


def _snapshot(
    context: Context,
    project: resources.Project,
    holder_id: str,
    log_position: int,
    said: list[resources.ImageLabels],
    label_of: Mapping[int, int],
) -> Snapshot:
    images = get_images(context.stubs, holder_id, [labels.image_id for labels in said])
    said = _without_alike_frames([each for each in said if each.image_id in images], images)
    pictures, held_ids = Pictures(context, holder_id), held_out_ids(said, images)
    lessons = [
        _lesson(each, images[each.image_id], label_of, pictures, held_out=each.image_id in held_ids)
        for each in said
    ]
    training = [lesson for lesson in lessons if lesson.key not in held_ids]
    if not any(len(lesson.boxes) or lesson.present for lesson in training):
        if any(labels.labels for labels in said):
            raise NotReady("Every box is a crowd or marked difficult. Add some plain ones.")
        raise NotReady(NO_BOXES)
    held_out = [lesson for lesson in lessons if lesson.key in held_ids and lesson.is_judged]
    return Snapshot(project, pictures, log_position, images, training, held_out)


def _without_alike_frames(
    said: Sequence[resources.ImageLabels], images: Mapping[str, resources.Image]
) -> list[resources.ImageLabels]:
    """Keeps the frame of each second that has the most boxes, and any with one made by hand."""
    best: dict[object, resources.ImageLabels] = {}
    for labels in sorted(said, key=lambda labels: len(labels.labels)):
        moment = images[labels.image_id].moment
        alike = moment.clip and not _has_box_by_hand(labels)
        best[(moment.clip, moment.seconds // FRAME_SECONDS) if alike else labels.image_id] = labels
    return sorted(best.values(), key=lambda labels: labels.image_id)


def _has_box_by_hand(labels: resources.ImageLabels) -> bool:
    return any(label.origin in BY_HAND for label in labels.labels)


def held_out_ids(said: list[resources.ImageLabels], images: dict[str, resources.Image]) -> set[str]:
    """An import's validation and test images, and a tenth of the rest, by their hash."""

    def class_ids(labels: resources.ImageLabels) -> list[int]:
        return [label.class_id for label in labels.labels]

    held = set()
    for labels in said:
        image = images[labels.image_id]
        by_hash = not image.split and int(_split_key(image)[:8], 16) % HOLD_OUT_ONE_IN == 0
        # A box made by hand is too dear to hold out.
        if image.split in ("val", "test") or (by_hash and not _has_box_by_hand(labels)):
            held.add(labels.image_id)
    kept = [labels for labels in said if labels.image_id not in held]
    taught = Counter(id_ for labels in kept for id_ in class_ids(labels))
    tagged = {id_ for labels in kept for id_ in labels.present_class_ids}
    # A class that is only in held-out images would never be learnt.
    return held - {
        labels.image_id
        for labels in said
        if (
            any(not taught[id_] for id_ in class_ids(labels))
            or not tagged.issuperset(labels.present_class_ids)
        )
        and not (taught and images[labels.image_id].split)
    }


def _split_key(image: resources.Image) -> str:
    """Neighbouring frames go to the same side."""
    moment = from_wire.image(image).moment if image.HasField("moment") else None
    return hashlib.sha256(moment.block.encode()).hexdigest() if moment else image.id


def _lesson(
    labels: resources.ImageLabels,
    image: resources.Image,
    label_of: Mapping[int, int],
    pictures: Pictures,
    *,
    held_out: bool = False,
) -> LabelledImage:
    """Classes that `label_of` lacks are background."""

    def convert(items: list[resources.Label] | list[resources.ScoredBox]) -> Detections:
        found = wire.in_fractions(wire.as_detections(items), image)
        found = found[np.isin(found.labels, list(label_of))]
        return Detections.of(found.boxes, found.scores, [label_of[id_] for id_ in found.labels])

    def is_clear(label: resources.Label) -> bool:
        # A box that nobody has seen is a model's opinion, and no truth to judge models by.
        return not (label.crowd or label.difficult or (held_out and label.origin in UNSEEN))

    clear = [label for label in labels.labels if is_clear(label) and label.class_id in label_of]
    unclear = [label for label in labels.labels if not is_clear(label)]
    accepted = convert(clear)
    ignored = Detections.join([convert(unclear), convert([*labels.undecided, *labels.likely])])
    # A class whose boxes are all unclear is neither absent nor unboxed.
    unsure = {label.class_id for label in unclear} - {label.class_id for label in clear}

    def labels_of(class_ids: Sequence[int]) -> frozenset[int]:
        return frozenset(label_of[id_] for id_ in set(class_ids) - unsure if id_ in label_of)

    return LabelledImage(
        key=image.id,
        size_wh=(image.width, image.height),
        pixels=functools.partial(pictures.pixels, image.id),
        boxes=accepted.boxes,
        labels=accepted.labels,
        exact=np.array([b.origin in EXACT for b in clear], bool),
        tight=np.array([b.source == resources.SOURCE_PRETRAINED for b in clear], bool),
        rejected=convert(list(labels.rejected)),
        ignored=ignored.boxes,
        complete=labels.state == resources.IMAGE_STATE_COMPLETE,
        present=labels_of(labels.present_class_ids),
        complete_labels=labels_of(labels.complete_class_ids),
    )
