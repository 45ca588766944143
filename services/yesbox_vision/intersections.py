"""The area that boxes share, for overlaps that are measured against one box and not the union."""

import numpy as np

from yesbox_vision.boxes import Floats


def shared_areas(first: Floats, second: Floats) -> Floats:
    """(N, M)."""
    top_left = np.maximum(first[:, None, :2], second[None, :, :2])
    sides = np.clip(np.minimum(first[:, None, 2:], second[None, :, 2:]) - top_left, 0, None)
    return np.asarray(sides[..., 0] * sides[..., 1], np.float32)
