import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yesbox_vision.boxes import Detections, as_boxes
from yesbox_vision.evaluation.coco import EvaluatedImage
from yesbox_vision.evaluation.errors import ERROR_KINDS, error_breakdown
from yesbox_vision.evaluation.voc import VocScores, voc_ap

NOWHERE = 900


def square(x):
    """Moved by 2 it keeps an IoU of 2/3, and by 5 one of 1/3."""
    return [x, 0, x + 10, 10]


def image(truth, found, **flags):
    """`truth` and `found` hold (x, label), and `found` is best first."""
    return EvaluatedImage(
        as_boxes([square(x) for x, _ in truth]),
        np.array([label for _, label in truth], np.int64),
        Detections.of(
            [square(x) for x, _ in found],
            [0.9 - 0.01 * rank for rank in range(len(found))],
            [label for _, label in found],
        ),
        **{name: np.array(values) for name, values in flags.items()},
    )


def test_the_two_measures_on_a_curve_worked_out_by_hand():
    # Precision is 1 at recall 1/4, and at best 3/4 up to recall 3/4.
    truth = [(0, 0), (20, 0), (40, 0), (60, 0)]
    scores = voc_ap([image(truth, [(0, 0), (NOWHERE, 0), (20, 0), (40, 0)])])
    assert scores.eleven_point == pytest.approx(100 * (3 + 5 * 0.75) / 11)
    assert scores.all_point == pytest.approx(100 * (1 + 2 * 0.75) / 4)
    assert scores.classes[0].true_boxes == 4


def test_a_recall_of_three_tenths_reaches_the_fourth_point():
    truth = [(20 * n, 0) for n in range(10)]
    assert voc_ap([image(truth, truth[:3])]).eleven_point == pytest.approx(400 / 11)


def test_a_difficult_box_need_not_be_found_and_excuses_every_match():
    truth, difficult = [(0, 0), (20, 0), (40, 1)], [True, False, True]
    scores = voc_ap([image(truth, [(0, 0), (1, 0), (20, 0)], difficult=difficult)])
    assert (scores.eleven_point, scores.all_point, list(scores.classes)) == (100, 100, [0])


def test_a_detection_whose_nearest_box_is_taken_is_wrong_though_another_would_match():
    assert voc_ap([image([(0, 0), (3, 0)], [(0, 0), (1, 0)])]).all_point == 50


def test_classes_count_equally_and_scores_are_ranked_across_images():
    first = image([(0, 0), (20, 1)], [(20, 1), (0, 0)])
    scores = voc_ap([first, image([], [(0, 0), (0, 7)])])
    assert {label: each.all_point for label, each in scores.classes.items()} == {0: 50, 1: 100}
    assert scores.all_point == 75


def test_a_crowd_excuses_what_is_inside_it():
    boxes = as_boxes([[0, 0, 100, 10], square(200)])
    found = image([], [(0, 0), (50, 0), (200, 0)]).detections
    crowded = EvaluatedImage(boxes, np.array([0, 0]), found, crowd=np.array([True, False]))
    assert voc_ap([crowded]).all_point == 100
    assert not any(error_breakdown([crowded]).values())


def test_no_truth_scores_nothing():
    for images in ([], [image([], [(0, 0)])]):
        assert voc_ap(images) == VocScores()
        assert error_breakdown(images) == dict.fromkeys(ERROR_KINDS, 0)


# Class 0 has two boxes, and class 1 has one, which is always found. Of 101 recalls, 51 are reached
# by one box of the two. Gains are halved by the mean over both classes.
@pytest.mark.parametrize(
    ("kind", "found", "gain"),
    [
        ("class", [(40, 1), (0, 0), (20, 1)], 50 / 101),
        ("location", [(40, 1), (0, 0), (25, 0)], 50 / 101),
        ("both", [(40, 1), (45, 0), (0, 0), (20, 0)], 1 / 3),
        ("duplicate", [(40, 1), (0, 0), (2, 0), (20, 0)], 50 / 101 / 3),
        ("background", [(40, 1), (NOWHERE, 0), (0, 0), (20, 0)], 1 / 3),
        ("missed", [(40, 1), (0, 0)], 50 / 101),
    ],
)
def test_each_kind_of_error_alone(kind, found, gain):
    gains = error_breakdown([image([(0, 0), (20, 0), (40, 1)], found)])
    assert gains == pytest.approx(dict.fromkeys(ERROR_KINDS, 0) | {kind: 100 * gain / 2})


def test_two_loose_boxes_on_one_object_find_it_once():
    gains = error_breakdown([image([(0, 0), (40, 0)], [(5, 0), (-5, 0)])])
    assert gains["location"] == pytest.approx(100 * 51 / 101)


def test_a_detector_that_finds_nothing_loses_all_to_misses():
    assert error_breakdown([image([(0, 0)], [])])["missed"] == 100


places = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 2)), max_size=8)


@settings(max_examples=40)
@given(places, places)
def test_a_false_alarm_at_the_top_never_helps_and_gains_stay_in_range(truth, found):
    plain, worse = image(truth, found), image(truth, [(NOWHERE, 0), *found])
    assert voc_ap([worse]).all_point <= voc_ap([plain]).all_point <= 100 + 1e-9
    assert all(0 <= gain <= 100 for gain in error_breakdown([plain]).values())
