"""The image at every scale, as grids of HOG blocks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from yesbox_vision.boxes import Floats, Integers, Pixels, scale_of
from yesbox_vision.detectors.hog.descriptor import block_grid, halved, resized
from yesbox_vision.detectors.hog.window import BLOCK_LENGTH, CELL, Window

# Room for a window's margin and a little more, so that objects at the border are found.
PADDING = 24
MAX_ZOOM = 4.0
_MIN_SIDE = 16
# The largest levels hold most of the pixels, so they keep to a stride of one cell.
_MAX_FINE_PIXELS = 640 * 480


@dataclass(frozen=True)
class Scan:
    scale_step: float
    stride: int
    # The largest level. It bounds time and memory, at the cost of small objects in large images.
    max_pixels: float = 4e6

    def first_zoom(self, wanted: float, size_wh: tuple[int, int]) -> float:
        return min(wanted, MAX_ZOOM, math.sqrt(self.max_pixels / math.prod(size_wh)))


TESTING = Scan(1.2, 8)
MINING = Scan(1.05, 4)


@dataclass(frozen=True)
class Level:
    zoom: float
    size_wh: tuple[int, int]
    stride: int
    grid: Floats

    def scores(self, window: Window, weights: Floats) -> Floats:
        """(rows, columns): the dot product with every window's descriptor; empty if none fits."""
        (across, down), step = window.blocks_wh, CELL // self.stride
        grid_rows, grid_columns = self.grid.shape[:2]
        rows, columns = grid_rows - (down - 1) * step, grid_columns - (across - 1) * step
        if min(rows, columns) < 1:
            return np.zeros((0, 0), np.float32)
        # In the flattened grid, a block's place in the window is a constant offset.
        blocks = self.grid.reshape(-1, BLOCK_LENGTH)
        total = np.zeros(rows * grid_columns, np.float32)
        count = len(total) - (across - 1) * step
        for x, column_weights in enumerate(weights.reshape(across, down, BLOCK_LENGTH)):
            for y, response in enumerate(column_weights @ blocks.T):
                offset = (y * grid_columns + x) * step
                total[:count] += response[offset : offset + count]
        return total.reshape(rows, grid_columns)[:, :columns]

    def boxes(self, window: Window, rows: Integers, columns: Integers) -> Floats:
        """Of the objects in these windows, in fractions of the image."""
        corners = np.stack([columns, rows], axis=1) * self.stride - PADDING
        return window.objects_at(corners.astype(np.float32)) / scale_of(self.size_wh)


def levels(image: Pixels, first_zoom: float, scan: Scan) -> Iterator[Level]:
    """From the largest down. Zooms are whole powers of the step, the first nearest `first_zoom`."""
    height, width = image.shape[:2]
    power = round(math.log(first_zoom, scan.scale_step))
    while min(width, height) * (zoom := scan.scale_step**power) >= _MIN_SIDE:
        size_wh = round(width * zoom), round(height * zoom)
        while image.shape[0] >= 2 * size_wh[1]:
            image = halved(image)
        padded = cv2.copyMakeBorder(
            resized(image, size_wh), PADDING, PADDING, PADDING, PADDING, cv2.BORDER_REPLICATE
        )
        stride = scan.stride if math.prod(size_wh) <= _MAX_FINE_PIXELS else CELL
        yield Level(zoom, size_wh, stride, block_grid(np.asarray(padded), stride))
        power -= 1
