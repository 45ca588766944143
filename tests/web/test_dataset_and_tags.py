from playwright.sync_api import expect
from tests.support.review_app import accepted, crop_box, image_ids, rank_of
from tests.support.services import wait_until

from yesbox import DrawnBox, ImageEdit


def test_the_most_doubted_boxes_come_first_and_any_can_be_changed(backend, open_review):
    project = backend.project(images=1)
    boxes = [DrawnBox("car" if rank == 1 else "person", crop_box(rank)) for rank in (3, 0, 2, 1)]
    project.edit_image(image_ids(project)[0], ImageEdit(boxes))
    backend.publish_model(project)
    wait_until(lambda: not project.browse_labels().images_unchecked)
    review = open_review(project, "#dataset")
    review.expect_marks("person person car person")
    review.wait_until_ready()
    review.press("n", "2")
    review.press("i")
    expect(review.page.locator("#notices")).to_contain_text("you left marks unsaved")
    review.press("d")
    review.page.reload()
    review.expect_marks("Remove car car person")
    review.click("Apply 2 changes")
    expect(review.tiles).to_have_count(3)
    classes = {rank_of(label.box): label.class_name for label in accepted(project)}
    assert classes == {0: "person", 1: "car", 2: "car"}

    review.press("f", "2")
    review.expect_marks("person")
    review.press("e")
    review.expect_heading("street_0.jpg")
    review.wait_until_ready()
    review.press("ArrowDown", "Enter")
    expect(review.tiles).to_contain_text("corrected")
    review.press("Shift+F", "2")
    expect(review.page.get_by_text("No such box")).to_be_visible()


def test_tags_tell_absent_from_not_stated_and_begin_a_project(backend, open_review):
    project = backend.project(("cone", "sign"), images=4, start="tags")
    ids = image_ids(project)
    review = open_review(project)
    review.expect_heading("This project starts from tags")
    project.edit_image(ids[3], ImageEdit([DrawnBox("cone", crop_box(0))]))
    review.page.get_by_role("link", name="Tags").click()
    review.expect_marks(["Not stated"] * 3 + ["Present"])
    review.wait_until_ready()
    review.press("y", "Shift+N", "s", "n", "n")
    review.expect_marks(["Present", "Not stated", "Absent", "Present"])
    review.press("Enter")
    review.expect_heading("any sign")

    def tags():
        said = {each.image_id: each.tags for each in project.labels()}
        return [said.get(image_id, {}).get("cone") for image_id in ids]

    assert tags() == [True, None, False, True]
    review.press("f", "1")
    review.expect_heading("any cone")
    review.wait_until_ready()
    review.press("s", "Enter")
    review.expect_heading("any sign")
    assert tags() == [None, None, False, True]
