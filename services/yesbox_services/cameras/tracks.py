"""Gives a camera's candidates track names that no other camera, replica or restart gives again."""

import uuid
from collections.abc import Sequence

from yesbox.v1.resources_pb2 import Candidate
from yesbox_services.learning.wire import corners
from yesbox_vision.boxes import Detections, box_iou
from yesbox_vision.tracking import Tracker

# After a longer time unseen, an object near another's place may be any.
MAX_GAP_SECONDS = 1.5
# But one with the very box and look of the last frame's has stood still, as a sign or a parked car
# does. With many cameras on few cores every frame follows a gap, and it would be asked about anew.
_STANDING_SECONDS = 60.0
_STANDING_IOU = 0.9
_STANDING_BITS = 6
_LOOK_MASK = 2**64 - 1


class Tracks:
    def __init__(self) -> None:
        self._tracker = Tracker()
        # By the tracker's numbers.
        self._names: dict[int, str] = {}
        self._prefix = ""
        self._last: Sequence[Candidate] = ()
        self._size_wh: tuple[int, int] | None = None
        self._seen_at = 0.0
        # Stands still while the scene does, so that nothing is expected to have moved on.
        self._clock = 0.0

    def saw_no_movement(self, seconds: float) -> None:
        if seconds - self._seen_at <= MAX_GAP_SECONDS:
            self._seen_at = seconds

    def link(self, candidates: Sequence[Candidate], seconds: float, size: tuple[int, int]) -> None:
        """Sets the `track` of the next frame's candidates."""
        gap, comparable = seconds - self._seen_at, size == self._size_wh
        follows_gap = not (comparable and 0 <= gap <= MAX_GAP_SECONDS)
        if follows_gap:
            self._tracker, self._prefix, self._names = Tracker(), uuid.uuid4().hex[:12], {}
        else:
            self._clock += gap
        found = Detections.of(
            corners(each.box for each in candidates),
            [each.score for each in candidates],
            [each.class_id for each in candidates],
        )
        numbers = self._tracker.update(found, self._clock)
        if follows_gap and comparable and 0 <= gap <= _STANDING_SECONDS:
            standing = _standing_still(self._last, candidates)
            self._names = {numbers[index]: track for index, track in standing.items()}
        for each, number in zip(candidates, numbers, strict=True):
            each.track = self._names.get(number, f"{self._prefix}-{number}")
        self._last, self._size_wh, self._seen_at = candidates, size, seconds


def _standing_still(before: Sequence[Candidate], now: Sequence[Candidate]) -> dict[int, str]:
    """The earlier track of each candidate that has not changed, by its index."""
    overlaps = box_iou(corners(each.box for each in before), corners(each.box for each in now))
    same_place = overlaps >= _STANDING_IOU
    return {
        int(column): before[row].track
        for row, column in zip(*same_place.nonzero(), strict=True)
        if same_place[row].sum() == same_place[:, column].sum() == 1
        and _look_alike(before[row], now[column])
    }


def _look_alike(first: Candidate, second: Candidate) -> bool:
    differing = ((first.look ^ second.look) & _LOOK_MASK).bit_count()
    known = bool(first.look and second.look)
    return known and first.class_id == second.class_id and differing <= _STANDING_BITS
