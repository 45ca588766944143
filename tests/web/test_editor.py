import pytest
from playwright.sync_api import expect
from tests.support.review_app import accepted, image_ids

from yesbox import Box, DrawnBox, ImageEdit


def shapes(project):
    """The accepted boxes from left to right, to within the mouse's precision."""
    labels = sorted(accepted(project), key=lambda label: label.box)
    return [(label.class_name, pytest.approx(label.box, abs=1.5)) for label in labels]


def states(project):
    return sorted(image.state for image in project.labels())


def test_boxes_are_drawn_moved_resized_relabelled_and_deleted(backend, open_review):
    project = backend.project()
    review = open_review(project)
    review.expect_heading("Draw a tight box around every person and car")
    review.wait_until_ready()
    review.drag((100, 100), (200, 300))
    # It starts inside the first box, runs backwards, and ends beyond the image's edge.
    review.drag((150, 250), (-15, 200))
    review.drag((400, 100), (500, 200))
    review.drag((300, 400), (350, 400))
    expect(review.page.locator(".box")).to_have_count(3)

    review.click_image(450, 150)
    review.press("Delete")
    review.click_image(180, 130)
    review.drag((180, 130), (280, 150))
    review.drag((300, 220), (340, 220))
    review.press("2")
    review.page.reload()
    review.answer()
    review.wait_until_saved()
    assert shapes(project) == [("person", (0, 200, 150, 250)), ("car", (200, 120, 340, 320))]
    assert states(project) == ["complete"]


def test_a_box_lands_on_the_same_pixels_after_zoom_and_pan(backend, open_review):
    project = backend.project()
    review = open_review(project)
    review.wait_until_ready()
    pivot, fitted = review.on_screen(300, 200), review.page.locator(".zoom-level").inner_text()
    review.page.mouse.move(*pivot)
    review.page.mouse.wheel(0, -600)
    expect(review.page.locator(".zoom-level")).not_to_have_text(fitted)
    assert review.on_screen(300, 200) == pytest.approx(pivot, abs=4)
    review.drag((300, 200), (320, 210), button="right")
    assert review.on_screen(280, 190) == pytest.approx(pivot, abs=4)

    review.drag((270, 180), (310, 220))
    review.answer("Shift+Enter")
    review.wait_until_saved()
    assert shapes(project) == [("person", (270, 180, 310, 220))]
    assert states(project) == ["reviewed"]


def test_skipping_records_nothing_but_empty_is_an_answer(backend, open_review):
    project = backend.project()
    review = open_review(project)
    review.wait_until_ready()
    review.drag((100, 100), (200, 300))
    review.answer("s")
    review.wait_until_saved()
    assert states(project) == []
    expect(review.page.get_by_role("button", name="Nothing to box here")).to_be_visible()
    review.answer()
    review.wait_until_saved()
    assert (states(project), accepted(project)) == (["complete"], [])


def test_any_image_can_be_edited_from_the_list_by_keyboard(backend, open_review):
    project = backend.project(images=1)
    boxes = [DrawnBox("car", Box(x, 100, x + 50, 150)) for x in (0, 100, 200)]
    untouched = project.edit_image(next(project.images()).id, ImageEdit(boxes)).labels[2]
    review = open_review(project)
    review.page.get_by_role("link", name="Images").click()
    review.expect_heading("1 image")
    review.press("ArrowRight", "Enter")
    review.wait_until_ready()
    review.press("+", "+", ".", "Delete", ".", "ArrowRight", "Shift+ArrowDown", "Alt+ArrowUp")
    review.press("Shift+Enter")
    expect(review.page.get_by_role("link", name="2 boxes · complete")).to_be_visible()
    moved, kept = sorted(accepted(project), key=lambda label: label.box)
    assert (moved.box, moved.origin, kept) == ((101, 99, 151, 151), "corrected", untouched)


def test_a_rough_box_is_snapped_on_request_or_as_it_is_drawn(backend, open_review):
    project = backend.project(images=1)
    backend.publish_model(project)
    review = open_review(project, f"#image/{image_ids(project)[0]}")
    review.wait_until_ready()

    def snapped_after(action):
        with review.page.expect_response("**/snap") as reply:
            action()
        reply.value.finished()
        review.page.wait_for_timeout(50)

    review.drag((100, 100), (200, 300))
    snapped_after(lambda: review.press("g"))
    review.page.get_by_label("Snap as I draw").click()
    snapped_after(lambda: review.drag((300, 100), (400, 300)))
    snapped_after(lambda: review.drag((500, 100), (600, 300)))
    review.press("z", "Enter")
    review.expect_heading("every person")
    review.wait_until_saved()
    boxes = [(110, 110, 190, 290), (310, 110, 390, 290), (500, 100, 600, 300)]
    assert shapes(project) == [("person", box) for box in boxes]


def test_the_sweep_offers_misses_and_finishes_the_dataset(backend, open_review):
    project = backend.project(images=2)
    plain, tagged = image_ids(project)
    project.edit_image(plain, ImageEdit([DrawnBox("car", Box(500, 300, 600, 400))]))
    project.set_tags({tagged: {"person": True}})
    hints = [(100, 100, 150, 200), (200, 100, 250, 200), (300, 100, 350, 200)]
    backend.offer(project, tagged, hints, probability=[0.12, 0.11, 0.1])
    review = open_review(project, "#sweep")
    expect(review.page.locator(".missed")).to_contain_text("tagged with person")
    review.wait_until_ready()
    review.click_image(325, 150)
    review.press("n", "y")
    expect(review.page.locator(".miss")).to_have_count(0)
    review.answer()
    review.answer()
    review.expect_heading("No image is left to sweep")
    assert states(project) == ["complete", "complete"]
    assert shapes(project)[:2] == [("person", hints[1]), ("person", hints[2])]

    review.press("r", "b")
    review.expect_heading("Does every person and car have a box?")
    assert states(project) == ["complete", "reviewed"]
