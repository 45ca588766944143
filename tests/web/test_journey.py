import json
import re
import zipfile

from playwright.sync_api import expect
from tests.support.review_app import MODEL_BYTES, accepted_ranks, crop_box, street_jpeg
from tests.support.services import wait_until

from yesbox import Phase
from yesbox.v1 import events_pb2 as events
from yesbox.v1.resources_pb2 import Box, Candidate


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    return started.value


def test_a_newcomer_gets_from_an_empty_workspace_to_both_downloads(backend, open_review, tmp_path):
    # As `yesbox serve` leaves a new workspace: one project, with no class and no image.
    project = backend.project((), images=0)
    review = open_review(project)
    page = review.page
    review.expect_heading("What do you want to find?")
    page.keyboard.type("cone, bollard ,")
    review.press("Enter")
    review.expect_heading("Add your images")
    assert project.info().class_names == ("cone", "bollard")

    photos = tmp_path / "photos"
    (photos / "monday").mkdir(parents=True)
    (photos / "monday/street.jpg").write_bytes(street_jpeg(0))
    for name in "broken.png", "notes.txt", ".DS_Store":
        (photos / name).write_text("no picture")
    with page.expect_file_chooser() as chooser:
        review.click("Choose a folder")
    chooser.value.set_files(photos)
    expect(page.locator("#notices")).to_contain_text("Added 1 image. Left out 2 files.")
    review.click("See why")
    expect(page.get_by_role("dialog").locator("li")).to_have_count(2)
    review.press("Escape")
    review.click("Dismiss")

    review.expect_heading("every cone and bollard")
    review.wait_until_ready()
    review.drag((220, 270), (265, 320))
    review.answer()

    review.expect_heading("more verifying will not pay")
    with zipfile.ZipFile(download(page, "Download the dataset").path()) as archive:
        coco = json.loads(archive.read("annotations.json"))
    assert len(coco["annotations"]) == 1
    assert coco["images"][0]["file_name"].endswith("street.jpg")
    page.get_by_label("Format").select_option("yolo")
    with zipfile.ZipFile(download(page, "Download the dataset").path()) as archive:
        assert any(name.endswith("street.txt") for name in archive.namelist())
    model = download(page, "Download the model")
    assert (model.suggested_filename, model.path().read_bytes()) == (
        f"{project.name}-v1.onnx",
        MODEL_BYTES,
    )

    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("row", name="v1")).to_contain_text("not validated")
    expect(page.get_by_role("img", name=re.compile("Boxes over time.*: 1 box$"))).to_be_visible()
    page.get_by_placeholder("New class").fill("sign")
    review.press("Enter")
    expect(page.get_by_role("cell", name="sign", exact=True)).to_be_visible()


def test_waiting_says_why_and_a_failure_can_be_retried(backend, open_review):
    project = backend.project(crops=4)
    backend.learning.stalled.add(project.id)
    review = open_review(project)
    review.answer()
    expect(review.page.locator(".activity")).to_contain_text("Training")
    expect(review.page.get_by_text("dense head")).to_be_visible()

    backend.services.publish(events.WorkFailed(project_id=project.id, problem="The disk is full."))
    expect(review.page.get_by_text("The disk is full.")).to_be_visible()
    backend.learning.stalled.remove(project.id)
    review.page.get_by_role("button", name="Retry").click()
    review.expect_heading("more verifying will not pay")


def test_a_finished_project_can_go_on_with_unlikely_crops(backend, open_review):
    project = backend.project(images=1, start="pretrained")
    backend.learning.findings[project.id] = [
        Candidate(
            id=f"unlikely-{rank}",
            image_id=next(project.images()).id,
            class_id=1,
            box=Box(**crop_box(rank)._asdict()),
            probability=0.1 - rank / 1000,
        )
        for rank in range(14)
    ]
    review = open_review(project)
    # Before it stops, the loop tries the best twelve.
    review.expect_marks("No " * 12)
    review.answer()
    review.expect_heading("more verifying will not pay")
    assert project.progress().phase == Phase.FINISHED

    review.page.get_by_role("button", name="Go on with unlikely crops").click()
    review.expect_marks("No No")
    review.press("y")
    review.answer()
    wait_until(lambda: accepted_ranks(project) == [12])
