from playwright.sync_api import expect
from tests.support.review_app import accepted, accepted_ranks, street_jpeg
from tests.support.services import wait_until

from yesbox import Page


def test_renaming_and_merging_classes_loses_no_unsent_mark(backend, open_review):
    project = backend.project(("person", "car", "van"), crops=4, start="auto")
    review = open_review(project)
    review.wait_until_ready()
    review.press("3", "o")
    review.click("Edit person")
    review.page.get_by_label("Name", exact=False).last.fill("car")
    review.click("Save")
    expect(review.page.get_by_role("dialog")).to_contain_text("Merge the two instead")
    review.fill_in("Save", name="walker", guideline="Not riders.")
    review.click("Merge van")
    review.page.get_by_label("Into").select_option("car")
    review.fill_in("Merge")

    review.press("r")
    review.expect_heading("one walker")
    expect(review.view.locator(".guideline")).to_contain_text("Not riders.")
    review.expect_marks("car Yes No No")
    review.answer()
    review.wait_until_saved()
    project.info()
    assert sorted(label.class_name for label in accepted(project)) == ["car", "walker"]


def test_a_dropped_folder_is_added_and_images_are_deleted(backend, open_review, tmp_path):
    project = backend.project(images=1)
    (tmp_path / "yard/east").mkdir(parents=True)
    for seed, name in enumerate(["copy.jpg", "east/a.jpg", "b.JPG"]):
        (tmp_path / "yard" / name).write_bytes(street_jpeg(seed))
    review = open_review(project, "#images")
    review.expect_heading("1 image")
    review.drop(tmp_path / "yard")
    expect(review.page.locator("#notices")).to_contain_text("Added 2 images. 1 was here already.")
    review.expect_heading("3 images")

    review.page.get_by_label("Select yard/east/a.jpg").check()
    review.press("Delete", "Enter")
    expect(review.page.get_by_role("dialog")).to_have_count(0)
    assert project.info().image_count == 3, "Enter alone must not delete"
    review.click("Delete 1 image")
    review.fill_in("Delete")
    review.expect_heading("2 images")
    assert [image.names[0] for image in project.images()] == ["street_0.jpg", "yard/b.JPG"]


def test_an_admin_sets_up_a_team_withdraws_a_reviewer_and_adds_a_project(backend, open_review):
    project = backend.project(crops=4)
    task = wait_until(lambda: isinstance(t := project.next_task(reviewer="ann"), Page) and t)
    project.answer_page(task, [True] * 4, seconds_spent=120)
    review = open_review(project, "#overview")
    expect(review.page.get_by_text("spent reviewing, 30.0 s a box")).to_be_visible()
    review.click("Team settings")
    review.fill_in("Save", votes="2", share="5")
    assert (project.info().votes, project.info().check_share) == (2, 0.05)
    review.click("Withdraw ann")
    review.fill_in("Withdraw")
    expect(review.page.locator("#notices")).to_contain_text("Withdrew 4 answers by ann.")
    assert accepted_ranks(project) == []

    review.press("p")
    review.click("New project")
    review.page.keyboard.type("second yard\n")
    review.expect_heading("What do you want to find?")
    review.click("second yard")
    review.page.get_by_role("link", name=project.name).click()
    expect(review.tiles).to_have_count(4)


def test_a_reviewer_is_offered_nothing_that_only_admins_may_do(backend, open_review):
    project = backend.project(crops=4)
    with backend.connect_as_reviewer(project) as client:
        review = open_review(project, "#overview", client)
        main = review.page.locator("main")
        expect(main).to_contain_text("An admin downloads the results.")
        expect(main.locator("button")).to_have_count(1)
        expect(main.locator("input")).to_have_count(0)
        review.press("i")
        review.expect_heading("3 images")
        expect(main.get_by_role("button")).to_contain_text(["Previous", "Next"])
        expect(main.locator("input")).to_have_count(0)
        review.page.close()
