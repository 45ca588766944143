"""§4.1 of Meethal et al.: fewer proposals, by where a classifier sees the image's classes."""

import numpy as np

from yesbox_vision.boxes import Flags, Floats, best_iou

# The paper's ρ.
MIN_IOU = 0.1


def near_any(regions: Floats, areas: Floats) -> Flags:
    """(N,) which regions overlap or contain one of the areas. All of them, if none does."""
    starts_before = (regions[:, None, :2] <= areas[:, :2]).all(axis=2)
    ends_after = (regions[:, None, 2:] >= areas[:, 2:]).all(axis=2)
    near = (best_iou(regions, areas) > MIN_IOU) | np.any(starts_before & ends_after, axis=1)
    return np.asarray(near if near.any() else ~near)
