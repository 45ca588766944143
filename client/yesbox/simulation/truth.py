"""A labelled set as the oracle and the report see it, and its split into loop and test images."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from yesbox.formats import Annotation, Dataset, LabelledImage, Summary
from yesbox.formats.sources import BadFile
from yesbox.simulation.matching import match_boxes


@dataclass(frozen=True)
class TrueImage:
    names: tuple[str, ...]  # Identical files are one image.
    width: int
    height: int
    boxes: tuple[Annotation, ...]
    ignored: tuple[Annotation, ...] = ()  # Crowds and difficult boxes, which count neither way.


@dataclass(frozen=True)
class Truth:
    class_names: tuple[str, ...]
    images: Mapping[str, TrueImage]  # By their ids in the project.

    @classmethod
    def of(cls, dataset: Dataset, image_ids: Mapping[str, str]) -> Self:
        """`image_ids` is by file name, as in an import's summary; other files are left out."""
        images: dict[str, TrueImage] = {}
        for file in dataset.images:
            if image_id := image_ids.get(file.name):
                blank = TrueImage((), file.width, file.height, ())
                images[image_id] = _with_copy(images.get(image_id, blank), file)
        return cls(classes_with_boxes(dataset), images)


def _counts(annotation: Annotation) -> bool:
    return not (annotation.crowd or annotation.difficult)


def _with_copy(image: TrueImage, file: LabelledImage) -> TrueImage:
    """Copies may be labelled differently, and an object boxed in both is still one object."""
    boxes = list(filter(_counts, file.annotations))
    repeated = match_boxes(image.boxes, boxes)
    return replace(
        image,
        names=(*image.names, file.name),
        boxes=(*image.boxes, *(box for index, box in enumerate(boxes) if index not in repeated)),
        ignored=(*image.ignored, *(each for each in file.annotations if not _counts(each))),
    )


def classes_with_boxes(dataset: Dataset) -> tuple[str, ...]:
    boxed = {a.class_name for image in dataset.images for a in image.annotations if _counts(a)}
    return tuple(name for name in dataset.class_names if name in boxed)


def without_labels(dataset: Dataset) -> Dataset:
    """All that the project may see: the files, and the names of the classes to look for."""
    files = tuple(
        LabelledImage(image.name, image.width, image.height, file=image.file)
        for image in dataset.images
    )
    return replace(dataset, class_names=classes_with_boxes(dataset), images=files)


def seeded_fraction(seed: int, key: str) -> float:
    """Uniform from 0 to 1, and the same whenever and in whatever order it is asked for."""
    return int.from_bytes(hashlib.sha256(f"{seed} {key}".encode()).digest()[:6]) / 2**48


def split_dataset(dataset: Dataset, test_share: float, seed: int = 0) -> tuple[Dataset, Dataset]:
    """Returns the images for the loop, and those held out.

    An image's side depends only on its bytes and the seed, so identical files never straddle the
    split, and the share held out is `test_share` on average rather than exactly. Frames go
    by their block of time.
    """

    def is_held_out(image: LabelledImage) -> bool:
        if image.moment:
            return seeded_fraction(seed, f"test {image.moment.block}") < test_share
        try:
            content = hashlib.sha256(image.read()).hexdigest()
        except BadFile:
            return False  # The import then refuses it by name.
        return seeded_fraction(seed, f"test {content}") < test_share

    kept: list[LabelledImage] = []
    held_out: list[LabelledImage] = []
    for image in dataset.images:
        (held_out if test_share and is_held_out(image) else kept).append(image)
    return (
        replace(dataset, images=tuple(kept)),
        replace(dataset, images=tuple(held_out), summary=Summary()),
    )
