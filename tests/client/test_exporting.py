import json

import pytest
from PIL import Image
from tests.support.label_files import PHOTO_FORMATS, contents, picture
from tests.support.uploads import create_project, upload

from yesbox.errors import AlreadyExists, InvalidInput, NotReady
from yesbox.exporting import export_dataset
from yesbox.importing import import_dataset, list_images
from yesbox.v1 import oracle_pb2, resources_pb2
from yesbox.v1.oracle_pb2 import ImportedImage
from yesbox_services.oracle import exports

BOX = resources_pb2.Box(x1=10, y1=20, x2=40, y2=160)
CAT = resources_pb2.Label(class_id=1, box=BOX)


@pytest.fixture
def stubs(start_services):
    return start_services("catalog", "oracle").stubs


@pytest.fixture
def project_id(stubs):
    """Holds an image in each state. Each is stored sideways, so an export re-encodes it."""
    project_id = create_project(stubs, classes=["cat"]).id
    names = ["complete", "negative", "reviewed", "partial", "untouched"]
    files = {f"a/{name}.jpg": picture(shade, orientation=6) for shade, name in enumerate(names)}
    files["b/copy.jpg"] = files["a/complete.jpg"]
    ids = [response.image.id for response in upload(stubs, project_id, files)]
    elsewhere = resources_pb2.Box(x1=60, y1=20, x2=90, y2=60)
    likely = resources_pb2.ScoredBox(class_id=1, box=elsewhere, score=0.9)
    images = [
        ImportedImage(image_id=ids[0], labels=[CAT], complete_class_ids=[1]),
        ImportedImage(image_id=ids[1], complete_class_ids=[1]),
        ImportedImage(image_id=ids[2], labels=[CAT]),
        ImportedImage(image_id=ids[3], labels=[CAT], predictions=[likely]),
    ]
    stubs.oracle.ImportLabels(oracle_pb2.ImportLabelsRequest(project_id=project_id, images=images))
    return project_id


def test_coco_holds_reviewed_and_complete_images_upright_and_marked(stubs, project_id, tmp_path):
    out, progress = tmp_path / "out", []
    summary = export_dataset(stubs, project_id, out, on_progress=lambda *now: progress.append(now))
    document = json.loads((out / "annotations.json").read_bytes())

    assert {image["file_name"]: image["complete"] for image in document["images"]} == {
        "complete.jpg": True,
        "negative.jpg": True,
        "reviewed.jpg": False,
    }
    assert document["images"][0]["source_names"] == ["a/complete.jpg", "b/copy.jpg"]
    assert [
        (each["image_id"], each["bbox"], each["origin"]) for each in document["annotations"]
    ] == [
        (1, [10, 20, 30, 140], "imported"),
        (3, [10, 20, 30, 140], "imported"),
    ]
    for image in document["images"]:
        with Image.open(out / "images" / image["file_name"]) as pixels:
            assert pixels.size == (image["width"], image["height"]) == (100, 200)
            assert not pixels.getexif()
    assert (summary.images_complete, summary.images_reviewed, summary.images_left_out) == (2, 1, 2)
    assert document["info"]["estimated_unboxed_objects"] == summary.estimated_unboxed > 0
    assert progress == [(1, 3), (2, 3), (3, 3)]


def test_only_complete_leaves_no_reviewed_image_from_before(stubs, project_id, tmp_path):
    export_dataset(stubs, project_id, tmp_path / "out")
    export_dataset(stubs, project_id, tmp_path / "out", only_complete=True)
    assert contents(tmp_path / "out/images").keys() == {"complete.jpg", "negative.jpg"}


