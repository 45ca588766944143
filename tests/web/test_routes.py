import io
import json
import tempfile
import zipfile

import pytest
from PIL import Image
from tests.support.review_app import accepted, accepted_ranks, image_ids, street_jpeg
from tests.support.services import wait_until

from yesbox import Box, DrawnBox, ImageEdit
from yesbox_services.web.routes import uploads


def lease(page):
    return wait_until(lambda: page.post("/api/tasks/next", json={}).json().get("task"))


def test_an_answer_sent_twice_is_recorded_once_under_the_browsers_name(backend, sign_in):
    project = backend.project(crops=4)
    page = sign_in(project)
    task = lease(page)
    body = {"answers": {task["crops"][1]["id"]: {"verdict": "yes"}}}
    for _ in range(2):
        page.post(f"/api/tasks/{task['id']}/page", json=body).raise_for_status()
    assert accepted_ranks(project) == [1]
    assert accepted(project)[0].reviewer == page.cookies["yesbox_reviewer"]


def test_an_edit_sent_twice_is_applied_once(backend, sign_in):
    project = backend.project(images=1)
    image_id = next(project.images()).id
    boxes = [DrawnBox("car", Box(0, 0, 50, 50)), DrawnBox("car", Box(100, 0, 150, 50))]
    removed, moved = project.edit_image(image_id, ImageEdit(boxes)).labels
    body = {
        "boxes": [
            {"class_name": "person", "box": [200.13, 10, 240, 90.07]},
            {"class_name": "car", "box": [110, 0, 160, 50], "replaces": moved.id},
        ],
        "removed_label_ids": [removed.id],
    }
    page = sign_in(project)
    for _ in range(2):
        page.post(f"/api/images/{image_id}/edit", json=body).raise_for_status()
    assert sorted(label.box.x1 for label in accepted(project)) == [110, 200.13]


def test_bad_requests_get_a_line_that_says_why(backend, sign_in):
    page = sign_in(backend.project(crops=4))
    task = lease(page)
    here, crop = f"/api/tasks/{task['id']}", task["crops"][0]
    image = f"/api/images/{crop['image']['id']}"
    relabel = {"answers": {crop["id"]: {"verdict": "relabel", "class_name": "dog"}}}
    inside_out = {"boxes": [{"class_name": "car", "box": [9, 9, 1, 1]}]}
    for reply, status, words in [
        (page.post(f"{here}/page", json=relabel), 400, "'dog'"),
        (page.post(f"{here}/page", json={"answers": {"a": {"verdict": "maybe"}}}), 422, "verdict"),
        (page.post(f"{here}/correction", json={"verdict": "yes"}), 422, "its box"),
        (page.post(f"{here}/undo"), 409, "no answer"),
        (page.post("/api/tasks/missing/page", json={"answers": {}}), 404, "'missing'"),
        (page.post(f"{image}/edit", json=inside_out), 400, "x1 < x2"),
        (page.get(f"{image}/picture?long_side=64&region=1"), 422, "region"),
        (page.get("/api/downloads/dataset.zip"), 409, "Review some"),
        (page.get("/api/downloads/dataset.zip?format=pdf"), 400, "'pdf'"),
        (page.get("/api/labels?origin=dreamt"), 400, "'dreamt'"),
        (page.post("/api/settings", json={"precision": 98}), 400, "such as 0.98"),
        (page.get("/api/downloads/model"), 404, "no model"),
    ]:
        assert (reply.status_code, words in reply.json()["message"]) == (status, True), reply.text


@pytest.mark.parametrize(("region", "size"), [([], (64, 48)), ([-10, 0, 30, 80], (32, 64))])
def test_pictures_are_jpegs_that_the_browser_may_keep(backend, sign_in, region, size):
    project = backend.project(images=1)
    path = f"/api/images/{next(project.images()).id}/picture"
    reply = sign_in(project).get(path, params={"long_side": 64, "region": region})
    assert Image.open(io.BytesIO(reply.content)).size == size
    assert "immutable" in reply.headers["Cache-Control"]


def test_images_are_listed_a_page_at_a_time(backend, sign_in):
    project = backend.project(images=3)
    page = sign_in(project)
    token = page.get("/api/images?limit=2").json()["next_page_token"]
    last = page.get("/api/images", params={"limit": 2, "page_token": token}).json()
    assert [(each["image"]["id"], each["state"]) for each in last["items"]] == [
        (list(project.images())[2].id, "untouched")
    ]
    assert last["next_page_token"] == ""


def test_an_upload_past_the_limit_is_refused_whether_or_not_it_states_its_size(
    backend, sign_in, monkeypatch
):
    project, jpeg = backend.project(images=0), street_jpeg(0)
    monkeypatch.setattr(uploads, "MAX_IMAGE_BYTES", len(jpeg))
    page = sign_in(project)
    for content in jpeg + b"!", iter([jpeg, b"!"]):
        reply = page.post("/api/uploads?name=a.jpg", content=content)
        assert "larger than the limit" in reply.json()["message"]
    assert page.post("/api/uploads?name=../b/a.jpg", content=jpeg).json() == {"known": False}
    assert [image.names for image in project.images()] == [("b/a.jpg",)]


def test_other_projects_are_served_below_their_ids(backend, sign_in):
    other = backend.project(images=0)
    page = sign_in(backend.project(images=0))
    assert page.get(f"/projects/{other.id}/api/project").json()["info"]["name"] == other.name
    assert page.get("/projects/missing/api/project").status_code == 404


def test_a_reviewers_token_is_refused_for_good_what_only_admins_may_do(backend, sign_in):
    project = backend.project(images=1)
    with backend.connect_as_reviewer(project) as client:
        page = sign_in(project, client)
        for reply in (
            page.post("/api/uploads?name=a.jpg", content=street_jpeg(1)),
            page.post("/api/images/delete", json={"image_ids": image_ids(project)}),
            page.post("/api/classes/merge", json={"class_name": "car", "into": "person"}),
            page.post("/api/settings", json={"votes": 2}),
            page.post("/api/reviewers/withdraw", json={"name": "ann"}),
            page.post("/api/audits/1/revoke"),
            page.post("/api/projects", json={"name": "mine"}),
        ):
            assert (reply.status_code, reply.json()["final"]) == (403, True)
            assert "needs an admin" in reply.json()["message"]


def test_the_dataset_is_a_zip_that_leaves_nothing_behind(backend, sign_in, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    project = backend.project(images=2)
    image = next(project.images())
    project.edit_image(image.id, ImageEdit([DrawnBox("car", Box(5, 6, 25, 36))], complete=True))
    reply = sign_in(project).get("/api/downloads/dataset.zip")
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        assert archive.read(f"images/{image.names[0]}") == project.download_image(image.id)
        coco = json.loads(archive.read("annotations.json"))
    assert [annotation["bbox"] for annotation in coco["annotations"]] == [[5, 6, 20, 30]]
    wait_until(lambda: not list(tmp_path.iterdir()))
