import numpy as np
import pytest

from yesbox_vision.boxes import as_boxes, best_iou, box_sides
from yesbox_vision.proposals import selective_search as module
from yesbox_vision.proposals.cam_filter import near_any
from yesbox_vision.proposals.selective_search import selective_search


def two_patches():
    image = np.full((150, 600, 3), 128, np.uint8)
    image[30:120, 60:180], image[15:75, 420:540] = (220, 20, 20), (20, 20, 220)
    return image


def test_selective_search_finds_plain_objects_in_one_order():
    found = selective_search(two_patches())
    assert best_iou(as_boxes([[0.1, 0.2, 0.3, 0.8], [0.7, 0.1, 0.9, 0.5]]), found).min() > 0.8
    assert np.array_equal(found, selective_search(two_patches()))


def test_thinning_keeps_the_largest_and_the_smallest(monkeypatch):
    every = selective_search(two_patches())
    monkeypatch.setattr(module, "MAX_PROPOSALS", 2)
    assert np.array_equal(selective_search(two_patches()), every[[0, -1]])


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 2)])
def test_any_image_gets_a_box_inside_it(shape):
    found = selective_search(np.zeros((*shape, 3), np.uint8))
    assert (found.min(), found.max()) == (0, 1)
    assert (box_sides(found) > 0).all()


def test_a_proposal_stays_if_it_overlaps_or_contains_an_area():
    area = as_boxes([10, 10, 20, 20])
    # IoU 1/3, 1/19, 1/100 around it, 1/25 inside it.
    regions = as_boxes([[15, 10, 25, 20], [19, 10, 29, 20], [0, 0, 100, 100], [11, 11, 13, 13]])
    assert near_any(regions, area).tolist() == [True, False, True, False]


@pytest.mark.parametrize("areas", [[], [50, 50, 60, 60]])
def test_all_stay_if_none_would(areas):
    assert near_any(as_boxes([[0, 0, 1, 1], [2, 2, 3, 3]]), as_boxes(areas)).tolist() == [True] * 2
