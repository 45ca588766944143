"""The windows that have been judged: accepted boxes with their mirror images, and rejected ones."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from yesbox_vision.boxes import Detections, Floats, Pixels, as_boxes, best_iou, box_sides, scale_of
from yesbox_vision.detectors.hog.descriptor import cut_window, describe, halved
from yesbox_vision.detectors.hog.template import Shape
from yesbox_vision.detectors.hog.window import Window
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.sessions import images_at_once

# Nearer to an accepted box than this, a window shows too much of the object to be a negative.
MAX_NEGATIVE_IOU = 0.3
_MIN_CUT_ZOOM = 0.25

# Descriptors by label.
Examples = dict[int, list[Floats]]
Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on threads, which OpenCV lets run at once. Work not yet begun ends with the caller."""
    with ThreadPoolExecutor(images_at_once()) as pool:
        try:
            yield from pool.map(work, items)
        finally:
            pool.shutdown(cancel_futures=True)


def plain_lesson(
    key: str,
    size_wh: tuple[int, int],
    pixels: Callable[[int], Pixels],
    boxes: ArrayLike = (),
    labels: ArrayLike | None = None,
    *,
    complete: bool,
) -> LabelledImage:
    """An image with exact boxes, in fractions, and nothing else said. Labels default to 0."""
    exact = as_boxes(boxes)
    return LabelledImage(
        key=key,
        size_wh=size_wh,
        pixels=pixels,
        boxes=exact,
        labels=np.asarray(np.zeros(len(exact)) if labels is None else labels, np.int64),
        exact=np.ones(len(exact), bool),
        tight=np.zeros(len(exact), bool),
        rejected=Detections.of(),
        ignored=as_boxes(()),
        complete=complete,
    )


def accepted(image: LabelledImage) -> Detections:
    return Detections.of(image.boxes, np.ones(len(image.boxes)), image.labels)


def rejected(image: LabelledImage, *, only_where_absent: bool) -> Detections:
    """Leaves out near misses: a no to a second box on an object says nothing against its looks."""
    usable = np.zeros(len(image.rejected), bool)
    for label in set(image.rejected.labels.tolist()):
        absent = label in image.absent or (image.complete and label not in image.labels)
        if absent or not only_where_absent:
            overlap = best_iou(image.rejected.boxes, image.boxes[image.labels == label])
            usable |= (image.rejected.labels == label) & (overlap < MAX_NEGATIVE_IOU)
    return image.rejected[usable]


def gather(
    images: Sequence[LabelledImage],
    boxes_of: Callable[[LabelledImage], Detections],
    shapes: Mapping[int, Shape],
    *,
    limit: int,
    mirror: bool,
    tick: Callable[[float], None],
) -> Examples:
    """Describes up to `limit` boxes of each class, from the first images that have them."""
    taken: Counter[int] = Counter()
    chosen = []
    for image in images:
        found, wanted = boxes_of(image), []
        has_area = box_sides(found.boxes).min(axis=1) > 0
        for index, label in enumerate(found.labels.tolist()):
            if label in shapes and taken[label] < limit and has_area[index]:
                taken[label] += 1
                wanted.append(index)
        if wanted:
            chosen.append((image, found[np.array(wanted)]))
    examples: Examples = {label: [] for label in shapes}
    described = side_by_side(lambda pair: _describe_boxes(*pair, shapes, mirror), chosen)
    for done, rows in enumerate(described):
        tick(done / len(chosen))
        for label, descriptor in rows:
            examples[label].append(descriptor)
    return examples


def _describe_boxes(
    image: LabelledImage, found: Detections, shapes: Mapping[int, Shape], mirror: bool
) -> list[tuple[int, Floats]]:
    windows = [shapes[label].window for label in found.labels.tolist()]
    boxes = found.boxes * scale_of(image.size_wh)
    zoom = max(window.zooms(box[None])[0] for window, box in zip(windows, boxes, strict=True))
    pixels = image.pixels(math.ceil(min(zoom, 1) * max(image.size_wh)))
    octaves, rows = [pixels], []
    for label, window, box in zip(found.labels.tolist(), windows, found.boxes, strict=True):
        cutout = _cut_from_octaves(octaves, window, box)
        views = [cutout, cutout[:, ::-1]] if mirror else [cutout]
        rows += [(label, describe(view, window)) for view in views]
    return rows


def _cut_from_octaves(octaves: list[Pixels], window: Window, fractions: Floats) -> Pixels:
    """Cuts a large box from a halved copy of the image, which it adds to the list if need be."""
    for pixels in octaves:
        box = fractions * scale_of((pixels.shape[1], pixels.shape[0]))
        if window.zooms(box[None])[0] >= _MIN_CUT_ZOOM:
            break
        if pixels is octaves[-1]:
            octaves.append(halved(pixels))
    return cut_window(pixels, window, box)
