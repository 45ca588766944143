"""Reads labelled sets as the training, empty and test images of a pedestrian study."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from yesbox.errors import InvalidInput
from yesbox.formats import Dataset, LabelledImage, SourceFile, find_images, read_dataset
from yesbox.formats.builder import class_key
from yesbox.formats.headers import read_header
from yesbox.formats.matching import LABEL_FOLDERS
from yesbox.formats.sources import BadFile
from yesbox.simulation.truth import classes_with_boxes, split_dataset

USUAL_NAMES = ("person", "pedestrian")


@dataclass
class PedestrianSets:
    """The images keep only the boxes of pedestrians."""

    training: list[LabelledImage] = field(default_factory=list)
    empty: list[LabelledImage] = field(default_factory=list)
    tests: dict[str, list[LabelledImage]] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)


def read_pedestrian_sets(
    train: Path,
    tests: Sequence[Path],
    negatives: Path | None,
    *,
    class_names: Collection[str] = (),
    test_share: float,
    seed: int,
) -> PedestrianSets:
    """With no `tests`, the test set is the one that `train` sets aside, or else a share of it."""
    sets = PedestrianSets()
    dataset = _read(train, class_names, sets)
    kept, held_out = _own_split(dataset.images)
    if not (tests or held_out):
        parts = split_dataset(dataset, test_share, seed)
        kept, held_out = (list(part.images) for part in parts)
    if not tests:
        sets.tests[f"{train.resolve().name}, held out"] = held_out
    for path in tests:
        images = _read(path, class_names, sets).images
        shares_name = sum(other.resolve().name == path.resolve().name for other in tests) > 1
        name = str(path) if shares_name else path.resolve().name
        sets.tests[name] = _own_split(images)[1] or list(images)
    # Where a pedestrian may have no box, a detection cannot be called false.
    sets.tests = {name: [i for i in images if i.complete] for name, images in sets.tests.items()}

    if negatives:
        sets.empty = _unlabelled(find_images(negatives).images, sets)
    else:
        sets.empty = [image for image in kept if image.complete and not image.annotations]
        sets.empty += _unlabelled(_inria_negatives(train, kept), sets)
    tested = {_digest(image) for images in sets.tests.values() for image in images}
    sets.training = [i for i in kept if i.annotations and _digest(i) not in tested]
    sets.empty = [image for image in sets.empty if _digest(image) not in tested]
    if not sets.training:
        raise InvalidInput(
            f"Every pedestrian of {train} is in a test set. Test on other images, or on fewer."
        )
    return sets


def _read(path: Path, class_names: Collection[str], sets: PedestrianSets) -> Dataset:
    dataset = read_dataset(path)
    sets.refused |= dataset.summary.refused
    boxed = classes_with_boxes(dataset)
    wanted = set(map(class_key, class_names or (boxed if len(boxed) == 1 else USUAL_NAMES)))
    if wanted.isdisjoint(map(class_key, boxed)):
        raise InvalidInput(
            f"Cannot tell which boxes of {path} are pedestrians. Name their class with --class; "
            f"it has: {', '.join(boxed) or 'no boxes'}."
        )
    images = tuple(
        replace(
            image,
            annotations=tuple(a for a in image.annotations if class_key(a.class_name) in wanted),
        )
        for image in dataset.images
    )
    return replace(dataset, images=images)


def _own_split(images: Sequence[LabelledImage]) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """The images for training and for testing, if the set has boxes in both."""
    splits = {image.split for image in images if image.annotations}
    held = next((split for split in ("test", "val") if split in splits and len(splits) > 1), None)
    return [i for i in images if i.split != held], [i for i in images if i.split == held]


def _inria_negatives(source: Path, images: Sequence[LabelledImage]) -> list[SourceFile]:
    """INRIA keeps its images without people in `neg`, beside the labelled ones in `pos`."""
    folders = {image.file.path.parent for image in images if image.file and image.annotations}
    beside = {folder.with_name("neg") for folder in folders if folder.name == "pos"}
    if not beside:
        return []
    root = source.parent if source.name.lower() in LABEL_FOLDERS else source
    return [file for file in find_images(root).images if file.path.parent in beside]


def _unlabelled(files: Sequence[SourceFile], sets: PedestrianSets) -> list[LabelledImage]:
    images = []
    for file in files:
        try:
            width, height, _ = read_header(file)
        except BadFile as error:
            sets.refused[error.name] = error.cause
        else:
            images.append(LabelledImage(file.name, width, height, complete=True, file=file))
    return images


def _digest(image: LabelledImage) -> bytes:
    return hashlib.sha256(image.read()).digest()
