"""Tags, negatives and videos, through the real catalog and oracle."""

import json
from pathlib import Path

import pytest
from tests.support.label_files import picture, write_files
from tests.support.services import LabelsOnlyProposals
from tests.support.video_files import write_video

from yesbox import ImageState, InvalidInput, connect
from yesbox.cli.datasets import import_files


@pytest.fixture
def running(start_services):
    return start_services("catalog", "oracle", proposals=LabelsOnlyProposals())


@pytest.fixture
def client(running):
    with connect(running.address, token=running.token) as connected:
        yield connected


@pytest.fixture
def run(invoke, running):
    return lambda *words, **more: invoke(
        *words, YESBOX_SERVER=running.address, YESBOX_TOKEN=running.token, **more
    )


def tags_of(project):
    names = {image.id: image.names[0] for image in project.images()}
    return {names[each.image_id]: dict(each.tags) for each in project.labels()}


def test_tags_come_with_their_images_and_a_fault_in_them_changes_nothing(run, client, tmp_path):
    files = {f"photos/{name}.jpg": picture(n) for n, name in enumerate(["a/x", "b/x", "b/y"])}
    files |= {
        "bad.csv": "y,cat\nx.jpg,dog",
        "good.csv": "file;cat;dog\na\\x.jpg;1;0\ny;;1\nz.jpg;1;1",
    }
    write_files(tmp_path, files)
    assert (
        "line 2: x.jpg could mean" in run("import", "photos", "--tags", "bad.csv", status=1).stderr
    )
    assert not client.list_projects()

    result = run("import", "photos", "--tags", "good.csv", "--start", "tags")
    assert result.stdout.splitlines()[1] == (
        "Tagged 2 images: 2 present, 1 absent (3 changed); new classes: cat, dog; 1 row refused."
    )
    assert "good.csv, line 4: no image is named z.jpg" in result.stderr
    project = client.get_project("default")
    assert tags_of(project) == {"a/x.jpg": {"cat": True, "dog": False}, "b/y.jpg": {"dog": True}}
    assert "(0 changed)" in run("import", "--tags", "good.csv").stdout
    assert project.import_tags("good.csv", exhaustive=True).changed == 1
    assert tags_of(project)["b/y.jpg"] == {"cat": False, "dog": True}


def test_tags_mean_the_images_that_come_with_them_not_earlier_namesakes(client, tmp_path):
    files = {"old/1.jpg": picture(1), "new/1.jpg": picture(2), "tags.csv": "1.jpg,cat"}
    write_files(tmp_path, files)
    project = client.create_project("pets")
    project.add_images(tmp_path / "old").wait()
    import_files(project, [str(tmp_path / "new")], tags=tmp_path / "tags.csv")
    (tagged,) = project.labels()
    assert project.download_image(tagged.image_id) == picture(2)
    with pytest.raises(InvalidInput, match=r"several images are named 1\.jpg"):
        project.import_tags(tmp_path / "tags.csv")


def test_folders_tag_and_negatives_lack_every_class(run, client, tmp_path):
    names = ["pets/cat/1.jpg", "pets/dog/1.jpg", "yard/2.jpg"]
    write_files(tmp_path, {name: picture(shade) for shade, name in enumerate(names)})
    assert "--classes" in run("import", "--negatives", "yard", status=1).stderr
    run("import", "pets", "--tags-from-folders", "--negatives", "yard")
    project = client.get_project("default")
    assert tags_of(project) == {
        "cat/1.jpg": {"cat": True},
        "dog/1.jpg": {"dog": True},
        "2.jpg": {"cat": False, "dog": False},
    }
    assert [each.state for each in project.labels()].count(ImageState.COMPLETE) == 1
    assert project.import_folder_tags(exhaustive=True).changed == 2
    assert "the project has none" in run("export", "out", "--format", "mot", status=1).stderr


def test_a_video_goes_in_once_and_comes_out_as_mot(run, client, tmp_path):
    write_video(tmp_path / "walk/walk.mp4", [1, 2, 2, 2, 5, 6], rate=30, qp="0")
    assert run("import", "walk").stdout == "Added 2 images.\n"
    rows = [f"{n},1,{11 + (n > 4)}.000,21.000,10.000,20.000,1,1,1" for n in range(1, 7)]
    write_files(tmp_path, {"walk/gt.txt": "\n".join(rows)})
    assert run("import", "walk").stdout.startswith("Added 2 images and 4 boxes of 1 class (mot)")
    moments = [image.moment for image in client.get_project("default").images()]
    assert [(at.frame, round(at.seconds * 30)) for at in moments] == [
        (1, 0),
        (4, 3),
        (5, 4),
        (6, 5),
    ]

    run("export", "out", "--format", "mot")
    assert Path("out/walk/gt/gt.txt").read_text().splitlines() == rows
    assert len(list(Path("out/walk/img1").iterdir())) == 6
    assert run("import", "out").stdout.startswith("Added 0 images and 0 boxes")
    run("export", "coco")
    listed = json.loads(Path("coco/annotations.json").read_text())["images"]
    assert len({image["split"] for image in listed}) == 1


def test_files_from_memory_are_added_and_can_be_deleted(client, tmp_path, monkeypatch):
    monkeypatch.setattr("yesbox.project.data._DELETIONS_PER_REQUEST", 2)
    project = client.create_project("pets")
    video = write_video(tmp_path / "clip.mp4", [1, 2]).read_bytes()
    files = {"a.jpg": picture(), "b.txt": b"no", ".DS_Store": b"", "clip.mp4": video}
    summary = project.upload(files.items())
    assert list(summary.image_ids) == ["a.jpg", "clip_000001.jpg", "clip_000002.jpg"]
    assert list(summary.refused) == ["b.txt"]
    assert project.delete_images(["0" * 64, *summary.image_ids.values()]) == 3
    assert not list(project.images())


def test_detect_takes_every_frame_and_its_file_can_be_imported(yesbox, server, project, tmp_path):
    server.training.add_model()
    write_video(write_files(tmp_path / "day", {"bad.mp4": "404"}) / "clip.mp4", range(3), rate=30)
    result = yesbox("detect", "day", "--out", "day/found.json", "--min-score", 0.5)
    assert result.stderr == "Refused bad.mp4: not a video, or a damaged one\n"
    assert "3 boxes in 3 images" in result.stdout
    assert "3 predictions to verify" in yesbox("import", "day", "--as-predictions").stdout


def test_a_model_that_is_not_onnx_is_not_called_so(yesbox, server, project):
    server.training.add_model(detector="hog", file_suffix=".yml")
    assert "Name it m.yml" in yesbox("export", "m.onnx", "--format", "onnx", status=1).stderr
    yesbox("export", "new", "--format", "model")
    assert Path("new/model.yml").read_text() == "model 1"
