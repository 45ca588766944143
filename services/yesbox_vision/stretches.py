"""Mines a few seconds of video: a detector sees some frames, and tracks fill in the others."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from yesbox_vision.boxes import Detections, as_boxes, box_sides
from yesbox_vision.mining import Mined
from yesbox_vision.tracking import Tracker

KEY_FRAME_SECONDS = 0.28
# What is seen in fewer key frames is mostly flicker, and would cost a crop for every box.
MIN_SIGHTINGS = 3
# On each side.
STEADYING_SIGHTINGS = 2

# Each box with the index of its frame.
Track = list[tuple[int, Mined]]


def key_frames(seconds: Sequence[float]) -> list[int]:
    """The indices of the frames to detect in: the first, the last, and enough between."""
    keys = [0]
    for index, moment in enumerate(seconds[1:], 1):
        if moment - seconds[keys[-1]] >= KEY_FRAME_SECONDS or index == len(seconds) - 1:
            keys.append(index)
    return keys


def link(found: Mapping[int, Sequence[Mined]], seconds: Sequence[float]) -> list[Track]:
    """`found` is by the index of each key frame, in fractions of the frame."""
    tracker, sightings = Tracker(), defaultdict(list)
    for index in sorted(found):
        mined = found[index]
        boxes = Detections.of(
            [each.box for each in mined],
            [each.prior for each in mined],
            [each.class_id for each in mined],
        )
        for number, each in zip(tracker.update(boxes, seconds[index]), mined, strict=True):
            sightings[number].append((index, each))
    # Frames that were taken far apart, as in a time lapse, cannot be linked and stand alone.
    gaps = np.diff([seconds[index] for index in sorted(found)])
    linkable = len(found) >= 2 * MIN_SIGHTINGS and np.median(gaps) < 2 * KEY_FRAME_SECONDS
    least = MIN_SIGHTINGS if linkable else 1
    return [_filled(track, seconds) for track in sightings.values() if len(track) >= least]


def _steadied(sightings: Track) -> Track:
    """An object's size changes slowly, and a detector's idea of it from frame to frame."""
    boxes = as_boxes([each.box for _, each in sightings])
    centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, box_sides(boxes)
    steadied = []
    for place, (index, each) in enumerate(sightings):
        reach = min(STEADYING_SIGHTINGS, place, len(sightings) - 1 - place)
        half = np.median(sides[place - reach : place + reach + 1], axis=0) / 2
        box = np.concatenate([centres[place] - half, centres[place] + half]).clip(0, 1)
        steadied.append((index, replace(each, box=box)))
    return steadied


def _filled(sightings: Track, seconds: Sequence[float]) -> Track:
    seen = dict(_steadied(sightings))
    times = [seconds[index] for index in seen]
    corners = as_boxes([each.box for each in seen.values()]).T
    prior = statistics.fmean(each.prior for each in seen.values())
    track, last = [], sightings[0][1]
    for index in range(min(seen), max(seen) + 1):
        if index in seen:
            last = replace(seen[index], prior=prior)
        else:
            box = np.array([np.interp(seconds[index], times, edge) for edge in corners], np.float32)
            last = replace(last, box=box, evidence=None)
        track.append((index, last))
    return track
