"""Hands a VOCdevkit to the study of Meethal et al. Import it after `full_install.require`."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from yesbox.errors import InvalidInput, NotReady
from yesbox.formats import Dataset, LabelledImage, read_dataset
from yesbox.simulation.truth import classes_with_boxes
from yesbox_vision.boxes import as_boxes
from yesbox_vision.detectors import read_options
from yesbox_vision.images import UnreadableImage, inspect_image
from yesbox_vision.model_cache import ModelUnavailable
from yesbox_vision.studies.meethal.photos import Photo
from yesbox_vision.studies.meethal.protocol import run_protocol
from yesbox_vision.studies.meethal.report import Findings
from yesbox_vision.studies.meethal.runs import Study

_TRAINVAL = ("train", "val")


def study_devkit(
    devkit: Path,
    out: Path,
    *,
    detector: str,
    settings: Mapping[str, str],
    percents: Sequence[float],
    seed: int,
    on_progress: Callable[[str, float], None],
    on_refusal: Callable[[Mapping[str, str]], None],
) -> Findings | None:
    """Under torchrun, all processes but one get None."""
    try:
        read_options(detector, settings)
        first, second = read_dataset(devkit / "VOC2007"), None
        if (devkit / "VOC2012").is_dir():
            second = read_dataset(devkit / "VOC2012")
        class_names = classes_with_boxes(first)

        def listed(dataset: Dataset, year: str, name: str, splits: Sequence[str]) -> list[Photo]:
            images = [image for image in dataset.images if image.split in splits]
            photos = photos_of(images, class_names, on_refusal)
            if not any(photo.counted.any() for photo in photos):
                path = devkit / year / "ImageSets" / "Main" / f"{name}.txt"
                raise InvalidInput(f"{path} must list photos that have boxes in Annotations.")
            return photos

        for dataset in filter(None, (first, second)):
            on_refusal(dataset.summary.refused)
        test = listed(first, "VOC2007", "test", ["test"])
        return run_protocol(
            Study(out, class_names, test, detector, settings, seed, on_progress),
            listed(first, "VOC2007", "trainval", _TRAINVAL),
            listed(second, "VOC2012", "trainval", _TRAINVAL) if second else [],
            percents,
        )
    except ModelUnavailable as error:
        raise NotReady(str(error)) from error
    except ValueError as error:
        raise InvalidInput(str(error)) from error
    except OSError as error:
        raise InvalidInput(f"{error.filename or out} cannot be used: {error.strerror}.") from error


def photos_of(
    images: Iterable[LabelledImage],
    class_names: Sequence[str],
    on_refusal: Callable[[Mapping[str, str]], None],
) -> list[Photo]:
    """Those with labels. A damaged file is refused now, rather than hours into training."""
    photos = []
    for image in images:
        if not (image.annotations or image.complete):
            continue
        try:
            inspect_image(data := image.read())
        except UnreadableImage as error:
            on_refusal({image.name: str(error)})
            continue
        known = [each for each in image.annotations if each.class_name in class_names]
        digest = hashlib.sha256(data).hexdigest()
        photos.append(
            Photo(
                key=digest,
                origin=digest,
                size_wh=(image.width, image.height),
                read=image.read,
                boxes=as_boxes([each.box for each in known]),
                labels=np.array([class_names.index(each.class_name) for each in known], np.int64),
                difficult=np.array([each.difficult for each in known], bool),
                crowd=np.array([each.crowd for each in known], bool),
            )
        )
    return photos
