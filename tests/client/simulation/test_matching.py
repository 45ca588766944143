from itertools import permutations

from hypothesis import given
from hypothesis import strategies as st

from yesbox import Box
from yesbox.formats import Annotation
from yesbox.simulation.matching import match_boxes


def span(start, end, class_name="cat"):
    return Annotation(class_name, Box(start, 0, end, 10))


spans = st.lists(
    st.builds(
        lambda start, length, name: span(start, start + length, name),
        st.integers(0, 8),
        st.integers(6, 12),
        st.sampled_from(["cat", "cat", "dog"]),
    ),
    max_size=4,
)


def fits(box, true):
    return box.class_name == true.class_name and box.box.iou(true.box) >= 0.5


def test_the_closer_of_two_boxes_gets_the_object():
    assert match_boxes([span(0, 8), span(0, 10), span(0, 10, "dog")], [span(0, 10)]) == {0: 1}


def test_a_box_gives_way_to_make_one_more_pair():
    only_first, either = span(-3, 7), span(1, 11)
    assert match_boxes([only_first, either], [span(0, 10), span(4, 14)]) == {0: 0, 1: 1}


@given(spans, spans)
def test_matching_is_one_to_one_and_as_large_as_any(boxes, truth):
    matches = match_boxes(boxes, truth)
    assert len(set(matches.values())) == len(matches)
    assert all(fits(boxes[index], truth[true]) for true, index in matches.items())
    padded = [*boxes, *[span(0, 1, "none")] * (len(truth) - len(boxes))]
    assert len(matches) == max(sum(map(fits, order, truth)) for order in permutations(padded))
