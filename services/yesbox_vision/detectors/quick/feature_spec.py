"""How images become features. A model records the spec that it was trained on."""

import math
from dataclasses import dataclass

import numpy as np

from yesbox_vision.boxes import Floats, Integers, box_sides

# Stored models rest on the constants down to TILE_CELLS. To change one, make it a field of the
# spec whose default is today's value.
BACKBONE = "facebook/dinov2-small"
FEATURE_WIDTH = 768
# Pixels a side of one patch.
CELL = 14
IMAGE_BLOCKS = (8, 12)
# A middle block shows edges, and a late one which object they belong to.
CROP_BLOCKS = (6, 10)

CROP_CELLS = 10
# A crop's side, as a multiple of its box's.
CROP_CONTEXT = 1.6

# Attention costs the square of the cells, so larger maps are put together from tiles this wide.
TILE_CELLS = 32
RESOLUTIONS = (32, 48, 64, 96, 128, 192, 256)
# The side, in cells, that the smaller objects of each class should reach.
MIN_OBJECT_CELLS = 1.3
SMALL_OBJECT_PERCENTILE = 30
# With fewer, one stray box could make every image many times dearer.
MIN_CLASS_BOXES = 5
MAX_ENLARGEMENT = 2
# Half the cost, for when enough boxes have been seen to know that hardly any is small.
COARSE_RESOLUTION = 24
COARSE_MIN_BOXES = 200
COARSE_MIN_OBJECT_CELLS = 3


@dataclass(frozen=True)
class FeatureSpec:
    # Along the image's long side.
    cells: int = RESOLUTIONS[0]
    # "int8" or "fp32".
    precision: str = "int8"
    backbone: str = BACKBONE

    @property
    def key(self) -> str:
        return f"{self.backbone} {self.precision} {self.cells} {TILE_CELLS}"

    @property
    def working_side(self) -> int:
        """Larger images are shrunk to this first. It leaves crops of small objects sharp."""
        return 32 * self.cells

    @property
    def max_bytes(self) -> int:
        """Of one image's features."""
        return self.cells**2 * FEATURE_WIDTH


def precision_for(device: str) -> str:
    return "int8" if device == "cpu" else "fp32"


def cells_for(boxes: Floats, labels: Integers, long_sides: Floats) -> int:
    """The lowest resolution at which every class is large enough to be found.

    `boxes` are in pixels, and `long_sides` holds the long side of each one's image.
    """
    shares = np.sqrt(box_sides(boxes).prod(axis=1)) / long_sides
    classes, sizes = np.unique(labels, return_counts=True)
    by_class = [shares, *(shares[labels == label] for label in classes[sizes >= MIN_CLASS_BOXES])]
    tiniest = min(float(np.percentile(each, 5)) for each in by_class)
    if len(boxes) >= COARSE_MIN_BOXES and COARSE_RESOLUTION * tiniest >= COARSE_MIN_OBJECT_CELLS:
        return COARSE_RESOLUTION
    smallest = min(float(np.percentile(each, SMALL_OBJECT_PERCENTILE)) for each in by_class)
    useful = math.ceil(float(np.median(long_sides)) * MAX_ENLARGEMENT / CELL)
    possible = [RESOLUTIONS[0], *(cells for cells in RESOLUTIONS if cells <= useful)]
    return next((c for c in possible if c * smallest >= MIN_OBJECT_CELLS), possible[-1])
