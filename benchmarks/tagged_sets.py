"""A labelled set as `tags.py` needs it: split by photo, with boxes hidden and features cached."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from yesbox import formats
from yesbox.simulation.truth import classes_with_boxes, seeded_fraction
from yesbox_vision.boxes import Detections, as_boxes, scale_of
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.extractor import Features, extractor_for
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec
from yesbox_vision.images import decode_image

TEST_SHARE = 0.3


def photo_of(image: LabelledImage) -> str:
    """Roboflow's copies of one photo share the name before `.rf.`."""
    return Path(image.key).name.partition(".rf.")[0]


def shuffled_photos(images: Sequence[LabelledImage], seed: int) -> list[str]:
    return sorted(set(map(photo_of, images)), key=lambda photo: seeded_fraction(seed, photo))


def split_by_photo(
    images: Sequence[LabelledImage], share: float, seed: int
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """That share of the photos, and the others."""
    photos = shuffled_photos(images, seed)
    chosen = set(photos[: round(share * len(photos))])
    return (
        [image for image in images if photo_of(image) in chosen],
        [image for image in images if photo_of(image) not in chosen],
    )


@dataclass(frozen=True)
class TaggedSet:
    name: str
    class_count: int
    # With their true boxes.
    images: Sequence[LabelledImage]
    cache: Path

    def split(
        self, boxed_share: float, seed: int
    ) -> tuple[list[LabelledImage], list[LabelledImage], list[LabelledImage]]:
        """The images to give with boxes, those to give with tags alone, and the test images."""
        test, pool = split_by_photo(self.images, TEST_SHARE, seed)
        return *split_by_photo(pool, boxed_share, seed), test

    def as_tags(self, image: LabelledImage) -> LabelledImage:
        present = frozenset(image.labels.tolist())
        return replace(
            untouched(image),
            present=present,
            complete_labels=frozenset(range(self.class_count)) - present,
        )

    def features(self, image: LabelledImage, spec: FeatureSpec) -> Features:
        digest = hashlib.sha256(f"{self.name} {image.key} {spec.key}".encode()).hexdigest()
        path = self.cache / f"{digest[:32]}.npy"
        if not path.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            np.save(path, extractor_for(spec).image_features(image.pixels(spec.working_side)))
        return np.load(path)


def untouched(image: LabelledImage) -> LabelledImage:
    boxes, labels, flags = image.boxes[:0], image.labels[:0], image.exact[:0]
    return replace(image, boxes=boxes, labels=labels, exact=flags, tight=flags, complete=False)


def read_set(folder: Path, cache: Path, max_photos: int | None = None) -> TaggedSet:
    dataset = formats.read_dataset(folder)
    names = classes_with_boxes(dataset)
    images = [_with_true_boxes(file, names) for file in dataset.images]
    kept = set(shuffled_photos(images, seed=-1)[:max_photos])
    return TaggedSet(folder.name, len(names), [i for i in images if photo_of(i) in kept], cache)


def _with_true_boxes(file: formats.LabelledImage, names: Sequence[str]) -> LabelledImage:
    size_wh, count = (file.width, file.height), len(file.annotations)
    return LabelledImage(
        key=file.name,
        size_wh=size_wh,
        pixels=lambda side: decode_image(file.read(), min_long_side=side),
        boxes=as_boxes([each.box for each in file.annotations]) / scale_of(size_wh),
        labels=np.array([names.index(each.class_name) for each in file.annotations], np.int64),
        exact=np.ones(count, bool),
        tight=np.zeros(count, bool),
        rejected=Detections.of(),
        ignored=as_boxes([]),
        complete=True,
    )
