"""A photo with all its true boxes, and how much of that a detector is told."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from yesbox_vision.boxes import Detections, Flags, Floats, Integers, Pixels, as_boxes, scale_of
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.evaluation.coco import EvaluatedImage
from yesbox_vision.images import decode_image


@dataclass(frozen=True)
class Photo:
    # A digest of the file.
    key: str
    # The same for all files that were made from one photo.
    origin: str
    size_wh: tuple[int, int]
    read: Callable[[], bytes]
    # In pixels.
    boxes: Floats
    labels: Integers
    difficult: Flags
    crowd: Flags

    @property
    def counted(self) -> Flags:
        return ~(self.difficult | self.crowd)

    @property
    def fractions(self) -> Floats:
        return self.boxes / scale_of(self.size_wh)

    def pixels(self, min_long_side: int | None = None) -> Pixels:
        return decode_image(self.read(), min_long_side=min_long_side)

    def untouched(self) -> LabelledImage:
        none, flags = Detections.of(), np.zeros(0, bool)
        return LabelledImage(
            self.key,
            self.size_wh,
            self.pixels,
            none.boxes,
            none.labels,
            exact=flags,
            tight=flags,
            rejected=none,
            ignored=as_boxes([]),
            complete=False,
        )

    def tagged(self, class_count: int) -> LabelledImage:
        """As in VOC's own lists, a class with only difficult objects is not stated."""
        return replace(
            self.untouched(),
            present=frozenset(self.labels[self.counted].tolist()),
            complete_labels=frozenset(range(class_count)) - set(self.labels.tolist()),
        )

    def boxed(self, class_count: int) -> LabelledImage:
        tagged, counted = self.tagged(class_count), self.counted
        return replace(
            tagged,
            boxes=self.fractions[counted],
            labels=self.labels[counted],
            exact=np.ones(counted.sum(), bool),
            tight=np.zeros(counted.sum(), bool),
            ignored=self.fractions[~counted],
            complete=True,
            complete_labels=tagged.complete_labels | tagged.present,
        )

    def beside(self, detections: Detections) -> EvaluatedImage:
        return EvaluatedImage(self.boxes, self.labels, detections, self.crowd, self.difficult)


def split_by_photo(
    photos: Sequence[Photo], share: float, seed: int | str
) -> tuple[list[Photo], list[Photo]]:
    """A random share of the photos, and the rest. A larger share contains every smaller one."""
    origins = sorted(
        {photo.origin for photo in photos},
        key=lambda origin: hashlib.sha256(f"{seed} {origin}".encode()).digest(),
    )
    chosen = set(origins[: max(round(share * len(origins)), share > 0)])
    return (
        [photo for photo in photos if photo.origin in chosen],
        [photo for photo in photos if photo.origin not in chosen],
    )


def without_repeats(photos: Sequence[Photo], of: Sequence[Photo] = ()) -> list[Photo]:
    """Each file once, and none made from the same photo as one of `of`."""
    taken = {photo.origin for photo in of}
    return list({photo.key: photo for photo in photos if photo.origin not in taken}.values())


def fingerprint(photos: Sequence[Photo]) -> str:
    digest = hashlib.sha256()
    for photo in photos:
        digest.update(photo.key.encode())
        for truth in (photo.boxes, photo.labels, photo.counted):
            digest.update(truth.tobytes())
    return digest.hexdigest()[:16]
