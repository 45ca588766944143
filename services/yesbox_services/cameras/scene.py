"""Whether a scene has moved between two frames, and whether it has changed for good."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from yesbox_vision.boxes import Pixels

THUMBNAIL_WH = (160, 120)
# Shrinking averages a sensor's noise down to well below this many grey levels.
_NOISE_LEVELS = 12
# Four pixels of the thumbnail, or an object of 24 by 18 in full HD.
_MOVED_SHARE = 4 / math.prod(THUMBNAIL_WH)

LASTING_SECONDS = 60.0
RAISED_SECONDS = 1800.0
_MEMORY_SECONDS = 3600.0
_LAYOUT_CELL = 20
# Grey levels, averaged over the layout's cells. People walking through stay far below.
_LAYOUT_SHIFT = 18.0
_SCORE_SHIFT = 0.15
_SCORED_FRAMES = 20


def changed_share(first: Pixels, second: Pixels) -> float:
    """The share of two thumbnails' pixels that differ, apart from a change of exposure."""
    difference = first.astype(np.int16) - second
    return float((np.abs(difference - np.median(difference[::4, ::4])) > _NOISE_LEVELS).mean())


def has_moved(first: Pixels, second: Pixels) -> bool:
    difference_of_exposure = abs(float(first.mean()) - float(second.mean()))
    return changed_share(first, second) >= _MOVED_SHARE or difference_of_exposure > _NOISE_LEVELS


class _Level:
    """Follows a value slowly, and tells when it has stayed away from its usual level."""

    def __init__(self, shift: float) -> None:
        self._shift = shift
        self._usual: np.ndarray | None = None
        self._last_usual_at = 0.0
        self._away_since: float | None = None

    def has_shifted(self, value: ArrayLike, now: float) -> bool:
        """Once it has, the new level is the usual one."""
        level = np.array(value, np.float64)
        if self._usual is None:
            self._usual, self._last_usual_at = level, now
        if np.abs(level - self._usual).mean() <= self._shift:
            weight = 1 - math.exp((self._last_usual_at - now) / _MEMORY_SECONDS)
            self._usual += weight * (level - self._usual)
            self._last_usual_at, self._away_since = now, None
            return False
        if self._away_since is None:
            self._away_since = now
        if now - self._away_since < LASTING_SECONDS:
            return False
        self._usual, self._last_usual_at, self._away_since = level, now, None
        return True


class Drift:
    """Notices a camera that was turned, snow, nightfall, or a detector that has grown unsure."""

    def __init__(self) -> None:
        self._layout, self._scores = _Level(_LAYOUT_SHIFT), _Level(_SCORE_SHIFT)
        self._recent_scores: deque[float] = deque(maxlen=_SCORED_FRAMES)
        self._model_version = 0
        self._raised_until = -math.inf

    def has_changed(
        self, thumbnail: Pixels, scores: Sequence[float], model_version: int, now: float
    ) -> bool:
        """Takes the next frame, and stays true for `RAISED_SECONDS` after a change."""
        height, width = (side // _LAYOUT_CELL for side in thumbnail.shape)
        layout = thumbnail.reshape(height, _LAYOUT_CELL, width, _LAYOUT_CELL).mean(axis=(1, 3))
        shifted = self._layout.has_shifted(layout, now)
        if model_version != self._model_version:  # Its scores are not to be compared.
            self._model_version, self._scores = model_version, _Level(_SCORE_SHIFT)
            self._recent_scores.clear()
        if scores:
            self._recent_scores.append(float(np.mean(scores)))
            if len(self._recent_scores) == _SCORED_FRAMES:
                shifted |= self._scores.has_shifted(np.mean(self._recent_scores), now)
        if shifted:
            self._raised_until = now + RAISED_SECONDS
        return now < self._raised_until
