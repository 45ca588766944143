import os
import zipfile

import pytest
from tests.support.label_files import boxes_of, picture, write_files, write_zip

from yesbox.errors import InvalidInput
from yesbox.formats import find_images, sources
from yesbox.formats.sorting import sort_paths

CLUTTERED = {
    "a/x.JPG": b"1",
    "b/x.JPG": b"2",
    "b/x.png": b"3",
    "é + 100% 猫 [1].heic": b"4",
    "notes.txt": b"",
    ".DS_Store": b"",
    "a/._x.JPG": b"",
    "a/Thumbs.db": b"",
    "__MACOSX/a/y.jpg": b"",
    ".thumbnails/z.jpg": b"",
}


def found(paths):
    return {file.name: file.read() for file in find_images(paths).images}


@pytest.mark.parametrize("write", [write_files, write_zip])
def test_a_folder_or_a_zip_gives_its_images_and_no_clutter(tmp_path, write):
    source = write(tmp_path / "photos.zip", CLUTTERED)
    assert found(source) == dict(list(CLUTTERED.items())[:4])
    assert find_images(source).passed_over == ("notes.txt",)


def test_namesakes_from_several_paths_or_a_glob_stay_apart(tmp_path):
    write_files(tmp_path, CLUTTERED)
    expected = {"a/x.JPG": b"1", "b/x.JPG": b"2"}
    assert found([tmp_path / "a", tmp_path / "b/x.JPG", tmp_path / "a/x.JPG"]) == expected
    assert found(f"{tmp_path}/[ab]/*.JPG") == expected


def test_names_that_are_not_utf8_stay_apart(tmp_path):
    write_files(tmp_path, {os.fsdecode(b"\xe9.jpg"): b"1", os.fsdecode(b"\xe8.jpg"): b"2"})
    assert found(tmp_path) == {"%E9.jpg": b"1", "%E8.jpg": b"2"}


def test_a_glob_may_match_labelled_sets_or_label_files(tmp_path):
    files = {"photos/p.jpg": picture(), "README.md": "", "set/classes.txt": "cat"}
    for name in "abc":
        files |= {f"set/images/{name}.jpg": picture(), f"set/labels/{name}.txt": "0 .5 .5 .2 .2"}
    write_files(tmp_path, files)
    (whole,), plain = sort_paths([f"{tmp_path}/*"], {}, [], 0)
    assert (len(whole.images), plain) == (3, [str(tmp_path / "photos")])
    (part,), plain = sort_paths([f"{tmp_path}/set/labels/[ab].txt"], {}, [], 0)
    assert (list(boxes_of(part)), part.class_names) == (["images/a.jpg", "images/b.jpg"], ("cat",))


def test_a_named_file_is_taken_whatever_its_extension_or_brackets(tmp_path):
    write_files(tmp_path, {"scan[1].dat": b"1"})
    assert found(tmp_path / "scan[1].dat") == {"scan[1].dat": b"1"}


def test_an_export_among_the_photos_is_not_more_photos(tmp_path):
    write_files(tmp_path, {"x.jpg": b"1", "out/yesbox-export.json": {}, "out/images/x.jpg": b"2"})
    assert found(tmp_path) == {"x.jpg": b"1"}
    assert found(tmp_path / "out") == {"images/x.jpg": b"2"}


def test_links_are_followed_but_not_in_circles_and_a_pipe_is_never_opened(tmp_path):
    write_files(tmp_path, {"elsewhere/x.jpg": b"1", "photos/y.jpg": b"2"})
    (tmp_path / "photos/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "photos/again").symlink_to(tmp_path / "photos")
    os.mkfifo(tmp_path / "photos/pipe.jpg")
    assert [file.name for file in find_images(tmp_path / "photos").images] == [
        "linked/x.jpg",
        "y.jpg",
    ]


def test_names_in_a_zip_cannot_lead_upwards(tmp_path):
    archive = write_zip(tmp_path / "a.zip", {"../../x.jpg": b"1", "/y.jpg": b"2", "w\\z.jpg": b"3"})
    assert found(archive) == {"x.jpg": b"1", "y.jpg": b"2", "w/z.jpg": b"3"}


@pytest.mark.parametrize(
    ("name", "message"),
    [("", "no images in"), ("gone", "no file or folder"), ("cut.zip", "zip cannot be read")],
)
def test_a_source_without_images_is_one_clear_error(tmp_path, name, message):
    write_files(tmp_path, {".DS_Store": b"", "cut.zip": b"PK\x03\x04"})
    with pytest.raises(InvalidInput, match=message):
        find_images(tmp_path / name)


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.tif").open("wb") as file:
        file.truncate(sources.MAX_IMAGE_BYTES + 1)
    with pytest.raises(InvalidInput, match=r"huge\.tif: larger than the limit of 200 MB"):
        found(tmp_path)


@pytest.mark.parametrize(("claimed", "message"), [(10**12, "500 GB"), (10, "cannot be read")])
def test_a_zip_that_is_too_large_or_understates_its_size_is_refused(tmp_path, claimed, message):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.jpg", bytes(10**6))
        archive.getinfo("x.jpg").file_size = claimed
    with pytest.raises(InvalidInput, match=message):
        found(tmp_path / "a.zip")
