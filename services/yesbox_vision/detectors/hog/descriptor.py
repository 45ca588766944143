"""HOG as in Dalal and Triggs: 8×8 cells, 2×2 blocks, 9 unsigned bins, L2-Hys."""

import cv2
import numpy as np

from yesbox_vision.boxes import Floats, Pixels
from yesbox_vision.detectors.hog.window import BINS, BLOCK, BLOCK_LENGTH, CELL, Window

# Under the names that OpenCV reads from a file.
OPENCV_SETTINGS = {
    "blockSize": [BLOCK, BLOCK],
    "blockStride": [CELL, CELL],
    "cellSize": [CELL, CELL],
    "nbins": BINS,
    "derivAperture": 1,
    "winSigma": 4.0,
    "histogramNormType": 0,
    "L2HysThreshold": 0.2,
    "gammaCorrection": 1,
    "nlevels": 64,
    "signedGradient": 0,
}
# Its window is one block, so that windows of every shape and class can share one pass.
_ONE_BLOCK = cv2.HOGDescriptor(
    (BLOCK, BLOCK), (BLOCK, BLOCK), (CELL, CELL), (CELL, CELL), BINS, _gammaCorrection=True
)


def block_grid(image: Pixels, stride: int = CELL) -> Floats:
    """(rows, columns, 36): the normalised block at every `stride` pixels."""
    rows, columns = ((side - BLOCK) // stride + 1 for side in image.shape[:2])
    blocks = _ONE_BLOCK.compute(image, (stride, stride))
    return np.asarray(blocks, np.float32).reshape(rows, columns, BLOCK_LENGTH)


def descriptor_at(grid: Floats, window: Window, row: int, column: int) -> Floats:
    """Of one window in a grid of stride 8, column by column as OpenCV orders it."""
    across, down = window.blocks_wh
    return grid[row : row + down, column : column + across].transpose(1, 0, 2).flatten()


def resized(image: Pixels, size_wh: tuple[int, int]) -> Pixels:
    """Shrinks with anti-aliasing, without which fine patterns turn into false edges."""
    method = cv2.INTER_AREA if size_wh[1] < image.shape[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size_wh, interpolation=method), np.uint8)


def halved(image: Pixels) -> Pixels:
    """Far quicker than shrinking by any other factor."""
    return resized(image, (max(image.shape[1] // 2, 1), max(image.shape[0] // 2, 1)))


def cut_window(image: Pixels, window: Window, box: Floats) -> Pixels:
    """The canonical window around a box, and one more cell all round to give its edge gradients.

    The image's border is repeated where the window leaves it.
    """
    size_wh = window.size_wh[0] + 2 * CELL, window.size_wh[1] + 2 * CELL
    zoom = float(window.zooms(box[None])[0])
    centre = (box[:2] + box[2:]) / 2
    width, height = (max(round(side / zoom), 1) for side in size_wh)
    # OpenCV puts a pixel's centre at a whole number. Whole corners spare an interpolation.
    left, top = round(float(centre[0]) - width / 2), round(float(centre[1]) - height / 2)
    middle = left + (width - 1) / 2, top + (height - 1) / 2
    return resized(np.asarray(cv2.getRectSubPix(image, (width, height), middle), np.uint8), size_wh)


def describe(cutout: Pixels, window: Window) -> Floats:
    """The descriptor of what `cut_window` returns."""
    return descriptor_at(block_grid(np.ascontiguousarray(cutout)), window, 1, 1)
