"""The canonical window: the fixed frame into which every object of a class is scaled."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from yesbox_vision.boxes import Floats, as_boxes, box_sides

CELL = 8
BLOCK = 2 * CELL
BINS = 9
BLOCK_LENGTH = 4 * BINS

PEDESTRIAN_ASPECT = 0.41
# Every class gets the area of a pedestrian 96 pixels tall, and so about as many weights.
_OBJECT_AREA = PEDESTRIAN_ASPECT * 96**2
# The outline shows only against some background.
_MARGIN = 14
_MAX_ELONGATION = 8


@dataclass(frozen=True)
class Window:
    size_wh: tuple[int, int]
    # The object lies in the middle.
    object_wh: tuple[float, float]

    @classmethod
    def for_aspect(cls, aspect: float) -> Self:
        """For objects of this width over height. A pedestrian's window is 64×128."""
        aspect = min(max(aspect, 1 / _MAX_ELONGATION), _MAX_ELONGATION)
        sides = math.sqrt(_OBJECT_AREA * aspect), math.sqrt(_OBJECT_AREA / aspect)
        width, height = (CELL * round((side + 2 * _MARGIN) / CELL) for side in sides)
        return cls((width, height), (round(sides[0], 2), round(sides[1], 2)))

    @property
    def blocks_wh(self) -> tuple[int, int]:
        return self.size_wh[0] // CELL - 1, self.size_wh[1] // CELL - 1

    @property
    def descriptor_length(self) -> int:
        return math.prod(self.blocks_wh) * BLOCK_LENGTH

    def zooms(self, boxes: Floats) -> Floats:
        """(N,) the enlargement that makes each box's object fit.

        A tall object is fitted by its height alone, since a walker's width changes with every
        step; a wide one by its width; and a square one by both.
        """
        width_share = np.clip(0.5 + math.log2(self.object_wh[0] / self.object_wh[1]) / 2, 0, 1)
        ratios = self.object_wh / np.maximum(box_sides(boxes), 1e-3)
        return np.asarray(ratios[:, 0] ** width_share * ratios[:, 1] ** (1 - width_share), "f4")

    def objects_at(self, corners_xy: Floats) -> Floats:
        """The object's box in windows that have these (N, 2) top left corners."""
        start = corners_xy + np.subtract(self.size_wh, self.object_wh) / 2
        return as_boxes(np.hstack([start, start + self.object_wh]))
