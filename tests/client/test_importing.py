import threading

import pytest
from tests.support.label_files import coco, picture, write_files
from tests.support.uploads import create_project, noise_image

from yesbox import importing
from yesbox.errors import InvalidInput, NotFound, NotReady, Unavailable
from yesbox.importing import add_images, import_dataset, list_images
from yesbox.v1 import catalog_pb2, oracle_pb2, resources_pb2

CAT = ("cat", [10, 20, 30, 40])


@pytest.fixture
def stubs(start_services):
    return start_services("catalog", "oracle").stubs


@pytest.fixture
def project_id(stubs):
    return create_project(stubs, classes=["Cat"]).id


def labels_by_name(stubs, project_id):
    names = {image.id: image.names[0] for image in list_images(stubs, project_id)}
    listed = stubs.oracle.ListLabels(oracle_pb2.ListLabelsRequest(project_id=project_id))
    return {names[image.image_id]: image for image in listed.images}


def test_bad_files_are_refused_by_name_and_the_others_go_on(stubs, project_id, tmp_path):
    large = noise_image(0, (800, 600), "PNG")
    assert len(large) > importing.CHUNK_BYTES
    files = {
        "a/x.jpg": picture(1),
        "b/x.jpg": picture(2),
        "copy é.JPG": picture(1),
        "cut.jpg": noise_image(1)[:-500],
        "empty.png": b"",
        "really-a-png.jpg": large,
        "notes.txt": "",
        "._x.jpg": b"",
    }
    folder = write_files(tmp_path / "photos", files)
    (folder / "z.jpg").symlink_to("gone.jpg")
    progress = []
    summary = add_images(stubs, project_id, folder).wait(lambda *now: progress.append(now))

    assert (summary.images_added, summary.images_known) == (3, 1)
    assert summary.refused.keys() == {"cut.jpg", "empty.png", "z.jpg"}
    assert "truncated" in summary.refused["cut.jpg"]
    assert summary.notes == ("files that are not images, passed over: 1 (first: notes.txt)",)
    assert progress[-1] == (7, 7)
    stored = {image.id: list(image.names) for image in list_images(stubs, project_id)}
    assert list(stored.values()) == [["a/x.jpg", "copy é.JPG"], ["b/x.jpg"], ["really-a-png.jpg"]]
    assert all(name in stored[image_id] for name, image_id in summary.image_ids.items())


def test_an_empty_folder_fails_at_once_and_a_service_error_at_wait(stubs, project_id, tmp_path):
    folder = write_files(tmp_path / "photos", {".DS_Store": b""})
    with pytest.raises(InvalidInput, match="no images in"):
        add_images(stubs, project_id, folder)
    job = add_images(stubs, "no-such-project", write_files(folder, {"x.jpg": picture()}))
    with pytest.raises(NotFound):
        job.wait()


def test_it_runs_in_the_background_and_can_be_cancelled(stubs, project_id, tmp_path, monkeypatch):
    go, send = threading.Event(), stubs.catalog.AddImages
    monkeypatch.setattr(stubs.catalog, "AddImages", lambda requests: go.wait(10) and send(requests))
    job = add_images(stubs, project_id, write_files(tmp_path / "photos", {"x.jpg": picture()}))
    assert (job.ended, job.done, job.total) == (False, 0, 1)
    job.cancel()
    go.set()
    with pytest.raises(NotReady, match="cancelled"):
        job.wait()
    assert not list(list_images(stubs, project_id))


def test_a_broken_upload_goes_on_where_it_stopped(stubs, project_id, tmp_path, monkeypatch):
    send = stubs.catalog.AddImages

    def breaking_once(requests):
        monkeypatch.undo()
        yield from list(send(requests))[:2]
        raise Unavailable("The connection was lost.")

    monkeypatch.setattr(stubs.catalog, "AddImages", breaking_once)
    files = {f"{shade}.jpg": picture(shade) for shade in range(5)}
    summary = add_images(stubs, project_id, write_files(tmp_path / "photos", files)).wait()
    assert list(summary.image_ids) == list(files)
    assert summary.images_added + summary.images_known == 5


