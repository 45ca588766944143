import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yesbox.types import Box
from yesbox_vision.boxes import Detections, as_boxes, best_iou, box_iou, suppress_overlaps

corners = st.tuples(*[st.integers(0, 30)] * 2, *[st.integers(0, 20)] * 2)
box_lists = st.lists(corners.map(lambda c: (c[0], c[1], c[0] + c[2], c[1] + c[3])), max_size=12)


def test_iou_by_hand():
    others = as_boxes([[1, 0, 3, 2], [2, 0, 4, 2], [1, 1, 1, 1]])
    assert box_iou(as_boxes([0, 0, 2, 2]), others)[0].tolist() == pytest.approx([1 / 3, 0, 0])
    assert best_iou(others, as_boxes([])).tolist() == [0, 0, 0]


@given(box_lists)
def test_iou_agrees_with_the_sdk(boxes):
    expected = [Box(*a).iou(Box(*b)) for a in boxes for b in boxes]
    assert box_iou(as_boxes(boxes), as_boxes(boxes)).ravel().tolist() == pytest.approx(expected)


@given(box_lists)
def test_suppression_drops_just_those_that_overlap_a_better_kept_box(boxes):
    boxes = as_boxes(boxes)
    kept = suppress_overlaps(boxes, -np.arange(len(boxes), dtype=np.float32), 0.3).tolist()
    overlaps = box_iou(boxes, boxes) > 0.3
    for index in range(len(boxes)):
        assert (index in kept) != any(overlaps[index, other] for other in kept if other < index)


def test_detections_of_unequal_lengths_are_refused():
    with pytest.raises(ValueError, match=r"got \(\(1, 4\), \(2,\), \(1,\)\)"):
        Detections.of([[0, 0, 1, 1]], [0.5, 0.5], [0])
