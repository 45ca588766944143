import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import yesbox
from yesbox import DrawnBox, ImageEdit, Relabel, Verdict
from yesbox.types import Box
from yesbox.v1.oracle_pb2 import ListLabelsRequest
from yesbox_services.oracle import leases


def spread(count):
    return [
        Box(20 * (i % 20), 20 * (i // 20), 20 * (i % 20) + 10, 20 * (i // 20) + 10)
        for i in range(count)
    ]


def held(labels):
    return sorted((label.class_name, label.box, label.origin) for label in labels.labels)


def test_each_kind_of_answer_leaves_its_own_trace(loop):
    boxes = spread(5)
    loop.queue(boxes)
    page = loop.project.next_task(reviewer="ann")
    assert [crop.box for crop in page.crops] == boxes
    loop.project.answer_page(page, [True, False, Relabel("dog"), Verdict.LOOSE, Verdict.SKIP])
    correction = loop.project.next_task(reviewer="ann")
    loop.project.answer_correction(correction, Box(61, 1, 69, 9))

    labels = loop.labels()
    assert held(labels) == [
        ("cat", boxes[0], "verified"),
        ("cat", Box(61, 1, 69, 9), "corrected"),
        ("dog", boxes[2], "verified"),
    ]
    assert {label.reviewer for label in labels.labels} == {"ann"}
    assert [each.box for each in labels.rejected] == [boxes[1]]
    assert [each.box for each in labels.undecided] == [boxes[4]]
    assert labels.state == "partial"


def test_a_repeated_answer_changes_nothing(loop):
    loop.queue(spread(2))
    page = loop.project.next_task()
    loop.project.answer_page(page, [True, False])
    before = loop.project.progress()
    loop.project.answer_page(page, [False, True])
    assert loop.project.progress() == before
    assert (before.boxes, before.crops_judged, loop.labels().state) == (1, 2, "reviewed")


def test_a_judged_box_is_not_asked_about_again(loop):
    accepted, rejected = Box(0, 0, 100, 100), Box(200, 0, 300, 100)
    loop.queue([accepted, rejected])
    loop.project.answer_page(loop.project.next_task(), [True, False])

    assert loop.queue([Box(0, 0, 100, 60), Box(200, 0, 300, 85)]) == 0
    # A no speaks of one box and one class.
    assert loop.queue([Box(200, 0, 300, 75)]) == 1
    loop.project.answer_page(loop.project.next_task(), [False])
    assert loop.queue([rejected], class_id=2) == 1


def test_a_skipped_crop_is_dropped_if_its_object_got_a_box_meanwhile(loop):
    judged, skipped = spread(2)
    loop.queue([judged, skipped])
    page = loop.project.next_task(reviewer="ann")
    drawn = ImageEdit([DrawnBox("cat", skipped)])
    loop.project.edit_image(loop.image_ids[0], drawn, reviewer="bob")
    loop.project.answer_page(page, [True, Verdict.SKIP])
    assert not loop.labels().undecided


def test_undo_takes_back_a_page_and_the_corrections_that_followed(loop):
    loop.queue(spread(3))
    page = loop.project.next_task()
    loop.project.answer_page(page, [True, False, Verdict.LOOSE])
    loop.project.answer_correction(loop.project.next_task(), Box(41, 1, 49, 9))

    again = loop.project.undo(page)
    assert loop.project.undo(page).id == again.id != page.id
    assert (loop.labels().labels, loop.labels().rejected) == ((), ())
    loop.project.answer_page(again, [False, True, True])
    progress = loop.project.progress()
    assert (progress.boxes, progress.crops_judged) == (2, 3)


def test_an_earlier_place_in_the_log_reads_as_it_was(loop):
    image_id = loop.image_ids[0]
    drawn = loop.project.edit_image(image_id, ImageEdit([DrawnBox("cat", Box(1, 1, 50, 50))]))
    position = loop.project.progress().log_position
    moved = DrawnBox("dog", Box(2, 2, 60, 60), replaces=drawn.labels[0].id)
    loop.project.edit_image(image_id, ImageEdit([moved], complete=True))

    request = ListLabelsRequest(project_id=loop.project.id, log_position=position)
    (then,) = loop.services.stubs.oracle.ListLabels(request).images
    assert ([label.box.x2 for label in then.labels], then.complete_class_ids) == ([50], [])
    assert held(loop.labels()) == [("dog", Box(2, 2, 60, 60), "corrected")]


def test_a_new_class_makes_complete_images_incomplete(loop):
    loop.project.edit_image(loop.image_ids[0], ImageEdit([], complete=True))
    assert loop.labels().state == "complete"
    loop.project.add_classes(["fox"])
    assert loop.labels().state == "partial"
    assert loop.project.progress().images_complete == 0


@pytest.mark.parametrize("box", [(5, 5, 5, 9), (500, 0, 600, 9), (0, 0, float("nan"), 9)])
def test_a_bad_box_is_refused_with_all_of_its_edit(loop, box):
    edit = ImageEdit([DrawnBox("cat", Box(1, 1, 9, 9)), DrawnBox("cat", Box(*box))])
    with pytest.raises(yesbox.InvalidInput):
        loop.project.edit_image(loop.image_ids[0], edit)
    assert loop.project.progress().log_position == 0


def test_an_expired_page_goes_to_another_and_only_the_first_answer_counts(loop, monkeypatch):
    loop.queue(spread(2))
    slow = loop.project.next_task(reviewer="slow")
    monkeypatch.setattr(leases, "LEASE_SECONDS", -1)
    quick = loop.project.next_task(reviewer="quick")
    assert [crop.id for crop in quick.crops] == [crop.id for crop in slow.crops]

    loop.project.answer_page(quick, [True, Verdict.SKIP])
    loop.project.answer_page(slow, [False, True])
    assert sorted(label.reviewer for label in loop.labels().labels) == ["quick", "slow"]
    assert loop.labels().rejected == ()


def test_reviewers_at_once_never_share_a_crop(loop):
    for image in range(5):
        loop.queue(spread(60), image)

    def review(name):
        seen = []
        while isinstance(page := loop.project.next_task(reviewer=name, max_crops=7), yesbox.Page):
            loop.project.answer_page(page, [True] * len(page.crops))
            seen += [crop.id for crop in page.crops]
        return seen

    with ThreadPoolExecutor(6) as pool:
        seen = [crop for crops in pool.map(review, "abcdef") for crop in crops]
    assert len(seen) == len(set(seen)) == loop.project.progress().boxes == 300


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_answers_and_undos_leaves_what_was_last_said(loop, seed):
    rng, said, answered = random.Random(seed), {}, []
    loop.queue(spread(40))
    while isinstance(page := loop.project.next_task(max_crops=rng.randint(1, 8)), yesbox.Page):
        if rng.random() < 0.2:
            loop.project.release(page)
            continue
        answers = [rng.choice([True, False, Relabel("dog")]) for _ in page.crops]
        loop.project.answer_page(page, answers)
        said |= {crop.box: answer for crop, answer in zip(page.crops, answers, strict=True)}
        answered.append(page)
        if rng.random() < 0.3:
            loop.project.undo(answered.pop(rng.randrange(len(answered))))

    labels = loop.labels()
    stored = {each.box: False for each in labels.rejected}
    stored |= {x.box: x.class_name == "cat" or Relabel("dog") for x in labels.labels}
    assert stored == said
    assert len(labels.labels) + len(labels.rejected) == 40
    assert loop.project.progress().boxes == len(labels.labels)


def test_a_correction_that_lands_on_a_verified_box_replaces_it(loop):
    loop.queue([Box(0, 0, 100, 100), Box(40, 0, 160, 100)])
    page = loop.project.next_task()
    loop.project.answer_page(page, [True, Verdict.LOOSE])
    loop.project.answer_correction(loop.project.next_task(), Box(10, 0, 125, 100))
    assert held(loop.labels()) == [("cat", Box(10, 0, 125, 100), "corrected")]
    loop.project.undo(page)
    assert held(loop.labels()) == []


def test_two_boxes_on_one_object_do_not_both_become_labels(loop):
    loop.queue([Box(0, 0, 100, 100), Box(0, 0, 100, 65)])
    first = loop.project.next_task()
    ahead = loop.project.next_task(held=[first])
    for page in (first, ahead):
        assert len(page.crops) == 1
        loop.project.answer_page(page, [True])
    assert held(loop.labels()) == [("cat", Box(0, 0, 100, 100), "verified")]


def test_a_page_that_is_still_on_screen_is_not_handed_out_again(loop, monkeypatch):
    loop.queue(spread(4))
    shown = loop.project.next_task(max_crops=2)
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0)
    ahead = loop.project.next_task(max_crops=2, held=[shown])
    assert [crop.box for crop in ahead.crops] == spread(4)[2:]
