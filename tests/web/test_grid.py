import re

import pytest
from playwright.sync_api import expect
from tests.support.review_app import accepted, accepted_ranks, crop_box, rank_of, rejected_ranks

from yesbox import Box, DrawnBox, ImageEdit


def test_the_mouse_marks_crops_and_enter_records_what_is_shown(backend, open_review):
    project = backend.project(crops=8)
    review = open_review(project)
    tiles, mouse = review.tiles, review.page.mouse
    review.expect_marks("Yes Yes Yes Yes Yes Yes No No")

    tiles.nth(1).click()
    tiles.nth(3).click(modifiers=["Shift"])
    review.expect_marks("Yes No No No Yes Yes No No")

    tiles.nth(6).hover()
    tiles.nth(6).get_by_title("Yes up to here").click()
    review.expect_marks("Yes Yes Yes Yes Yes Yes Yes No")

    tiles.nth(2).hover()
    mouse.down()
    tiles.nth(5).hover()
    tiles.nth(3).hover()
    mouse.up()
    tiles.nth(0).click(button="right")
    review.page.get_by_role("menuitem", name="car").click()
    review.expect_marks("car Yes No No Yes Yes Yes No")
    expect(review.view.locator(".tally .chip")).to_have_text(["4 yes", "3 no", "1 other class"])

    review.answer()
    review.wait_until_saved()
    classes = {rank_of(label.box): label.class_name for label in accepted(project)}
    assert classes == {0: "car", 1: "person", 4: "person", 5: "person", 6: "person"}
    assert rejected_ranks(project) == [2, 3, 7]


def test_the_keyboard_alone_gives_every_answer(backend, open_review):
    project = backend.project(crops=8)
    review = open_review(project)
    review.wait_until_ready()
    review.press("Shift+N", "y", "s", "2", "Space", "Shift+ArrowRight")
    review.expect_marks("Yes Skip car Yes Yes No No No")
    review.press("ArrowRight", "u")
    review.expect_marks("Yes Skip car Yes Yes Yes No No")
    review.press("Control+z")
    review.expect_marks("Yes Skip car Yes Yes No No No")

    review.press("w")
    expect(review.page.get_by_alt_text("The whole image")).to_be_visible()
    review.press("Escape", "?")
    expect(review.page.get_by_role("dialog")).to_contain_text("Yes up to here")
    review.press("y", "Escape")

    review.answer()
    review.wait_until_saved()
    assert (accepted_ranks(project), rejected_ranks(project)) == ([0, 2, 3, 4], [5, 6, 7])


def test_a_loose_box_is_corrected_next_with_accepted_boxes_in_sight(backend, open_review):
    project = backend.project(("cone",), crops=20)
    image_id = next(image.id for image in project.images() if image.names == ("street_0.jpg",))
    project.edit_image(image_id, ImageEdit([DrawnBox("cone", Box(20, 20, 40, 40))]))
    review = open_review(project)
    expect(review.tiles.first.locator(".accepted")).to_be_visible()
    expect(review.view.locator(".accepted")).to_have_count(1)
    expect(review.view.locator(".invitation")).to_contain_text(re.compile("loose boxes.*0 marked"))
    review.press("l")
    expect(review.view.locator(".invitation")).to_contain_text("1 marked")
    review.answer()

    review.expect_heading("Tighten the box around this cone")
    review.wait_until_ready()
    expect(review.view.locator(".accepted")).to_be_visible()
    x1, y1, x2, y2 = crop_box(0)
    # Without Shift, a drag from the corner would move that corner.
    review.page.keyboard.down("Shift")
    review.drag((x1, y1), (x2, y2))
    review.page.keyboard.up("Shift")
    review.drag((x2, y2), (x2 - 10, y2 - 20))
    review.answer()
    expect(review.tiles).to_have_count(8)
    review.wait_until_saved()
    (corrected,) = (label for label in accepted(project) if label.origin == "corrected")
    assert corrected.box == pytest.approx((x1, y1, x2 - 10, y2 - 20), abs=0.5)


def test_undo_reaches_back_over_recorded_pages(backend, open_review):
    project = backend.project(crops=30)
    review = open_review(project)
    review.tiles.nth(0).click()
    review.answer()
    review.press("Shift+N")
    review.answer()
    third = review.task_id()

    review.press("b")
    review.expect_marks("No " * 12)
    review.press("z")
    review.expect_marks("No " + "Yes " * 11)
    assert accepted_ranks(project) == rejected_ranks(project) == []

    review.tiles.nth(1).click()
    review.answer()
    review.expect_marks("No " * 12)
    review.answer()
    assert review.task_id() == third
    review.wait_until_saved()
    assert accepted_ranks(project) == list(range(2, 12))


def test_a_double_press_does_not_record_the_page_behind(backend, open_review):
    project = backend.project(crops=24)
    review = open_review(project)
    review.wait_for_pictures(24)
    # The second press comes at once, but is handled late, as on a busy machine.
    review.page.evaluate("""async () => {
        const press = () => new KeyboardEvent("keydown", { key: "Enter", bubbles: true });
        await new Promise((resolve) => setTimeout(resolve, 300));
        for (const event of [press(), press()]) {
            document.body.dispatchEvent(event);
            await new Promise((resolve) => setTimeout(resolve, 300));
        }
    }""")
    review.wait_until_saved()
    assert accepted_ranks(project) == list(range(12))


def test_a_crop_whose_picture_failed_gets_no_verdict(backend, open_review):
    project = backend.project(images=2, crops=6)
    review = open_review(project)
    review.wait_until_ready()
    (unseen,) = (image.id for image in project.images() if image.names == ("street_1.jpg",))
    review.page.route(f"**/images/{unseen}/picture*", lambda route: route.abort())
    review.page.reload()
    review.expect_marks("Yes Skip Yes Skip No Skip")
    review.answer()
    review.wait_until_saved()
    assert (accepted_ranks(project), rejected_ranks(project)) == ([0, 2], [4])


def test_names_stay_text(backend, open_review):
    hostile = "<img src=x onerror=alert(1)>"
    project = backend.project((hostile,), images=1, crops=3, names=[f"{hostile}.jpg"])
    project.update_class(hostile, guideline=hostile)
    review = open_review(project)
    review.expect_heading(hostile)
    expect(review.view.locator(".guideline")).to_contain_text(hostile)
    review.press("e")
    review.expect_heading(f"{hostile}.jpg")
    review.press("o")
    expect(review.page.get_by_role("cell", name=hostile).first).to_be_visible()
    review.press("i")
    expect(review.page.get_by_role("link", name=f"{hostile}.jpg")).to_be_visible()