def test_a_labelled_set_arrives_once_however_often_it_is_imported(
    stubs, project_id, tmp_path, monkeypatch
):
    monkeypatch.setattr(importing, "_IMAGES_PER_BATCH", 2)
    labels = {
        "a.jpg": [(*CAT, {"iscrowd": 1}), ("hound", [50, 5, 20, 20], {"difficult": 1})],
        "b.jpg": [CAT],
        "cut.jpg": [CAT],
        "empty.jpg": [],
    }
    files = {f"val/{name}": picture(shade) for shade, name in enumerate([*labels, "new.jpg"])}
    files |= {"val/cut.jpg": noise_image(1)[:-500], "val/labels.json": coco(labels)}
    folder = write_files(tmp_path / "set", files)
    first = import_dataset(stubs, project_id, folder, {"hound": "dog"}).wait()
    again = import_dataset(stubs, project_id, folder, {"hound": "dog"}).wait()

    assert (first.images_added, first.labels_added, list(first.refused)) == (4, 3, ["val/cut.jpg"])
    assert (again.images_added, again.images_known, again.labels_added) == (0, 4, 0)
    assert {image.split for image in list_images(stubs, project_id)} == {"val"}
    project = stubs.catalog.GetProject(catalog_pb2.GetProjectRequest(project_id=project_id)).project
    assert [each.name for each in project.classes] == ["Cat", "dog"]
    stored = labels_by_name(stubs, project_id)
    assert {name: image.state for name, image in stored.items()} == dict.fromkeys(
        ["val/a.jpg", "val/b.jpg", "val/empty.jpg"], resources_pb2.IMAGE_STATE_COMPLETE
    )
    assert {(x.class_id, x.box.x2, x.crowd, x.difficult) for x in stored["val/a.jpg"].labels} == {
        (1, 40, True, False),
        (2, 70, False, True),
    }


def test_a_set_says_nothing_about_classes_that_it_lacks(stubs, project_id, tmp_path):
    files = {"x.jpg": picture(), "l.json": coco({"x.jpg": [("dog", CAT[1])]})}
    import_dataset(stubs, project_id, write_files(tmp_path / "set", files)).wait()
    stored = labels_by_name(stubs, project_id)["x.jpg"]
    assert list(stored.complete_class_ids) == [2]


def test_predictions_for_images_already_there_are_queued_not_believed(stubs, project_id, tmp_path):
    photos = write_files(tmp_path / "photos", {"a/x.jpg": picture(1), "b/x.jpg": picture(2)})
    ids = add_images(stubs, project_id, photos).wait().image_ids
    document = coco({"a/x.jpg": [], "b/x.jpg": [(*CAT, {"score": 0.75})]})
    path = write_files(tmp_path / "elsewhere", {"guesses.json": document}) / "guesses.json"
    summary = import_dataset(stubs, project_id, path, as_predictions=True).wait()

    assert (summary.labels_added, summary.predictions_added, summary.notes) == (0, 1, ())
    request = oracle_pb2.ListLabelsRequest(project_id=project_id, image_ids=[ids["b/x.jpg"]])
    (listed,) = stubs.oracle.ListLabels(request).images
    assert ([each.score for each in listed.likely], list(listed.labels)) == ([0.75], [])
    assert not any(each.complete_class_ids for each in labels_by_name(stubs, project_id).values())


def test_faulty_labels_change_nothing(stubs, project_id, tmp_path):
    files = {"x.jpg": picture(), "l.json": coco({"x.jpg": [CAT, ("dog", [1, 2])]})}
    with pytest.raises(InvalidInput, match="annotation 2"):
        import_dataset(stubs, project_id, write_files(tmp_path / "set", files))
    project = stubs.catalog.GetProject(catalog_pb2.GetProjectRequest(project_id=project_id)).project
    assert (project.image_count, len(project.classes)) == (0, 1)
