"""Makes one tensor of several images' lists, since a GPU is slow at many small operations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

# Fills up lists of boxes. It overlaps nothing in an image, and has an area to divide by.
NOWHERE = (-10_001, -10_001, -10_000, -10_000)


def padded(lists: Sequence[NDArray[Any]], device: torch.device, fill: ArrayLike = 0) -> Tensor:
    """(lists, rows, ...). There is at least one row, which saves a case for empty lists."""
    first = lists[0]
    whole = np.empty((len(lists), max(1, *map(len, lists)), *first.shape[1:]), first.dtype)
    whole[:] = fill
    for rows, own in zip(whole, lists, strict=True):
        rows[: len(own)] = own
    return torch.from_numpy(whole).to(device, non_blocking=True)


def taken(values: Tensor, indices: Tensor) -> Tensor:
    """Each image's (K,) rows of its own (N, ...) values."""
    return values[torch.arange(len(values), device=values.device)[:, None], indices]
