"""The network's shape, as both torch and the ONNX graph need it. It loads no torch."""

from dataclasses import dataclass

import numpy as np

from yesbox_vision.boxes import Floats

# Stored models rest on these. To change one, make it a field whose default is today's value.
PIXEL_MEAN = (123.675, 116.28, 103.53)
PIXEL_DEVIATION = (58.395, 57.12, 57.375)
# Images are padded to a multiple of the coarsest stride, so that every map covers them exactly.
PADDED_TO = 64
ANCHOR_SHAPES = (0.5, 1.0, 2.0)
POOLED_SIDE = 7
SAMPLES_A_BIN = 2
# Equation 1 of the FPN paper: a region of this side is pooled at stride 16.
CANONICAL_SIDE = 224
BOX_WEIGHTS = (10.0, 10.0, 5.0, 5.0)
PROPOSAL_NMS_IOU = 0.7
DETECTION_NMS_IOU = 0.5


@dataclass(frozen=True)
class Architecture:
    # timm's name.
    backbone: str
    # Channels of the feature pyramid. With 0 there is none: as in the paper, one map at stride 16
    # feeds both stages, and the backbone's last layers classify the regions.
    pyramid_width: int = 0
    finest_stride: int = 16

    @property
    def pooled_strides(self) -> list[int]:
        if not self.pyramid_width:
            return [16]
        return [stride for stride in (4, 8, 16, 32) if stride >= self.finest_stride]

    @property
    def anchor_sides(self) -> dict[int, tuple[int, ...]]:
        """For the stride of each map that proposes regions."""
        if not self.pyramid_width:
            return {16: (64, 128, 256, 512)}
        return {stride: (4 * stride, 6 * stride) for stride in (*self.pooled_strides, 64)}

    @property
    def candidates(self) -> int:
        """Anchors of each map that enter suppression."""
        return 1000 if self.pyramid_width else 6000

    @property
    def proposals(self) -> int:
        """Regions that the second stage classifies."""
        return 1000 if self.pyramid_width else 300


@dataclass(frozen=True)
class Sides:
    """Images are scaled until their short side or their long side reaches its limit."""

    short: int
    long: int

    def fit(self, size_wh: tuple[int, int]) -> tuple[int, int]:
        zoom = min(self.short / min(size_wh), self.long / max(size_wh))
        return max(round(size_wh[0] * zoom), 1), max(round(size_wh[1] * zoom), 1)


def cell_anchors(sides: tuple[int, ...]) -> Floats:
    """The anchors around the origin, in torchvision's order."""
    halves = [(s / shape**0.5 / 2, s * shape**0.5 / 2) for shape in ANCHOR_SHAPES for s in sides]
    return np.asarray([(-w, -h, w, h) for w, h in halves], np.float32).round()
