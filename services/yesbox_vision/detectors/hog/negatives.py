"""Negatives from places that are known to be free of a class: at random, then the hard ones."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from yesbox_vision.boxes import (
    Detections,
    Flags,
    Floats,
    as_boxes,
    best_iou,
    box_sides,
    scale_of,
    shared_areas,
)
from yesbox_vision.detectors.hog.descriptor import descriptor_at
from yesbox_vision.detectors.hog.examples import MAX_NEGATIVE_IOU
from yesbox_vision.detectors.hog.pyramid import MAX_ZOOM, Scan
from yesbox_vision.detectors.hog.search import score_maps
from yesbox_vision.detectors.hog.template import Shape, Template
from yesbox_vision.detectors.lessons import LabelledImage

# A window above this lies inside the SVM's margin, or beyond it.
MARGIN_SCORE = -1.0
_MAX_IGNORED_SHARE = 0.25

# The image's key, the level's height, the row and the column.
Place = tuple[str, int, int, int]


@dataclass(frozen=True)
class Background:
    """An image in which every object of the `labels` is boxed, perhaps none."""

    image: LabelledImage
    labels: frozenset[int]
    max_zoom: float = MAX_ZOOM

    def zoom_for(self, shape: Shape) -> float:
        return min(shape.reach.zoom_for(self.image.size_wh), self.max_zoom)

    def is_free(self, boxes: Floats, label: int) -> Flags:
        """Whether each box is clear of the class, and of whatever has no verdict."""
        own = self.image.boxes[self.image.labels == label]
        doubtful = shared_areas(boxes, self.image.ignored).max(axis=1, initial=0)
        clear = doubtful < _MAX_IGNORED_SHARE * box_sides(boxes).prod(axis=1)
        return np.asarray(clear & (best_iou(boxes, own) < MAX_NEGATIVE_IOU))


def random_boxes(
    background: Background, label: int, shape: Shape, count: int, random: np.random.Generator
) -> Detections:
    """Up to `count` free boxes, of any size that is searched."""
    size_wh, object_wh = background.image.size_wh, np.array(shape.window.object_wh)
    filling = float((object_wh / size_wh).max())
    extremes = np.log([filling, max(filling, background.zoom_for(shape))])
    tries = 4 * count
    sides = object_wh / np.exp(random.uniform(extremes[0], extremes[1], (tries, 1)))
    corners = random.random((tries, 2)) * (size_wh - sides)
    boxes = as_boxes(np.hstack([corners, corners + sides])) / scale_of(size_wh)
    boxes = boxes[background.is_free(boxes, label)][:count]
    return Detections.of(boxes, np.zeros(len(boxes)), np.full(len(boxes), label))


def hard_negatives(
    background: Background, templates: Mapping[int, Template], count: int, scan: Scan
) -> dict[int, dict[Place, Floats]]:
    """For each class, the descriptors of the `count` free windows that it likes best."""
    image = background.image
    templates = {label: templates[label] for label in background.labels}
    zooms = {
        label: scan.first_zoom(background.zoom_for(template), image.size_wh)
        for label, template in templates.items()
    }
    pixels = image.pixels(math.ceil(min(max(zooms.values()), 1) * max(image.size_wh)))
    reduction = max(image.size_wh) / max(pixels.shape[:2])
    zooms = {label: zoom * reduction for label, zoom in zooms.items()}

    hits: dict[int, list[tuple[float, Place, Floats]]] = {label: [] for label in templates}
    for label, level, scores in score_maps(pixels, templates, zooms, scan):
        window = templates[label].window
        rows, columns = np.nonzero(scores > MARGIN_SCORE)
        if not len(rows):
            continue
        free = background.is_free(level.boxes(window, rows, columns), label)
        rows, columns = rows[free], columns[free]
        for index in np.argsort(-scores[rows, columns])[:count]:
            row, column = int(rows[index]), int(columns[index])
            place = image.key, level.size_wh[1], row, column
            descriptor = descriptor_at(level.grid, window, row, column)
            hits[label].append((float(scores[row, column]), place, descriptor))
    return {
        label: {place: row for _, place, row in sorted(found, key=lambda hit: -hit[0])[:count]}
        for label, found in hits.items()
    }
