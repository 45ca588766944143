"""The refiner's training data: crops around tight boxes that have been knocked off them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from yesbox_vision.boxes import Floats, as_boxes, box_sides
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.extractor import Extractor, Features
from yesbox_vision.sessions import images_at_once

# In box sides: the errors that the first and the second look must undo.
JITTERS = (0.14, 0.14, 0.07)
MAX_JITTER_DEVIATIONS = 2.3
MAX_COPIES = 20

Teachers = list[tuple[LabelledImage, Floats]]
# A crop's features, and the true edges in fractions of the crop.
_Crop = tuple[Features, Floats]


class JitteredCrops:
    """Keeps the last set that it made, since the next round has mostly the same boxes."""

    def __init__(self) -> None:
        self._by_box: dict[tuple[str, str, bytes], list[_Crop]] = {}

    def get(
        self,
        teachers: Teachers,
        extractor: Extractor,
        count: int,
        rng: np.random.Generator,
        on_progress: Callable[[float], None],
    ) -> tuple[Features, Floats]:
        """About `count` crops, half of them mirrored, and more where they come free."""
        pairs = count // sum(len(boxes) for _, boxes in teachers) // 2
        copies = min(max(2 * pairs, 2), MAX_COPIES)
        keys = [[(extractor.spec.key, i.key, box.tobytes()) for box in own] for i, own in teachers]
        self._by_box = {k: self._by_box.get(k, [])[: 2 * copies] for own in keys for k in own}
        image_rngs = rng.spawn(len(teachers))

        def top_up(index: int) -> None:
            on_progress(index / len(teachers))
            image, boxes = teachers[index]
            lists = [self._by_box[key] for key in keys[index]]
            owners = np.repeat(range(len(boxes)), [max(copies - len(x), 0) // 2 for x in lists])
            if len(owners):
                made = _cut_pairs(image, boxes[owners], extractor, image_rngs[index])
                for owner, pair in zip(owners, made, strict=True):
                    lists[owner] += pair

        with ThreadPoolExecutor(images_at_once()) as pool:
            list(pool.map(top_up, range(len(teachers))))
        features, edges = zip(*(c for crops in self._by_box.values() for c in crops), strict=True)
        return np.stack(features), np.stack(edges)


def _cut_pairs(
    image: LabelledImage, boxes: Floats, extractor: Extractor, rng: np.random.Generator
) -> list[tuple[_Crop, _Crop]]:
    """A plain and a mirrored crop for each box."""
    pixels = image.pixels(extractor.spec.working_side)
    mirrored = as_boxes(boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0])
    views = []
    for view, true in ((pixels, boxes), (pixels[:, ::-1], mirrored)):
        noise = rng.normal(size=true.shape).clip(-MAX_JITTER_DEVIATIONS, MAX_JITTER_DEVIATIONS)
        noise *= rng.choice(JITTERS, (len(true), 1)) * np.tile(box_sides(true), 2)
        features, windows = extractor.crop_features(view, as_boxes((true + noise).clip(0, 1)))
        # A sliver at the image's edge can be clipped to nothing.
        sides = np.tile(box_sides(windows), 2).clip(min=1e-6)
        edges = ((true - np.tile(windows[:, :2], 2)) / sides).clip(-1, 2)
        views.append(zip(features, edges, strict=True))
    return list(zip(*views, strict=True))
