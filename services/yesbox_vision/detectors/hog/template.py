"""What is learnt of one class: a window, the SVM's weights, and how small its objects get."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from yesbox_vision.boxes import Floats
from yesbox_vision.detectors.hog.descriptor import OPENCV_SETTINGS
from yesbox_vision.detectors.hog.window import Window

# A few boxes may be stray clicks, and must not make every search dear.
_SMALLEST_PERCENTILE = 3
# Objects a little smaller than any seen are looked for too, so that the loop can find them.
_SLACK = 1.25
# Where no enlarging is needed, searching further down costs little.
_CHEAP_SLACK = 2.0


@dataclass(frozen=True)
class Reach:
    """The zoom that the smallest objects need."""

    zoom: float
    # The long side of the image after that zoom. It carries over to smaller copies of a photo.
    long_side: float = 0.0

    @classmethod
    def of(cls, zooms: Floats, long_sides: Floats) -> Self:
        """From the zoom that each box needs, and the long side of its image."""
        share = 100 - _SMALLEST_PERCENTILE
        zoom = float(np.percentile(zooms, share))
        slack = max(_SLACK, min(_CHEAP_SLACK, 1 / zoom))
        return cls(zoom * slack, float(np.percentile(zooms * long_sides, share)))

    def zoom_for(self, size_wh: tuple[int, int]) -> float:
        return max(self.zoom, self.long_side / max(size_wh))


@dataclass(frozen=True, eq=False)
class Shape:
    window: Window
    reach: Reach


@dataclass(frozen=True, eq=False)
class Template(Shape):
    weights: Floats
    bias: float

    def to_json(self) -> dict[str, Any]:
        """A node that `cv2.HOGDescriptor.load` reads. It passes over the last three keys."""
        return {
            "winSize": self.window.size_wh,
            **OPENCV_SETTINGS,
            # Through text, for the shortest digits that give the same float32.
            "SVMDetector": [float(str(value)) for value in (*self.weights, np.float32(self.bias))],
            "object_size": self.window.object_wh,
            "zoom": self.reach.zoom,
            "zoomed_long_side": self.reach.long_side,
        }

    @classmethod
    def from_json(cls, node: dict[str, Any]) -> Self:
        """Raises ValueError, KeyError or TypeError for a damaged one."""
        (width, height), (across, down) = node["winSize"], node["object_size"]
        window = Window((int(width), int(height)), (float(across), float(down)))
        reach = Reach(float(node["zoom"]), float(node["zoomed_long_side"]))
        numbers = np.asarray(node["SVMDetector"], np.float32)
        sizes = (*window.blocks_wh, *window.object_wh, reach.zoom, reach.long_side + 1)
        if numbers.shape != (window.descriptor_length + 1,) or not np.isfinite(numbers).all():
            raise ValueError("the weights do not fit the window")
        if not all(0 < size < math.inf for size in sizes):
            raise ValueError("a size is not positive")
        return cls(window, reach, numbers[:-1], float(numbers[-1]))
