import pytest
from hypothesis import given
from hypothesis import strategies as st

from yesbox import (
    Box,
    Correction,
    Crop,
    Drawing,
    ImageLabels,
    Label,
    Page,
    Relabel,
    TaskImage,
    Verdict,
)
from yesbox.formats import Annotation
from yesbox.simulation import SimulatedOracle, Truth
from yesbox.simulation.scoring import score_labels
from yesbox.simulation.truth import TrueImage

YES, NO, LOOSE, SKIP = Verdict.YES, Verdict.NO, Verdict.LOOSE, Verdict.SKIP
IMAGE = TaskImage("image", 1000, 10)


def span(start, end):
    """Boxes of one height, so that an IoU is a ratio of lengths."""
    return Box(start, 0, end, 10)


BOXES = (
    Annotation("cat", span(0, 100)),
    Annotation("cat", span(200, 300)),
    Annotation("dog", span(400, 500)),
)
IGNORED = (
    Annotation("cat", span(600, 800), crowd=True),
    Annotation("cat", span(900, 1000), difficult=True),
)


def truth_of(boxes):
    return Truth(("cat", "dog"), {"image": TrueImage(("a.jpg",), 1000, 10, boxes, IGNORED)})


def oracle_with(accepted=(), boxes=BOXES, **options):
    def labels(image_ids):
        return [ImageLabels(each, "reviewed", tuple(accepted), (), (), ()) for each in image_ids]

    return SimulatedOracle(truth_of(boxes), labels, **options)


def label(box, class_name="cat"):
    return Label("label", class_name, box, "verified")


def page(boxes, invited=0):
    crops = tuple(Crop(str(n), IMAGE, "cat", box, 1, 1) for n, box in enumerate(boxes))
    return Page("task", "cat", crops, invited)


@pytest.mark.parametrize(
    ("box", "plain", "invited"),
    [
        (span(0, 29), NO, NO),
        (span(0, 30), NO, LOOSE),
        (span(0, 49), NO, LOOSE),
        (span(0, 50), YES, LOOSE),
        (span(0, 64), YES, LOOSE),
        (span(0, 66), YES, YES),
        (span(400, 450), Relabel("dog"), Relabel("dog")),
        (span(400, 449), NO, NO),
        (span(610, 620), SKIP, SKIP),
        (span(900, 960), SKIP, SKIP),
        (span(910, 920), NO, NO),
    ],
)
def test_answers_by_overlap(box, plain, invited):
    assert oracle_with().answer_page(page([box])) == [plain]
    assert oracle_with().answer_page(page([box], invited=1)) == [invited]


def test_the_threshold_is_an_option():
    assert oracle_with(min_iou=0.75).answer_page(page([span(0, 70), span(0, 80)])) == [NO, YES]


def test_no_more_are_called_loose_than_were_invited():
    answers = oracle_with().answer_page(page([span(0, 60), span(200, 260)], invited=1))
    assert answers == [LOOSE, YES]


def test_an_object_is_used_up_by_any_answer_that_leads_to_a_box():
    boxes = [span(0, 40), span(0, 100), *[span(200, 300)] * 2, *[span(400, 500)] * 2]
    answers = oracle_with().answer_page(page(boxes, invited=1))
    assert answers == [LOOSE, NO, YES, NO, Relabel("dog"), NO]


def test_what_the_project_holds_is_not_accepted_drawn_or_corrected_again():
    # The second box has the wrong class, so its object is still open.
    oracle = oracle_with([label(span(0, 80)), label(span(200, 300), "dog")])
    assert oracle.answer_page(page([span(0, 100), span(200, 300)])) == [NO, YES]

    edit = oracle.draw(Drawing("task", IMAGE, ("cat",)))
    assert ([each.box for each in edit.boxes], edit.complete) == ([span(200, 300)], True)

    taken, open_ = page([span(0, 40), span(200, 240)]).crops
    assert oracle.correct(Correction("task", taken)) is NO
    assert oracle.correct(Correction("task", open_)) == span(200, 300)


def test_errors_come_at_their_rate_and_do_not_depend_on_the_order():
    wrong = [Box(100 + x, 0, 150 + y, 10) for x in range(40) for y in range(40)]
    answers = oracle_with(error=0.1, seed=1).answer_page(page(wrong))
    assert answers.count(YES) / len(wrong) == pytest.approx(0.1, abs=0.025)
    assert oracle_with(error=0.1, seed=1).answer_page(page(wrong[::-1])) == answers[::-1]
    assert oracle_with(error=0.1, seed=2).answer_page(page(wrong)) != answers
    assert oracle_with(error=1).answer_page(page([span(0, 100), span(400, 500)])) == [NO, NO]


crowded = st.builds(lambda x, w: span(x, x + w), st.integers(0, 30), st.integers(20, 40))


@given(st.lists(crowded, max_size=5), st.lists(st.lists(crowded, max_size=5), max_size=4))
def test_a_careful_oracle_accepts_only_correct_boxes_however_objects_overlap(objects, pages):
    boxes, accepted = tuple(Annotation("cat", box) for box in objects), []
    for crops in pages:
        answers = oracle_with(accepted, boxes).answer_page(page(crops))
        accepted += [label(box) for box, a in zip(crops, answers, strict=True) if a is YES]
    assert all(each.correct for each in score_labels(truth_of(boxes), {"image": accepted}))


def test_a_box_on_an_ignored_object_counts_neither_way():
    accepted = [label(span(0, 80)), label(span(0, 70)), label(span(610, 620))]
    assert [each.iou for each in score_labels(truth_of(BOXES), {"image": accepted})] == [0.8, None]
