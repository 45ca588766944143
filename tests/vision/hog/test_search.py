import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yesbox_vision.boxes import Detections, as_boxes, box_iou
from yesbox_vision.detectors.hog.descriptor import cut_window, describe, descriptor_at
from yesbox_vision.detectors.hog.pyramid import MINING, PADDING, TESTING, Scan, levels
from yesbox_vision.detectors.hog.search import cluster, find
from yesbox_vision.detectors.hog.template import Reach, Template
from yesbox_vision.detectors.hog.window import Window

WINDOW = Window.for_aspect(0.41)


def blotches(height, width):
    coarse = np.random.default_rng(0).integers(0, 256, (height // 6, width // 6, 3), np.uint8)
    return cv2.resize(coarse, (width, height))


def test_a_pedestrian_gets_the_window_of_dalal_and_triggs():
    assert (WINDOW.size_wh, WINDOW.object_wh) == ((64, 128), (39.36, 96))
    assert WINDOW.descriptor_length == 3780
    assert WINDOW.zooms(as_boxes([[0, 0, 10, 48], [0, 0, 40, 48]])) == pytest.approx([2, 2])


@settings(max_examples=30)
@given(st.floats(1e-4, 1e4))
def test_any_shape_fits_its_window_with_a_margin(aspect):
    window = Window.for_aspect(aspect)
    assert (np.subtract(window.size_wh, window.object_wh) >= 23.9).all()
    assert 3000 < window.descriptor_length < 5000


def test_scores_are_those_of_opencv_at_every_place():
    image, hog = blotches(150, 90), cv2.HOGDescriptor()
    weights = np.random.default_rng(1).normal(size=3780).astype(np.float32)
    padded = cv2.copyMakeBorder(image, *[PADDING] * 4, cv2.BORDER_REPLICATE)
    for scan in TESTING, MINING:
        expected = hog.compute(padded, (scan.stride, scan.stride)).reshape(-1, 3780) @ weights
        scores = next(levels(image, 1, scan)).scores(WINDOW, weights)
        assert scores.ravel() == pytest.approx(expected, abs=1e-3)


def test_training_and_searching_describe_a_box_alike():
    image = blotches(240, 180)
    level = next(levels(image, 1, TESTING))
    (box,) = level.boxes(WINDOW, np.array([6]), np.array([9])) * np.float32([180, 240] * 2)
    cut = describe(cut_window(image, WINDOW, box), WINDOW)
    assert cut == pytest.approx(descriptor_at(level.grid, WINDOW, 6, 9), abs=1e-4)


def test_the_pyramid_does_not_alias():
    stripes = np.zeros((200, 300, 3), np.uint8)
    stripes[:, ::2] = 255
    smallest = list(levels(stripes, 1, TESTING))[-1]
    assert not smallest.grid.any()


def test_a_large_image_is_searched_at_a_bounded_size():
    assert MINING.first_zoom(2, (20_000, 10_000)) ** 2 * 2e8 == pytest.approx(4e6)
    assert Scan(1.2, 8).first_zoom(100, (64, 48)) == 4


def test_small_objects_and_smaller_copies_of_a_photo_are_enlarged():
    reach = Reach.of(np.float32([1.6] * 10), np.float32([800] * 10))
    assert reach.zoom_for((800, 600)) == pytest.approx(2)
    assert reach.zoom_for((400, 300)) == pytest.approx(3.2)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 3), (40, 20)])
def test_any_size_of_image_can_be_searched(shape):
    template = Template(WINDOW, Reach(2), np.zeros(3780, np.float32), 0)
    found = find(np.zeros((*shape, 3), np.uint8), {0: template}, MINING, threshold=-1)
    assert (found.boxes >= 0).all() and (found.boxes <= shape[::-1] * 2).all()


def test_a_cluster_has_its_best_score_and_the_mean_of_its_close_boxes():
    twins, inside, apart = [[0, 0, 40, 100], [4, 0, 44, 100]], [5, 50, 25, 100], [90, 0, 130, 100]
    merged = cluster(Detections.of([apart, inside, *twins], [0.2, 0.9, 1, 1], [3] * 4))
    assert merged.boxes.tolist() == [[2, 0, 42, 100], apart]
    assert merged.scores == pytest.approx([1, 0.2])
    assert merged.labels.tolist() == [3, 3]


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 99), st.integers(20, 60), st.floats(-1, 3)), max_size=20))
def test_clusters_come_best_first_and_each_lies_on_a_window(rows):
    boxes = [[x, 0, x + side, 2 * side] for x, side, _ in rows]
    windows = Detections.of(boxes, [score for *_, score in rows], [0] * len(rows))
    merged = cluster(windows)
    assert bool(len(merged)) == bool(rows)
    assert (np.diff(merged.scores) <= 0).all()
    assert (box_iou(merged.boxes, windows.boxes).max(axis=1, initial=0) >= 0.5).all()
