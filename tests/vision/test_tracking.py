import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from yesbox_vision import stretches
from yesbox_vision.boxes import Detections
from yesbox_vision.mining import Mined
from yesbox_vision.tracking import Tracker


def walkers(*lefts, label=1):
    return Detections.of(
        [(x, 0, x + 20, 60) for x in lefts], [1] * len(lefts), [label] * len(lefts)
    )


def follow(*frames):
    tracker = Tracker()
    return [tracker.update(found, seconds) for seconds, found in enumerate(frames)]


def test_an_object_keeps_its_number_over_one_missed_frame_but_not_two():
    assert follow(walkers(0), walkers(8), walkers(), walkers(24)) == [[1], [1], [], [1]]
    assert follow(walkers(0), walkers(), walkers(), walkers(0))[-1] == [2]


def test_tracks_end_where_two_objects_could_be_swapped():
    before, _, during = follow(walkers(0, 40), walkers(8, 32), walkers(19.8, 20.2))[0:3]
    assert not set(before) & set(during)


def test_a_track_keeps_to_one_class_and_size():
    assert follow(walkers(0), walkers(0, label=2)) == [[1], [2]]
    assert follow(walkers(0), Detections.of([(0, 0, 30, 90)], [1], [1])) == [[1], [2]]


@given(st.lists(st.lists(st.integers(0, 100), max_size=5), max_size=8))
def test_no_number_is_given_twice_in_a_frame(frames):
    for numbers in follow(*(walkers(*lefts) for lefts in frames)):
        assert len(set(numbers)) == len(numbers)


def test_a_stretch_is_filled_in_between_its_key_frames_and_flicker_is_dropped():
    def seen(left):
        return Mined(np.array([left, 0, left + 20, 60], np.float32) / 1000, 1, 1, False, 0.8, None)

    seconds = [n / 10 for n in range(20)]
    keys = stretches.key_frames(seconds)
    assert keys == [0, 3, 6, 9, 12, 15, 18, 19]
    found = {n: [seen(2 * n), *([seen(300)] if n == 6 else [])] for n in keys}
    (track,) = stretches.link(found, seconds)
    assert [(n, round(1000 * float(each.box[0]))) for n, each in track] == [
        (n, 2 * n) for n in range(20)
    ]
