from dataclasses import replace

import pytest
from tests.support.crowd import grid
from tests.support.services import wait_until

import yesbox
from yesbox import Box, ImageEdit
from yesbox.v1.oracle_pb2 import OfferCandidatesRequest
from yesbox.v1.resources_pb2 import Candidate
from yesbox_services.oracle import policy


def test_absent_is_not_the_same_as_not_stated(loop):
    image_id, project = loop.image_ids[0], loop.project
    assert project.set_tags({image_id: {"cat": True, "dog": False}}).changed == 2
    assert project.set_tags({image_id: {"cat": True}}).changed == 0
    assert (loop.labels().tags, project.progress().tags) == ({"cat": True, "dog": False}, 1)
    project.set_tags({image_id: {"cat": None, "dog": True}})
    assert loop.labels().tags == {"dog": True}
    with pytest.raises(yesbox.InvalidInput, match="True, False or None"):
        project.set_tags({image_id: ["cat"]})


def test_a_class_known_to_be_absent_is_not_asked_about(loop):
    loop.queue(grid(2), image=0)
    loop.project.set_tags({image_id: {"cat": False} for image_id in loop.image_ids[:2]})
    assert loop.queue(grid(2), image=1) == 0
    assert loop.queue(grid(2), image=1, class_id=2) == 2
    assert loop.project.next_task().class_name == "dog"
    assert loop.project.progress().likely_candidates == 0


def test_a_tag_does_not_overrule_a_box(loop):
    box = yesbox.DrawnBox("cat", yesbox.Box(0, 0, 9, 9))
    loop.project.edit_image(loop.image_ids[0], ImageEdit([box]))
    summary = loop.project.set_tags({loop.image_ids[0]: {"cat": False, "dog": False}})
    assert summary == yesbox.TagSummary(1, (loop.image_ids[0],))
    assert loop.labels().complete_classes == ("dog",)


def test_a_tagged_image_with_no_box_is_a_known_miss(loop_of):
    loop = loop_of(12)
    loop.offer({1: grid(1)})
    loop.project.answer_page(loop.project.next_task(), [True])
    loop.project.set_tags({loop.image_ids[1]: {"dog": True}})
    assert loop.labels(1).state == "partial"
    drawing = loop.project.next_task(sweep=True)
    assert (drawing.image.id, drawing.missed_class_names) == (loop.image_ids[1], ("dog",))


def test_the_tags_start_trains_on_tags_and_asks_for_no_drawing(loop):
    loop.project.update(start="tags")
    assert loop.project.next_task().phase == "empty"
    with pytest.raises(yesbox.NotReady, match="starts from tags"):
        loop.project.run_loop(type("Yes", (), {"answer_page": lambda self, page: []})())
    loop.project.set_tags({image_id: {"cat": True} for image_id in loop.image_ids})
    assert loop.project.next_task().phase == "working"
    assert not loop.finish_training().from_source
    assert isinstance(loop.work(lambda _: [(box, 0.6) for box in grid(12)]), yesbox.Page)


def test_a_known_miss_gets_its_doubtful_guesses_one_by_one_until_a_yes(loop_of, monkeypatch):
    monkeypatch.setattr(policy, "BLIND_SPOT_IMAGES", 0)
    monkeypatch.setattr(policy, "may_look_for_known_misses", lambda counts: False)
    monkeypatch.setattr(policy, "PROBE_CROPS", 0)
    monkeypatch.setattr(policy, "SPARSE_YIELD", 1e-9)
    loop = loop_of(6)
    missed, other = loop.image_ids[:2]
    loop.project.set_tags({missed: {"dog": True}})
    loop.work()
    assert loop.finish_training().thorough
    assert loop.work().phase == "finished"
    boxes = [Box(*box) for box in grid(4)]
    for image_id in (missed, other):
        guesses = [Candidate(class_id=2, box=box._asdict(), probability=0.01) for box in boxes]
        for guess, score in zip(guesses, (0.4, 0.6, 0.5, 0.1), strict=True):
            guess.score = score
        request = OfferCandidatesRequest(
            project_id=loop.project.id, image_id=image_id, candidates=guesses
        )
        loop.services.stubs.oracle.OfferCandidates(request)
    for box, answer in ((boxes[1], False), (boxes[2], True)):
        page = loop.work()
        assert [(crop.image.id, crop.box) for crop in page.crops] == [(missed, box)]
        loop.project.answer_page(page, [answer])
    assert isinstance(loop.work(), yesbox.Progress)


def test_the_tags_start_asks_for_at_most_a_tenth_by_hand():
    counts = policy.Counts(7, 7, 7, 0, 0, 0, 200, 15, 300, 0)
    assert policy.exact_boxes_left(counts) == 49
    assert policy.exact_boxes_left(replace(counts, from_tags=True)) == 5


def test_noes_alone_do_not_start_another_thorough_training():
    counts = policy.Counts(7, 7, 7, 0, 0, 0, 500, 0, 900, 0)
    assert policy.retraining_would_pay(counts, trained_lessons=750, trained_boxes=450)
    assert not policy.retraining_would_pay(counts, trained_lessons=750, trained_boxes=490)


def test_the_virtual_start_trains_on_its_source_and_takes_hard_negatives_from_empty_images(loop):
    loop.project.update_class("cat", name="person")
    loop.project.merge_class("dog", into="person")
    loop.project.update(start="virtual", detector="hog")
    loop.project.edit_image(loop.image_ids[0], ImageEdit(complete=True))
    assert loop.project.next_task().phase == "working"
    assert loop.finish_training().from_source
    page = loop.work(lambda _: [(box, 0.4) for box in grid(12)])
    assert loop.image_ids[0] not in {crop.image.id for crop in page.crops}
    loop.project.answer_page(page, [True] * len(page.crops))
    wait_until(
        lambda: loop.work(lambda _: [(box, 0.4) for box in grid(12)]) and loop.labels().rejected
    )
    assert len(loop.labels().rejected) == 12
    assert not any(not wanted.thorough for wanted in loop.trainings.drain())
