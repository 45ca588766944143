"""§3.3: which images teach by their boxes, and which by their tags."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from yesbox_vision.detectors.lessons import LabelledImage


def split_pools(
    images: Sequence[LabelledImage],
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """The boxed images and the tagged ones. A tagged one may have boxes of its other classes."""
    boxed = [image for image in images if image.is_judged and not _is_tagged(image)]
    return boxed, list(filter(_is_tagged, images))


def spread_over_classes(
    images: Sequence[LabelledImage], limit: int, rng: np.random.Generator
) -> list[LabelledImage]:
    """Up to `limit` images, taken from each class in turn. Those with none count as one class."""
    taken: Counter[int] = Counter()
    ranks = {}
    for index in rng.permutation(len(images)):
        labels = images[index].present | set(images[index].labels.tolist()) or {-1}
        ranks[int(index)] = min(taken[label] for label in labels)
        taken.update(labels)
    return [images[index] for index in sorted(ranks, key=ranks.__getitem__)[:limit]]


def _is_tagged(image: LabelledImage) -> bool:
    return not image.complete and bool(image.unboxed or (image.absent and not len(image.boxes)))
