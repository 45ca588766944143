import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yesbox_vision.boxes import Detections, as_boxes
from yesbox_vision.evaluation.coco import EvaluatedImage
from yesbox_vision.evaluation.miss_rate import miss_rates


def person(x, height=100, width=41):
    return x - width / 2, 0, x + width / 2, height


def image(truth=(), found=(), **flags):
    """`found` holds pairs of a box and a score."""
    detections = Detections.of([b for b, _ in found], [s for _, s in found], [0] * len(found))
    flags = {name: np.array(values, bool) for name, values in flags.items()}
    return EvaluatedImage(as_boxes(truth), np.zeros(len(truth), np.int64), detections, **flags)


def curve(*images, reasonable=False):
    rates = miss_rates(images, 0, reasonable=reasonable)
    return list(zip(rates.fppi, rates.miss_rate, strict=True))


def test_both_averages_of_a_curve_worked_out_by_hand():
    truth = [person(x) for x in (100, 200, 300, 400)]
    false = person(900)
    found = [(truth[0], 0.9), (false, 0.8), (truth[1], 0.7), (false, 0.6), (truth[2], 0.5)]
    images = [image(truth, found), image(), image(), image()]
    assert curve(*images) == [(0, 75), (0.25, 50), (0.5, 25)]
    rates = miss_rates(images, 0, reasonable=False)
    # 0.10 to 0.24, 0.25 to 0.49, and 0.50 to 1.
    assert rates.average == pytest.approx((15 * 75 + 25 * 50 + 51 * 25) / 91)
    # 0.01 to 0.178, 0.316, and 0.562 and 1.
    assert rates.log_average == pytest.approx((75**6 * 50 * 25**2) ** (1 / 9))


def test_the_stronger_detection_takes_the_box_and_a_second_one_is_false():
    found = [(person(100), 0.5), (person(110), 0.9)]
    assert curve(image([person(100)], found)) == [(0, 0), (1, 0)]


def test_equal_scores_are_not_parted():
    found = [(person(100), 0.5), (person(900), 0.5)]
    assert curve(image([person(100)], found)) == [(0, 100), (1, 0)]


@pytest.mark.parametrize("flag", ["crowd", "difficult"])
def test_an_ignore_region_excuses_all_inside_it_but_a_true_box_comes_first(flag):
    truth = [person(100), (0, 0, 500, 100)]
    # The last has only 16.5 of its 41 columns in the region.
    found = [(person(200), 0.9), (person(300), 0.8), (person(100), 0.7), (person(504), 0.6)]
    assert curve(image(truth, found, **{flag: [False, True]})) == [(0, 0), (1, 0)]


def test_reasonable_ignores_small_people_and_filters_detections_more_loosely():
    truth = [person(100, 52, 21), person(200, 49, 20), person(300, 45, 18)]
    found = [(person(900, 39, 16), 0.9), (truth[1], 0.8), (person(100, 42, 17), 0.7)]
    assert curve(image(truth, found), reasonable=True) == [(0, 0)]
    assert curve(image(truth, found)) == [(0, 100), (1, pytest.approx(100 / 3))]


def test_reasonable_gives_every_box_the_standard_width():
    striding = image([person(100, width=90)], [(person(100, width=30), 0.9)])
    assert curve(striding, reasonable=True) == [(0, 0)]
    assert curve(striding) == [(0, 100), (1, 100)]


def test_with_no_true_box_that_counts_there_is_no_result():
    assert miss_rates([], 0, reasonable=False) is None
    assert miss_rates([image([person(100)])], 1, reasonable=False) is None
    assert miss_rates([image([person(100, 30)])], 0, reasonable=True) is None


def test_with_no_detections_all_are_missed():
    rates = miss_rates([image([person(100)])], 0, reasonable=True)
    assert (rates.average, rates.log_average) == pytest.approx((100, 100))


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 500), st.integers(1, 9)), max_size=12))
def test_the_curve_falls_and_does_not_depend_on_the_order_of_images(spots):
    found = [(person(x), score / 10) for x, score in spots]
    images = [image([person(100), person(300)], found[::2]), image([person(200)], found[1::2])]
    fppi, missed = zip(*curve(*images), strict=True)
    assert (np.diff(fppi) > 0).all() and (np.diff(missed) <= 0).all()
    assert curve(*images) == curve(*reversed(images))
