"""Brings HDR video (BT.2100), which phones record by default, into the range of a JPEG.

FFmpeg's own conversion takes seconds to set up, and turns some highlights blue.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

# By their codes in H.273.
PQ, HLG = 16, 18

_WHITE_NITS = 203  # Of paper, as BT.2408 has it.
_KNEE = 0.5  # Light above this share of white is squeezed, to leave room for highlights.
_TABLE_SIDE = 65
_LUMINANCE = (0.2627, 0.6780, 0.0593)
_TO_BT709 = ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187))


def to_standard_range(picture: Image.Image, transfer: int) -> Image.Image:
    """Returns a picture of any other transfer function as it is."""
    return picture.filter(_table(transfer)) if transfer in (PQ, HLG) else picture


@cache
def _table(transfer: int) -> ImageFilter.Color3DLUT:
    steps = np.linspace(0, 1, _TABLE_SIDE)
    signal = np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], axis=-1)
    nits = _pq_nits(signal) if transfer == PQ else _hlg_nits(signal)
    light = np.maximum(nits @ np.transpose(_TO_BT709) / _WHITE_NITS, 0)
    # One factor for the three channels keeps the hue.
    peak = np.maximum(light.max(axis=-1, keepdims=True), _KNEE)
    light *= (1 - (1 - _KNEE) * np.exp((_KNEE - peak) / (1 - _KNEE))) / peak
    return ImageFilter.Color3DLUT(_TABLE_SIDE, (light ** (1 / 2.4)).astype(np.float32))


def _pq_nits(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    root = signal ** (32 / 2523)
    ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
    return np.asarray(10_000 * ratio ** (8192 / 1305))


def _hlg_nits(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    """On the reference display of 1,000 nits."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    return np.asarray(1000 * (scene @ _LUMINANCE)[..., None] ** 0.2 * scene)
