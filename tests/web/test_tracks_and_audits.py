import re

from playwright.sync_api import expect
from tests.support.review_app import accepted
from tests.support.services import wait_until

from yesbox import Page


def test_a_track_is_one_tile_of_which_one_crop_can_be_marked_apart(backend, open_review):
    project = backend.project(images=0, start="pretrained")
    for frame, image_id in enumerate(backend.add_frames(project, 40)):
        boxes = [(frame, 50, frame + 40, 130), (frame, 250, frame + 40, 330)]
        backend.offer(project, image_id, boxes, track=["upper", "lower"], probability=[0.9, 0.8])
    review = open_review(project)
    expect(review.page.get_by_role("group", name="One object in 3 frames")).to_have_count(2)
    review.expect_marks("Yes same same Yes same same")
    review.tiles.nth(1).click()
    review.expect_marks("No same same Yes same same")
    review.press("y", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowRight", "x")
    review.expect_marks("Yes same same Yes same No")
    review.answer()
    review.wait_until_saved()
    frames = {
        top: sorted(label.box.x1 for label in accepted(project) if label.box.y1 == top)
        for top in (50, 250)
    }
    assert frames == {50: list(range(40)), 250: list(range(20))}


def answer_until(project, wanted):
    """Says yes to every page before the first task for which `wanted` holds."""

    def step():
        task = project.next_task(wait_for_learning=True)
        if wanted(task):
            return task
        if isinstance(task, Page):
            project.answer_page(task, [True] * len(task.crops))
        return None

    return wait_until(step)


def test_an_audit_is_shown_unscored_in_its_own_order_and_can_be_revoked(backend, open_review):
    project = backend.project(images=6, start="pretrained")
    backend.learning.sure.add(project.id)
    review = open_review(project, "#overview")
    page = review.page
    review.click("Set the target")
    review.fill_in("Save", target="80")
    expect(page.get_by_text("80% precision")).to_be_visible()
    sample = answer_until(project, lambda task: isinstance(task, Page) and task.audit)
    project.release(sample)

    with page.expect_response("**/tasks/next") as reply:
        page.get_by_role("link", name="Review").click()
    crops = reply.value.json()["task"]["crops"]
    assert [crop["id"] for crop in crops] == [crop.id for crop in sample.crops[:12]]
    assert set(crops[0]) == {"id", "image", "class_name", "box"}
    expect(review.view.locator(".audit")).to_contain_text(
        re.compile(r"skip counts as wrong.*0 of \d+ seen")
    )
    review.press("u", "Shift+N")
    review.expect_marks("Yes " * 12)
    while project.audits()[0].state == "sampling":
        review.answer()
        review.wait_until_saved()

    review.press("o")
    page.get_by_text(f"{project.audits()[0].accepted} boxes accepted unseen").click()
    expect(page.locator(".audits").get_by_role("row", name="person")).to_be_visible()
    review.click("Revoke")
    review.fill_in("Revoke")
    expect(page.locator(".audits .chip").last).to_have_text("revoked")
    assert "audited" not in project.progress().boxes_by_origin
