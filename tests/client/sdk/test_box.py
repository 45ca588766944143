import pytest
from hypothesis import given
from hypothesis import strategies as st

from yesbox import Box

sides = st.floats(0.5, 500)
places = st.floats(-100, 500)
boxes = st.builds(lambda x, y, w, h: Box(x, y, x + w, y + h), places, places, sides, sides)


@pytest.mark.parametrize(
    ("other", "iou"),
    [
        (Box(5, 0, 15, 10), 1 / 3),
        (Box(0, 0, 5, 5), 0.25),
        (Box(10, 0, 20, 10), 0),
        (Box(20, 20, 30, 30), 0),
        (Box(3, 3, 3, 8), 0),
        (Box(8, 8, 2, 2), 0),
    ],
)
def test_iou_worked_out_by_hand(other, iou):
    assert Box(0, 0, 10, 10).iou(other) == pytest.approx(iou)


def test_boxes_without_area_do_not_divide_by_zero():
    assert Box(1, 1, 1, 1).iou(Box(1, 1, 1, 1)) == 0


@given(boxes, boxes)
def test_iou_is_symmetric_and_bounded_by_the_ratio_of_areas(first, second):
    smaller, larger = sorted((first.area, second.area))
    assert first.iou(second) == second.iou(first)
    assert 0 <= first.iou(second) <= smaller / larger + 1e-9
    assert first.iou(first) == pytest.approx(1)
