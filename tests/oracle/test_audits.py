import uuid

import pytest
from tests.support.crowd import grid

import yesbox
from yesbox import Verdict
from yesbox.v1 import events_pb2 as events
from yesbox.v1.oracle_pb2 import ListCandidatesRequest
from yesbox.v1.resources_pb2 import Candidate

BOXES = [(box, 0.95) for box in grid(30)]


def next_task(loop):
    """Plays detection and training: every image has 30 boxes, and the ranker is sure of all."""
    while True:
        for wanted in loop.minings.drain(0.01):
            reply = loop.mined(wanted, BOXES)
            found = list(reply.candidates)
            for image_id in wanted.image_ids[1:]:
                for each in found:
                    copy = reply.candidates.add()
                    copy.CopyFrom(each)
                    copy.id, copy.image_id = uuid.uuid4().hex, image_id
            for each in reply.candidates:
                each.MergeFrom(Candidate(evidence=b"?"))
            loop.services.publish(reply)
        for wanted in loop.rankings.drain(0.01):
            request = ListCandidatesRequest(project_id=loop.project.id)
            ranks = [
                events.Rank(
                    candidate_id=c.candidate.id, probability=0.95, certainty=0.9, class_id=1
                )
                for c in loop.services.stubs.oracle.ListCandidates(request).candidates
            ]
            ranked = {"project_id": loop.project.id, "ticket": wanted.ticket, "ranks": ranks}
            loop.services.publish(events.CandidatesRanked(**ranked))
        for wanted in loop.trainings.drain(0.01):
            loop.registry.version += 1
            ended = events.TrainingEnded(project_id=loop.project.id, ticket=wanted.ticket)
            loop.services.publish(ended)
        task = loop.project.next_task(reviewer="ann", wait_for_learning=True)
        if isinstance(task, yesbox.Page) or task.phase != "working":
            return task


@pytest.fixture
def auditing(loop_of):
    """A loop that has just handed out the first page of an audit."""
    loop = loop_of(30)
    loop.project.update(precision=0.9)
    while not (page := next_task(loop)).audit:
        loop.project.answer_page(page, [True] * len(page.crops))
    loop.page = page
    return loop


def answer_sample(loop, answer):
    page, pages = loop.page, []
    while isinstance(page, yesbox.Page) and page.audit:
        pages.append(page)
        loop.project.answer_page(page, [answer(n) for n in range(len(page.crops))])
        page = next_task(loop)
    return pages


def test_a_right_sample_has_the_rest_accepted_unseen_and_they_can_be_revoked_together(auditing):
    project, first = auditing.project, auditing.page
    assert first.corrections_invited == 0
    assert len({crop.image.id for crop in first.crops}) > 10
    seen = {
        (c.image.id, c.box) for page in answer_sample(auditing, lambda _: True) for c in page.crops
    }
    (audit,) = project.audits()
    (counts,) = audit.classes
    assert (audit.state, counts.seen, counts.wrong) == ("accepted", len(seen), 0)
    assert audit.accepted == len(auditing.boxes("audited")) == counts.band - len(seen) > 300
    assert len(auditing.boxes()) == 15 + 27 * 30

    assert project.revoke_audit(1).state == "revoked"
    assert not auditing.boxes("audited")
    assert project.progress().likely_candidates == audit.accepted
    assert not next_task(auditing).audit


def test_anything_but_a_yes_is_wrong_and_a_poor_band_goes_back_to_review(auditing):
    answers = [
        Verdict.SKIP,
        Verdict.NO,
        yesbox.Relabel("dog"),
        *[True] * (len(auditing.page.crops) - 3),
    ]
    auditing.project.answer_page(auditing.page, answers)
    assert auditing.project.audits()[0].classes[0].wrong == 3
    page = next_task(auditing)
    auditing.project.answer_page(page, [False] * len(page.crops))
    assert auditing.project.audits()[0].state == "failed"
    assert not auditing.boxes("audited")
    assert auditing.project.progress().likely_candidates > 300


def test_a_released_sample_comes_again_and_an_audit_falls_with_its_verdicts(auditing):
    auditing.project.release(auditing.page)
    again = next_task(auditing)
    assert (again.audit, again.crops) == (True, auditing.page.crops)
    auditing.page = again
    answer_sample(auditing, lambda _: True)
    assert auditing.boxes("audited")
    auditing.project.undo(again)
    assert auditing.project.audits()[0].state == "revoked"
    assert not auditing.boxes("audited")


def test_turning_the_audit_off_gives_its_band_back(auditing):
    auditing.project.update(precision=0)
    auditing.project.answer_page(auditing.page, [True] * len(auditing.page.crops))
    assert auditing.project.audits()[0].state == "failed"
    assert not auditing.boxes("audited")


def test_without_a_target_nothing_is_accepted_unseen(loop_of):
    loop = loop_of(12)
    while isinstance(page := next_task(loop), yesbox.Page):
        loop.project.answer_page(page, [True] * len(page.crops))
    assert len(loop.boxes("verified")) == 9 * 30
    assert loop.project.audits() == []
