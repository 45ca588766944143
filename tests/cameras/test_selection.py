"""Which frames are kept, which go first from a full queue, and what counts as one object."""

import itertools
import random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yesbox.v1.resources_pb2 import Box, Candidate
from yesbox_services.cameras.expiry import choose_surplus
from yesbox_services.cameras.reading import Backlog
from yesbox_services.cameras.scene import RAISED_SECONDS, Drift, has_moved
from yesbox_services.cameras.selection import Selector, Sighting
from yesbox_services.cameras.tracks import Tracks

JUDGED_LOOK, OTHER_LOOK = 0x0F0F0F0F0F0F0F0F, -0x0F0F0F0F0F0F0F10
SIZE = (640, 480)


def thumbnail(step=0, grey=80):
    pixels = np.full((120, 160), grey, np.uint8)
    pixels[50:58, step % 150 : step % 150 + 8] = 255
    return pixels


def candidate(x, probability=0.95, track="a", look=JUDGED_LOOK):
    box = Box(x1=x, y1=10, x2=x + 20, y2=60)
    return Candidate(class_id=1, box=box, probability=probability, track=track, look=look)


def kept_steps(frames, per_minute=15, period=1.0, has_model=True):
    """`frames` are pairs of a thumbnail and candidates."""
    selector = Selector(lambda: np.array([JUDGED_LOOK]))
    return [
        step
        for step, frame in enumerate(frames)
        if selector.consider(Sighting(*frame, step * period, has_model), per_minute) is not None
    ]


@settings(max_examples=15)
@given(st.floats(0.2, 8), st.integers(0, 100))
def test_a_busy_camera_keeps_to_its_budget_and_never_waits_for_more_than_two_frames_of_it(
    period, seed
):
    chance = random.Random(seed).uniform
    frames = [(thumbnail(n), [candidate(9 * n, chance(0.1, 1))]) for n in range(100)]
    kept = kept_steps(frames, period=period)
    assert len(kept) <= 2 + 100 * period * 15 / 60
    assert max(np.diff([*kept, 100])) * period <= 8 + 1e-6


@pytest.mark.parametrize(
    "special", [{"probability": 0.5}, {"look": OTHER_LOOK}, {"track": None}], ids=str
)
def test_doubtful_unfamiliar_and_new_objects_are_preferred(special):
    def frame(step):
        changes = special if step % 5 == 0 else {}
        changes = {name: value or f"new-{step}" for name, value in changes.items()}
        return thumbnail(step), [candidate(9 * step, **changes)]

    kept = kept_steps(map(frame, range(300)), per_minute=10)
    # They are a fifth of the frames.
    assert np.mean([step % 5 == 0 for step in kept]) > 0.7


def test_few_frames_are_kept_of_an_empty_scene_or_a_parked_car_and_none_twice():
    for candidates in ([], [candidate(5)], [candidate(5, probability=0.02)]):
        kept = kept_steps([(thumbnail(step), candidates) for step in range(600)])
        assert 4 <= len(kept) <= 9, "a twentieth of 150"
    assert kept_steps([(thumbnail(), [candidate(9 * step)]) for step in range(100)]) == [0]
    assert kept_steps([(thumbnail(), [candidate(0)])], per_minute=0) == []


def test_with_no_detector_yet_whatever_changes_is_kept_to_draw_on():
    assert len(kept_steps([(thumbnail(step), []) for step in range(100)], has_model=False)) >= 24
    assert kept_steps([(thumbnail(), [])] * 100, has_model=False) == [0]


def test_noise_and_flicker_are_no_movement_but_a_small_object_is():
    noise = np.random.default_rng(0).normal(6, 2, (120, 160))
    assert not has_moved(thumbnail(), np.clip(thumbnail() + noise, 0, 255).astype(np.uint8))
    entered = thumbnail()
    entered[3:6, 3:5] = 120
    assert has_moved(thumbnail(), entered)


def test_a_change_of_scene_counts_once_it_has_lasted_and_for_a_while():
    drift = Drift()

    def changed(seconds, grey):
        return [drift.has_changed(thumbnail(at, grey), [], 1, at) for at in seconds]

    assert not any(changed(range(100), 80) + changed(range(100, 130), 200))
    assert not any(changed(range(130, 200), 80) + changed(range(200, 260), 200))
    assert all(changed(range(260, 300), 200))
    assert changed([int(261 + RAISED_SECONDS)], 200) == [False]


@pytest.mark.parametrize(("later_version", "expected"), [(1, True), (2, False)])
def test_lower_scores_count_unless_they_are_another_models(later_version, expected):
    drift = Drift()
    assert not any(drift.has_changed(thumbnail(), [0.9], 1, at) for at in range(100))
    later = [drift.has_changed(thumbnail(), [0.5], later_version, at) for at in range(100, 200)]
    assert later[-1] is expected and not any(later[:60])


def test_a_full_queue_loses_the_lowest_frames_of_the_fullest_camera():
    rows = [
        SimpleNamespace(image_id=f"{camera}{n}", camera=camera, standing=n / 10, kept_at=0)
        for camera, count in {"a": 6, "b": 6, "c": 1}.items()
        for n in range(count)
    ]
    free = {row.image_id for row in rows}
    assert sorted(choose_surplus(rows, free, 9, {})) == ["a0", "a1", "b0", "b1"]
    assert sorted(choose_surplus(rows, free, 10, {"a": 2})) == ["b0", "b1", "b2"]
    assert choose_surplus(rows, {"a5"}, 1, {}) == ["a5"]
    assert choose_surplus(rows, free, 13, {}) == []


def test_a_gap_ends_a_track_unless_the_object_has_stood_still():
    def track_of(tracks, seconds, x, look=JUDGED_LOOK, size=SIZE):
        tracks.link(found := [candidate(x, look=look)], seconds, size)
        return found[0].track

    tracks = Tracks()
    first = track_of(tracks, 0, 0)
    assert track_of(tracks, 1, 4) == first != track_of(Tracks(), 0, 0)
    for seconds in range(2, 100):
        tracks.saw_no_movement(seconds)
    assert track_of(tracks, 100, 8) == first
    assert track_of(tracks, 105, 8) == track_of(tracks, 106, 9) == first
    others = [
        track_of(tracks, 110, 13),
        track_of(tracks, 115, 13, OTHER_LOOK),
        track_of(tracks, 116, 13, OTHER_LOOK, (1280, 960)),
        track_of(tracks, 200, 13, OTHER_LOOK, (1280, 960)),
    ]
    assert len({first, *others}) == 5


def read(decoding_seconds, stamp_of):
    """Ten minutes of 25 frames a second. Returns each decoded frame's number and age."""
    backlog, now, decoded = Backlog(), 0.0, {}
    for number in range(15000):
        now = max(now, number / 25)
        if not backlog.should_skip(stamp_of(number), now, number % 25 == 0):
            now += decoding_seconds
            decoded[number] = now - number / 25
    return decoded


def test_a_decoder_that_is_too_slow_skips_to_a_key_frame_and_does_not_fall_behind():
    decoded = read(0.1, lambda number: number / 25)
    assert max(decoded.values()) < 1.2 and len(decoded) > 3000
    assert all(after % 25 == 0 for one, after in itertools.pairwise(decoded) if after > one + 1)


@pytest.mark.parametrize(
    "stamp_of", [lambda n: n / 25.1, lambda n: n % 5000 / 25], ids=["slow", "jumping"]
)
def test_a_wrong_clock_is_not_taken_for_a_lasting_backlog(stamp_of):
    assert len(read(0.001, stamp_of)) > 14800
