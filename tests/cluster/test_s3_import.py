import io

import pytest
from tests.support.servers import minio_of, settings_of, unique
from tests.support.uploads import noise_image
from tests.support.video_files import number_shown, write_video

import yesbox
from yesbox import InvalidInput
from yesbox.formats import find_images, read_dataset

pytestmark = pytest.mark.cluster


@pytest.fixture
def bucket(servers, monkeypatch, tmp_path):
    """`bucket({key: bytes})` fills a new one, and returns its URL."""
    s3, name, settings = minio_of(servers), unique("photos"), settings_of(servers)
    for variable in (
        "AWS_ENDPOINT_URL_S3",
        "AWS_SESSION_TOKEN",
        "AWS_REGION",
        "AWS_DEFAULT_REGION",
    ):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", settings["YESBOX_S3_ENDPOINT"])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", settings["YESBOX_S3_ACCESS_KEY"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", settings["YESBOX_S3_SECRET_KEY"])
    s3.make_bucket(name)

    def fill(objects):
        for key, data in objects.items():
            s3.put_object(name, key, io.BytesIO(data), len(data))
        return f"s3://{name}"

    return fill


def names(paths):
    return [file.name for file in find_images(paths).images]


def test_a_prefix_is_read_as_a_folder(bucket):
    keys = ["day/a b.jpg", "day/é/b.PNG", "day/.hidden/c.jpg", "day/notes.txt", "day2/d.jpg"]
    url = bucket({key: key.encode() for key in keys})
    assert names(f"{url}/day") == names(f"{url}/day/") == ["a b.jpg", "é/b.PNG"]
    assert names(url) == ["day/a b.jpg", "day/é/b.PNG", "day2/d.jpg"]
    assert names(f"{url}/day2/d.jpg") == ["d.jpg"]
    assert names([f"{url}/day/é", f"{url}/day2"]) == [
        f"{url[5:]}/day/é/b.PNG",
        f"{url[5:]}/day2/d.jpg",
    ]
    found = find_images(f"{url}/day")
    assert (found.images[0].read(), found.passed_over) == (b"day/a b.jpg", ("notes.txt",))


def test_a_labelled_set_reads_as_it_does_from_disk(bucket, street_folder):
    files = (path for path in street_folder.rglob("*") if path.is_file())
    url = bucket({f"val/{path.relative_to(street_folder)}": path.read_bytes() for path in files})
    remote, local = read_dataset(f"{url}/val"), read_dataset(street_folder)
    assert [(each.name, each.annotations, each.read()) for each in remote.images] == [
        (each.name, each.annotations, each.read()) for each in local.images
    ]
    assert {image.split for image in remote.images} == {"val"}


def test_images_are_imported_and_a_damaged_one_is_refused_by_name(bucket, start_services):
    url, running = bucket({"a.jpg": noise_image(0), "b.jpg": b"no"}), start_services("catalog")
    with yesbox.connect(running.address, token=running.token) as client:
        summary = client.create_project("yard").add_images(url).wait()
    assert (list(summary.image_ids), list(summary.refused)) == (["a.jpg"], ["b.jpg"])


def test_a_video_is_read_in_pieces(bucket, tmp_path, monkeypatch):
    monkeypatch.setattr("yesbox.formats.s3_source._PIECE_BYTES", 500)
    url = bucket({"clip.mov": write_video(tmp_path / "clip.mov", range(30)).read_bytes()})
    assert [number_shown(file) for file in find_images(url).images] == list(range(30))


def test_what_is_wrong_is_said(bucket, monkeypatch):
    url = bucket({"a.jpg": b""})
    for wrong, message in {
        f"{url}/b": "nothing under",
        f"{url}x": "not exist",
        "s3://": "bucket",
    }.items():
        with pytest.raises(InvalidInput, match=message):
            find_images(wrong)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    with pytest.raises(InvalidInput, match="AWS_SECRET_ACCESS_KEY"):
        find_images(url)
