"""Links the boxes of successive frames into tracks, and ends a track at the first doubt.

A verdict spreads along a track, so a wrong link costs more than a missing one. Trackers made for
counting choose the other way: they bridge long gaps and settle every crossing.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from yesbox_vision.boxes import Detections, Floats, as_boxes, box_iou, box_sides

# Boxes are compared after growing by this share a side, so that a quick object still overlaps.
BUFFER = 0.3
MIN_IOU = 0.3
# A link must beat every rival for either of its ends by this much IoU.
MIN_LEAD = 0.05
# Of a box's area from one frame to the next.
MAX_GROWTH = 2.0
MAX_MISSED_FRAMES = 1
VELOCITY_SMOOTHING = 0.6


@dataclass
class _Track:
    number: int
    label: int
    box: Floats
    seconds: float
    velocity: Floats | None = None
    missed: int = 0

    def expected_at(self, seconds: float) -> Floats:
        if self.velocity is None:
            return self.box
        return self.box + np.tile(self.velocity, 2) * (seconds - self.seconds)

    def move_to(self, box: Floats, seconds: float) -> None:
        step = (box - self.box).reshape(2, 2).mean(axis=0) / max(seconds - self.seconds, 1e-3)
        earlier = step if self.velocity is None else self.velocity
        self.velocity = VELOCITY_SMOOTHING * step + (1 - VELOCITY_SMOOTHING) * earlier
        self.box, self.seconds, self.missed = box, seconds, 0


class Tracker:
    """For one video or camera."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._numbers = itertools.count(1)

    def update(self, found: Detections, seconds: float) -> list[int]:
        """Takes the next frame's boxes, and returns the number of each one's track."""
        fits = self._fits(found, seconds)
        numbers, going_on = [], []
        for index, (box, label) in enumerate(zip(found.boxes, found.labels.tolist(), strict=True)):
            if (row := _clear_match(fits, index)) is None:
                track = _Track(next(self._numbers), label, box, seconds)
            else:
                track = self._tracks[row]
                track.move_to(box, seconds)
            numbers.append(track.number)
            going_on.append(track)
        # A track that nothing fits may be hidden for a moment. One that was contested is over.
        for track, row_fits in zip(self._tracks, fits, strict=True):
            if not row_fits.any() and track.missed < MAX_MISSED_FRAMES:
                track.missed += 1
                going_on.append(track)
        self._tracks = going_on
        return numbers

    def _fits(self, found: Detections, seconds: float) -> Floats:
        """(tracks, boxes) IoUs, with 0 for the pairs that cannot be one object."""
        expected = as_boxes([track.expected_at(seconds) for track in self._tracks])
        overlaps = box_iou(_buffered(expected), _buffered(found.boxes))
        growth = box_sides(found.boxes).prod(axis=1) / box_sides(expected).prod(axis=1)[:, None]
        labels = np.array([track.label for track in self._tracks])[:, None]
        possible = (labels == found.labels) & (np.maximum(growth, 1 / growth) <= MAX_GROWTH)
        return np.asarray(overlaps * (possible & (overlaps >= MIN_IOU)), np.float32)


def _buffered(boxes: Floats) -> Floats:
    margin = BUFFER * box_sides(boxes)
    return boxes + np.hstack([-margin, margin])


def _clear_match(fits: Floats, column: int) -> int | None:
    if not fits[:, column].any():
        return None
    row = int(fits[:, column].argmax())
    rivals = np.concatenate([np.delete(fits[row], column), np.delete(fits[:, column], row)])
    return row if fits[row, column] >= rivals.max(initial=0) + MIN_LEAD else None
