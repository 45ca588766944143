"""Boxes between messages and arrays."""

from collections.abc import Iterable, Sequence

from yesbox.v1.resources_pb2 import Box, Image, Label, ScoredBox
from yesbox_vision.boxes import Detections, Floats, as_boxes, scale_of


def corners(boxes: Iterable[Box]) -> Floats:
    return as_boxes([(box.x1, box.y1, box.x2, box.y2) for box in boxes])


def as_detections(items: Sequence[Label] | Sequence[ScoredBox]) -> Detections:
    """Labels are class ids."""
    return Detections.of(
        corners(item.box for item in items),
        [getattr(item, "score", 1) for item in items],
        [item.class_id for item in items],
    )


def in_fractions(found: Detections, image: Image) -> Detections:
    boxes = found.boxes / scale_of((image.width, image.height))
    return Detections(boxes, found.scores, found.labels)


def as_message(box: Floats) -> Box:
    return Box(**dict(zip(("x1", "y1", "x2", "y2"), box.tolist(), strict=True)))
