"""Renders crops. A page often takes many from one large photo, so decoded photos are kept."""

import math
import os
import threading
from collections import OrderedDict

import numpy as np
from numpy.typing import NDArray

from yesbox.errors import InvalidInput
from yesbox_services.runtime.objects import ObjectStore
from yesbox_vision.images import decode_image, render_jpeg

Region = tuple[float, float, float, float]

MAX_LONG_SIDE = 8192
_MAX_COORDINATE = 1e7
_MIN_SIDE = 1e-3


class Renderer:
    def __init__(self, objects: ObjectStore, cache_bytes: int = 192 << 20) -> None:
        self._objects = objects
        self._cache_bytes = cache_bytes
        self._pictures: OrderedDict[str, NDArray[np.uint8]] = OrderedDict()
        self._cache_lock = threading.Lock()
        # Crops of one photo share a lock, and so one decode. The number of locks also bounds
        # how many photos are in memory outside the cache.
        self._decode_locks = [threading.Lock() for _ in range(min(8, 2 * (os.cpu_count() or 1)))]

    def render(
        self, key: str, size_wh: tuple[int, int], region: Region | None, long_side: int
    ) -> bytes:
        if not 1 <= long_side <= MAX_LONG_SIDE:
            raise InvalidInput(f"long_side must be from 1 to {MAX_LONG_SIDE}, not {long_side}.")
        if region is None:
            with self._decode_lock(key):
                return render_jpeg(self._objects.get(key), None, long_side)
        x1, y1, x2, y2 = region
        sane = all(abs(value) <= _MAX_COORDINATE for value in region)
        if not sane or min(x2 - x1, y2 - y1) < _MIN_SIDE:
            raise InvalidInput(f"The region {region} is not a box with an area.")
        zoom = min(1, long_side / max(x2 - x1, y2 - y1))
        picture = self._picture(key, math.ceil(max(size_wh) * zoom))
        scale_x, scale_y = picture.shape[1] / size_wh[0], picture.shape[0] / size_wh[1]
        scaled = (x1 * scale_x, y1 * scale_y, x2 * scale_x, y2 * scale_y)
        return _render_part(picture, scaled, long_side)

    def _picture(self, key: str, min_long_side: int) -> NDArray[np.uint8]:
        with self._decode_lock(key):
            with self._cache_lock:
                picture = self._pictures.get(key)
            if picture is None or max(picture.shape[:2]) < min_long_side:
                picture = decode_image(self._objects.get(key), min_long_side=min_long_side)
            with self._cache_lock:
                self._pictures[key] = picture
                self._pictures.move_to_end(key)
                held = sum(each.nbytes for each in self._pictures.values())
                while held > self._cache_bytes and len(self._pictures) > 1:
                    held -= self._pictures.popitem(last=False)[1].nbytes
            return picture

    def _decode_lock(self, key: str) -> threading.Lock:
        return self._decode_locks[hash(key) % len(self._decode_locks)]


def _render_part(picture: NDArray[np.uint8], region: Region, long_side: int) -> bytes:
    """Hands the one renderer just the pixels that it needs, as a PPM, which costs one copy."""
    x1, y1, x2, y2 = region
    # The resampling filter reaches two pixels of the result beyond the region.
    margin = 2 * max(1, max(x2 - x1, y2 - y1) / long_side) + 1
    left, right = _span(x1 - margin, x2 + margin, picture.shape[1])
    top, bottom = _span(y1 - margin, y2 + margin, picture.shape[0])
    header = f"P6 {right - left} {bottom - top} 255\n".encode()
    part = header + picture[top:bottom, left:right].tobytes()
    return render_jpeg(part, (x1 - left, y1 - top, x2 - left, y2 - top), long_side)


def _span(low: float, high: float, length: int) -> tuple[int, int]:
    """The pixels from `low` to `high` that exist, or else the nearest one."""
    start = min(max(math.floor(low), 0), length - 1)
    return start, min(max(math.ceil(high), start + 1), length)
