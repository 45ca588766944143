from itertools import groupby

from hypothesis import given, settings
from hypothesis import strategies as st

from yesbox import Box, Crop, TaskImage
from yesbox_services.web.ordering import RUN_WIDTH, like_with_like

DARK, LIGHT = 1, 2**63 - 1


def crops_of(*specs):
    image, box = TaskImage("image", 9, 9), Box(0, 0, 9, 9)
    return [
        Crop(str(place), image, "cat", box, 0, probability, look=look, track="".join(track))
        for place, (probability, look, *track) in enumerate(specs)
    ]


def order_of(*specs):
    return [int(crop.id) for crop in like_with_like(crops_of(*specs))]


def test_like_follows_like_but_only_among_the_equally_likely():
    best = [(0.99, DARK), (0.98, LIGHT), (0.97, DARK + 2), (0.96, LIGHT - 4)]
    assert order_of(*best, (0.7, LIGHT), (0.69, DARK)) == [0, 2, 3, 1, 4, 5]


def test_no_run_crosses_from_yes_to_no():
    assert order_of((0.52, DARK), (0.51, LIGHT), (0.49, DARK)) == [0, 1, 2]


def test_crops_whose_look_is_unknown_keep_their_order():
    assert order_of(*[(0.9, 0)] * 5) == [0, 1, 2, 3, 4]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, LIGHT), st.integers(1, 3)), max_size=15))
def test_every_crop_stays_tracks_stay_whole_and_none_passes_a_much_likelier_one(tiles):
    crops = crops_of(
        *(
            (probability, look, f"track {number}" if length > 1 else "")
            for number, (probability, look, length) in enumerate(sorted(tiles, reverse=True))
            for _ in range(length)
        )
    )
    ordered = like_with_like(crops)
    assert sorted(ordered, key=lambda crop: int(crop.id)) == crops
    assert ordered[:1] == crops[:1]
    for track, tile in groupby(ordered, key=lambda crop: crop.track):
        assert not track or list(tile) == [crop for crop in crops if crop.track == track]
    for place, crop in enumerate(ordered):
        assert all(
            later.probability <= crop.probability + RUN_WIDTH + 1e-9 for later in ordered[place:]
        )
