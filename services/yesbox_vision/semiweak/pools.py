"""§3.3: which images teach by their boxes, and which by their tags."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from operator import itemgetter

from yesbox_vision.detectors.lessons import LabelledImage


def split_pools(
    images: Sequence[LabelledImage],
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """The boxed images and the tagged ones. A tagged one may have boxes of its other classes."""
    boxed = [image for image in images if image.is_judged and not is_tagged(image)]
    return boxed, list(filter(is_tagged, images))


def spread_over_classes(images: Sequence[LabelledImage], limit: int | None) -> list[LabelledImage]:
    """Up to `limit` images, taken from each class in turn. Those with none count as one class.

    One training chooses much the same images as the last, whose features are then at hand.
    """
    taken: Counter[int] = Counter()
    ranked = []
    for image in sorted(images, key=lambda image: hashlib.sha256(image.key.encode()).digest()):
        labels = image.present | set(image.labels.tolist()) or {-1}
        ranked.append((min(taken[label] for label in labels), image))
        taken.update(labels)
    return [image for _, image in sorted(ranked, key=itemgetter(0))[:limit]]


def is_tagged(image: LabelledImage) -> bool:
    return not image.complete and bool(image.unboxed or (image.absent and not len(image.boxes)))