@pytest.mark.parametrize("format", PHOTO_FORMATS)
def test_an_export_imported_again_keeps_reviewed_apart(stubs, project_id, tmp_path, format):
    export_dataset(stubs, project_id, tmp_path / "out", format)
    other_id = create_project(stubs, "other", classes=[]).id
    import_dataset(stubs, other_id, tmp_path / "out").wait()
    names = {image.id: image.names[0].split("/")[-1] for image in list_images(stubs, other_id)}
    listed = stubs.oracle.ListLabels(oracle_pb2.ListLabelsRequest(project_id=other_id)).images
    assert {names[each.image_id]: (each.state, len(each.labels)) for each in listed} == {
        "complete.jpg": (resources_pb2.IMAGE_STATE_COMPLETE, 1),
        "negative.jpg": (resources_pb2.IMAGE_STATE_COMPLETE, 0),
        "reviewed.jpg": (resources_pb2.IMAGE_STATE_REVIEWED, 1),
    }


@pytest.mark.parametrize("format", PHOTO_FORMATS)
def test_importing_its_own_export_changes_nothing_in_a_project(stubs, project_id, tmp_path, format):
    export_dataset(stubs, project_id, tmp_path / "before", format)
    summary = import_dataset(stubs, project_id, tmp_path / "before").wait()
    export_dataset(stubs, project_id, tmp_path / "after", format)
    assert (summary.images_added, summary.labels_added) == (0, 0)
    assert contents(tmp_path / "before") == contents(tmp_path / "after")


def test_nothing_to_export_or_an_unknown_format_makes_no_folder(stubs, tmp_path):
    project_id = create_project(stubs).id
    with pytest.raises(NotReady, match="No image is reviewed"):
        export_dataset(stubs, project_id, tmp_path / "out")
    with pytest.raises(InvalidInput, match="coco, yolo, voc"):
        export_dataset(stubs, project_id, tmp_path / "out", "csv")
    assert not (tmp_path / "out").exists()


def test_a_json_file_gets_the_labels_alone_under_the_images_own_names(stubs, project_id, tmp_path):
    folder = export_dataset(stubs, project_id, tmp_path / "folder").folder
    for _ in ("new", "over an earlier export"):
        summary = export_dataset(stubs, project_id, tmp_path / "labels.JSON")
    alone = json.loads((tmp_path / "labels.JSON").read_bytes())

    names = [image["file_name"] for image in alone["images"]]
    assert names == ["a/complete.jpg", "a/negative.jpg", "a/reviewed.jpg"]
    whole = json.loads((folder / "annotations.json").read_bytes())
    assert alone["annotations"] == whole["annotations"] != []
    assert [each["split"] for each in alone["images"]] == [i["split"] for i in whole["images"]]
    assert (summary.images_complete, summary.images_reviewed, summary.boxes) == (2, 1, 2)
    assert summary.notes == ()
    with pytest.raises(AlreadyExists, match="goes with the images beside it"):
        export_dataset(stubs, project_id, folder / "annotations.json")


def test_labels_alone_overwrite_nothing_else_and_are_only_coco(stubs, project_id, tmp_path):
    (own := tmp_path / "annotations.json").write_text('{"images": []}')
    with pytest.raises(AlreadyExists, match="not from an export"):
        export_dataset(stubs, project_id, own)
    assert own.read_text() == '{"images": []}'
    with pytest.raises(InvalidInput, match="For yolo, name a folder"):
        export_dataset(stubs, project_id, tmp_path / "labels.json", "yolo")


def test_labels_alone_tell_of_images_that_share_a_name(stubs, project_id, tmp_path):
    (other,) = upload(stubs, project_id, {"a/complete.jpg": picture(99)})
    negative = ImportedImage(image_id=other.image.id, complete_class_ids=[1])
    request = oracle_pb2.ImportLabelsRequest(project_id=project_id, images=[negative])
    stubs.oracle.ImportLabels(request)
    (note,) = export_dataset(stubs, project_id, tmp_path / "labels.json").notes
    assert "share a name" in note and "2 (first: a/complete.jpg)" in note


def test_labels_that_come_in_many_messages_stay_with_their_images(
    stubs, project_id, tmp_path, monkeypatch
):
    export_dataset(stubs, project_id, tmp_path / "at-once.json")
    monkeypatch.setattr(exports, "ROWS_A_MESSAGE", 1)
    export_dataset(stubs, project_id, tmp_path / "in-parts.json")
    assert (tmp_path / "in-parts.json").read_bytes() == (tmp_path / "at-once.json").read_bytes()
