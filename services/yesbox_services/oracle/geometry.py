"""Boxes between messages and rows."""

import math
from operator import attrgetter
from typing import Any

from yesbox.errors import InvalidInput
from yesbox.types import Box
from yesbox.v1 import resources_pb2

_corners = attrgetter(*Box._fields)


def box_of(holder: Any) -> Box:
    """From a row or a message that has the four corners."""
    return Box._make(_corners(holder))


def box_message(holder: Any) -> resources_pb2.Box:
    return resources_pb2.Box(x1=holder.x1, y1=holder.y1, x2=holder.x2, y2=holder.y2)


def checked_box(message: resources_pb2.Box, image: Any) -> Box:
    """A user's box, clipped to an image that has `width` and `height`."""
    given = box_of(message)
    box = Box(
        max(given.x1, 0), max(given.y1, 0), min(given.x2, image.width), min(given.y2, image.height)
    )
    if not all(map(math.isfinite, given)) or box.area <= 0:
        raise InvalidInput(
            f"The box {tuple(given)} covers nothing of its {image.width}×{image.height} image. "
            "Give pixels as x1, y1, x2, y2, with x1 < x2 and y1 < y2."
        )
    return box
