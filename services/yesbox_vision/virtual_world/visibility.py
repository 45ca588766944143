"""Finds what can be seen of each object, and leaves out those too hidden or small to box."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from yesbox_vision.boxes import Pixels
from yesbox_vision.virtual_world.sprite import Sprite

MIN_VISIBLE_SHARE = 0.65
# Of the picture's height, so that a scene holds the same objects at every size.
MIN_SIDE_SHARE = 0.025


@dataclass(frozen=True)
class Thing:
    sprite: Sprite
    # None for scenery, which hides objects but gets no box.
    label: int | None


@dataclass(frozen=True)
class VisibleThing(Thing):
    box: tuple[int, int, int, int]
    # Fills the box, with ones where the thing can be seen.
    mask: Pixels


def keep_visible(things: Sequence[Thing], size_wh: tuple[int, int]) -> list[VisibleThing]:
    """The things to paint, nearest first, each with the box of its visible pixels.

    Going from near to far settles it in one pass: a dropped object hides nothing behind it.
    """
    width, height = size_wh
    covered = np.zeros((height, width), np.uint8)
    kept = []
    for thing in sorted(things, key=lambda thing: thing.sprite.distance):
        if not thing.sprite.polygons:
            continue
        left, top, right, bottom = thing.sprite.bounds()
        x1, y1, x2, y2 = max(left, 0), max(top, 0), min(right, width), min(bottom, height)
        if x1 >= x2 or y1 >= y2:
            continue
        silhouette = thing.sprite.silhouette()
        framed = silhouette[y1 - top : y2 - top, x1 - left : x2 - left]
        visible = cv2.subtract(framed, covered[y1:y2, x1:x2])
        x, y, across, down = cv2.boundingRect(visible)
        if thing.label is not None and (
            cv2.countNonZero(visible) < MIN_VISIBLE_SHARE * cv2.countNonZero(silhouette)
            or min(across, down) < MIN_SIDE_SHARE * height
        ):
            continue
        covered[y1:y2, x1:x2] |= framed
        box = x1 + x, y1 + y, x1 + x + across, y1 + y + down
        mask = np.asarray(visible[y : y + down, x : x + across], np.uint8)
        kept.append(VisibleThing(thing.sprite, thing.label, box, mask))
    return kept
