import pytest
from tests.support.crowd import check_concurrent_review, grid

import yesbox
from yesbox import DrawnBox, ImageEdit, Verdict
from yesbox_services.oracle import leases


def vote(loop, reviewer, answers):
    page = loop.project.next_task(reviewer=reviewer)
    loop.project.answer_page(page, {c.id: answers[int(c.box.x1) // 12] for c in page.crops})
    return page


def test_sixteen_reviewers_get_no_crop_twice_and_lose_no_verdict(loop):
    queued = sum(loop.queue(grid(60), image) for image in range(5))
    check_concurrent_review(loop.project, queued)


def test_a_lease_expires(loop_of, monkeypatch):
    loop = loop_of(5)
    loop.offer({0: grid(3)})
    page = loop.project.next_task(reviewer="ann")
    assert not isinstance(loop.project.next_task(reviewer="bob"), yesbox.Page)
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0)
    assert loop.project.next_task(reviewer="bob").crops == page.crops


@pytest.fixture
def voting(loop_of):
    """Three crops that need two votes. Two reviewers agree on the first two."""
    loop = loop_of(5)
    loop.project.update(votes=2)
    loop.offer({0: grid(3)})
    loop.first = vote(loop, "ann", [True, False, True])
    assert not loop.labels().labels
    assert not isinstance(loop.project.next_task(reviewer="ann"), yesbox.Page)
    vote(loop, "bob", [True, False, False])
    return loop


def test_agreement_decides_and_a_disagreement_goes_to_a_further_reviewer(voting):
    labels = voting.labels()
    assert [label.reviewer for label in labels.labels] == ["ann + bob"]
    assert (len(labels.rejected), len(labels.undecided)) == (1, 1)
    assert not isinstance(voting.project.next_task(reviewer="bob"), yesbox.Page)
    assert len(vote(voting, "cy", [None, None, True]).crops) == 1
    assert [label.reviewer for label in voting.labels().labels] == ["ann + bob", "ann + cy"]


def test_a_skip_passes_a_crop_on_to_the_next_reviewer(voting):
    vote(voting, "cy", [None, None, Verdict.SKIP])
    assert not isinstance(voting.project.next_task(reviewer="cy"), yesbox.Page)
    vote(voting, "di", [None, None, False])
    assert len(voting.labels().rejected) == 2


def test_undoing_a_vote_undoes_what_it_had_decided(voting):
    again = voting.project.undo(voting.first)
    assert not (voting.labels().labels or voting.labels().rejected)
    voting.project.answer_page(again, [True, False, False])
    assert (len(voting.labels().labels), len(voting.labels().rejected)) == (1, 2)


def test_withdrawing_a_voter_keeps_only_what_the_others_decide(voting):
    vote(voting, "cy", [None, None, True])
    assert voting.project.withdraw_reviewer("bob") == 3
    assert [label.box.x1 for label in voting.labels().labels] == [24]
    assert len(vote(voting, "cy", [True, True, None]).crops) == 2


def test_one_token_has_one_vote_under_any_name(voting):
    assert not isinstance(voting.project.next_task(reviewer="bob/again"), yesbox.Page)


def test_undoing_an_outvoted_vote_leaves_the_crop_decided(loop_of):
    loop = loop_of(5)
    loop.project.update(votes=2)
    loop.offer({0: grid(1)})
    _, outvoted, _ = (vote(loop, name, [name != "bob"]) for name in ("ann", "bob", "cy"))
    loop.project.answer_page(loop.project.undo(outvoted), [False])
    assert (loop.labels().state, len(loop.labels().labels)) == ("reviewed", 1)


def test_crops_that_wait_for_a_vote_are_decided_when_fewer_are_needed(loop_of):
    loop = loop_of(5)
    loop.project.update(votes=2)
    loop.offer({0: grid(2)})
    vote(loop, "ann", [True, False])
    loop.project.update(votes=1)
    loop.project.next_task()
    assert (len(loop.labels().labels), len(loop.labels().rejected)) == (1, 1)


def test_undoing_a_late_answer_leaves_the_first_one_standing(loop_of):
    loop = loop_of(5)
    loop.offer({0: grid(1)})
    late = loop.project.next_task(reviewer="ann")
    loop.project.release(late)
    vote(loop, "bob", [True])
    loop.project.answer_page(late, [True])
    loop.project.answer_page(loop.project.undo(late), [False])
    assert (len(loop.labels().labels), loop.labels().rejected) == (1, ())


def test_an_image_is_no_longer_complete_once_its_boxes_are_withdrawn(loop_of):
    loop = loop_of(5)
    loop.offer({0: grid(2)})
    page = vote(loop, "ann/laptop", [True, True])
    loop.project.edit_image(loop.image_ids[0], ImageEdit(complete=True), reviewer="bob")
    loop.project.withdraw_reviewer("ann")
    assert loop.labels().complete_classes == ("dog",)
    assert loop.project.next_task(reviewer="bob").crops == page.crops


def test_a_withdrawn_reviewers_crops_are_asked_again_and_their_removals_come_back(loop_of):
    loop = loop_of(5)
    loop.offer({0: grid(2)})
    vote(loop, "ann", [True, True])
    loop.offer({1: grid(2)})
    page = vote(loop, "vandal", [False, True])
    removed = loop.labels().labels[0]
    edit = ImageEdit([DrawnBox("dog", yesbox.Box(200, 200, 250, 250))], [removed.id], complete=True)
    loop.project.edit_image(loop.image_ids[0], edit, reviewer="vandal")

    assert loop.project.withdraw_reviewer("vandal") > 0
    assert loop.project.withdraw_reviewer("vandal") == 0
    assert [(each.reviewer, each.class_name) for each in loop.labels().labels] == [
        ("ann", "cat")
    ] * 2
    assert loop.labels().state == "reviewed"
    assert loop.labels(1).state == "untouched"
    assert loop.project.next_task(reviewer="ann").crops == page.crops
    with pytest.raises(yesbox.NotFound):
        loop.project.withdraw_reviewer("nobody")


def test_hidden_checks_measure_each_reviewer_and_add_no_box(loop_of):
    loop = loop_of(5)
    loop.project.update(check_share=0.5)
    known = {
        (image.image_id, label.box) for image in loop.project.labels() for label in image.labels
    }
    for image, name in enumerate(["careful", "careless"]):
        loop.offer({image: grid(48)})
        page = loop.project.next_task(reviewer=name)
        real = [crop.image.id == loop.image_ids[image] for crop in page.crops]
        right = [
            is_real or (c.image.id, c.box) in known
            for c, is_real in zip(page.crops, real, strict=True)
        ]
        answers = (
            right if name == "careful" else [r == yes for r, yes in zip(real, right, strict=True)]
        )
        loop.project.answer_page(page, answers, seconds_spent=4)
    accuracies = {each.name: each.accuracy for each in loop.project.reviewers()}
    assert accuracies == {"careful": 1, "careless": 0, "sdk": None}
    assert len(loop.boxes()) == 15 + 96
    assert not any(image.rejected for image in loop.project.labels())
    assert loop.project.history().review_seconds == 8
