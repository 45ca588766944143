"""Which of a camera's frames are worth a reviewer's time."""

import random
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from yesbox.v1.resources_pb2 import Candidate
from yesbox_services.cameras.scene import changed_share, has_moved
from yesbox_services.learning.wire import corners
from yesbox_vision.boxes import Integers, Pixels, best_iou

# Below this chance of being accepted, a candidate is no reason to keep a frame.
PLAUSIBLE = 0.1
# Of the budget, for frames with no object that has not been kept already.
EMPTY_SHARE = 0.05
# Frames that can be saved up. With two, the best of a while can be waited for.
_SAVINGS = 2.0
_SAME_PLACE_IOU = 0.8
_NEAR_DUPLICATE_SHARE = 0.002
# Of the 63 bits of a look. Unrelated crops differ in half.
_UNLIKE_BITS = 24
# A crowd is not to win by its numbers alone.
_COUNTED_CANDIDATES = 3
_REMEMBERED_KEPT = 8
_REMEMBERED_WORTHS = 50


@dataclass(frozen=True)
class Sighting:
    thumbnail: Pixels
    # With their tracks.
    candidates: Sequence[Candidate]
    seconds: float
    has_model: bool


class _Allowance:
    """A token bucket."""

    def __init__(self, capacity: float) -> None:
        self._capacity = self.frames = capacity

    def earn(self, frames: float) -> None:
        self.frames = min(self._capacity, self.frames + frames)


def doubt(candidate: Candidate) -> float:
    """1 at even odds, and 0 at certainty."""
    return 4 * candidate.probability * (1 - candidate.probability)


def unlikeness(look: int, judged_looks: Integers) -> float:
    """From 0, for the very look of a judged crop, to 1."""
    if not look or not len(judged_looks):
        return 1.0
    differing = np.bitwise_count((judged_looks ^ np.int64(look)).view(np.uint64))
    return min(1.0, int(differing.min()) / _UNLIKE_BITS)


class Selector:
    """For one camera. `judged_looks` gives the looks of the crops that have had a verdict."""

    def __init__(self, judged_looks: Callable[[], Integers]) -> None:
        self._judged_looks = judged_looks
        self._kept: deque[Sighting] = deque(maxlen=_REMEMBERED_KEPT)
        self._worths: deque[float] = deque(maxlen=_REMEMBERED_WORTHS)
        self._frames, self._empty_frames = _Allowance(_SAVINGS), _Allowance(1)
        self._last_seconds: float | None = None
        self._has_found = False
        self._random = random.Random(0)

    def consider(self, sighting: Sighting, per_minute: float) -> float | None:
        """The frame's standing among recent ones, from 0 to 1, or None if it is not to be kept."""
        if not per_minute:
            return None
        elapsed = 0 if self._last_seconds is None else max(0, sighting.seconds - self._last_seconds)
        self._last_seconds, earned = sighting.seconds, elapsed * per_minute / 60
        self._frames.earn(earned)
        self._empty_frames.earn(earned * EMPTY_SHARE)

        plausible = [each for each in sighting.candidates if each.probability >= PLAUSIBLE]
        self._has_found |= bool(plausible) or sighting.has_model
        if fresh := [each for each in plausible if not self._was_kept_there(each)]:
            standing = self._stand_by_worth(sighting, fresh, earned)
        else:
            standing = self._stand_as_empty(sighting)
        if standing is not None:
            self._frames.frames -= 1
            self._kept.append(sighting)
        return standing

    def _stand_by_worth(
        self, sighting: Sighting, fresh: Sequence[Candidate], earned: float
    ) -> float | None:
        if not all(has_moved(sighting.thumbnail, kept.thumbnail) for kept in self._kept):
            return None  # The detector wavers over a picture that has been kept.
        worth = self._worth(fresh)
        self._worths.append(worth)
        standing = float(np.mean(np.sign(worth - np.array(self._worths))) + 1) / 2
        # The bar falls as savings grow, and is gone when some would be lost by the next frame.
        bar = _SAVINGS - (self._frames.frames + earned)
        return standing if self._frames.frames >= 1 and standing >= bar else None

    def _stand_as_empty(self, sighting: Sighting) -> float | None:
        # Until there is a detector, every frame looks empty, and frames to draw on are needed.
        if self._frames.frames < 1 or (self._has_found and self._empty_frames.frames < 1):
            return None
        shares = (changed_share(sighting.thumbnail, kept.thumbnail) for kept in self._kept)
        if min(shares, default=1) < _NEAR_DUPLICATE_SHARE:
            return None
        self._empty_frames.frames = 0
        # So that a full queue loses them no sooner and no later than the others.
        return self._random.random()

    def _worth(self, fresh: Sequence[Candidate]) -> float:
        kept_tracks = {each.track for kept in self._kept for each in kept.candidates}
        looks = self._judged_looks()
        worths = [
            (each.track not in kept_tracks) + doubt(each) + unlikeness(each.look, looks)
            for each in fresh
        ]
        return sum(sorted(worths)[-_COUNTED_CANDIDATES:])

    def _was_kept_there(self, candidate: Candidate) -> bool:
        """As a parked car has been, whatever became of its track."""
        boxes = corners(
            each.box
            for kept in self._kept
            for each in kept.candidates
            if each.class_id == candidate.class_id and each.probability >= PLAUSIBLE
        )
        return bool(best_iou(corners([candidate.box]), boxes)[0] >= _SAME_PLACE_IOU)
