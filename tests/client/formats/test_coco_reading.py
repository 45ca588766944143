"""COCO, and through it what all readers share."""

import io
import json
import struct
import unicodedata
import zlib

import numpy as np
import pytest
from PIL import Image
from tests.support.label_files import boxes_of, coco, picture, write_files, write_zip

from yesbox.errors import InvalidInput
from yesbox.formats import NoLabels, Note, read_dataset
from yesbox_vision.images import decode_image, inspect_image

CAT = ("cat", [10, 20, 30, 40])
CAT_READ = ("cat", 10, 20, 40, 60)


def read(folder, document, class_map=None):
    return read_dataset(write_files(folder, {"x.jpg": picture(), "l.json": document}), class_map)


def test_odd_ids_numbers_as_strings_and_windows_paths_are_read(tmp_path):
    document = {
        "annotations": [
            {"image_id": 0, "category_id": "7", "bbox": ["10", "20", "30.5", 40], "iscrowd": "1"},
            {"image_id": "0", "category_id": 90.0, "segmentation": [[5, 6, 50, 8, 9, 70]]},
        ],
        "images": [{"id": "0", "file_name": "C:\\Users\\me\\x.jpg", "width": "200", "height": 100}],
        "categories": [{"id": 7, "name": "cat"}, {"id": "90", "name": " Cat "}],
    }
    dataset = read(tmp_path, b"\xef\xbb\xbf" + json.dumps(document).encode())
    assert dataset.class_names == ("cat",)
    assert boxes_of(dataset) == {"x.jpg": [("cat", 10, 20, 40.5, 60), ("cat", 5, 6, 50, 70)]}
    assert [each.crowd for each in dataset.images[0].annotations] == [True, False]
    assert dataset.summary.counts == {Note.OUTLINED: 1}


@pytest.mark.parametrize("write", [write_files, write_zip])
def test_roboflow_splits_merge_by_class_name_without_the_unused_parent(tmp_path, write):
    files = {}
    for split, order in [("train", "cat dog"), ("valid", "dog cat"), ("test", "cat")]:
        document = coco({"x.jpg": [(name, CAT[1]) for name in order.split()]})
        document["categories"] = [{"id": 9, "name": "pets", "supercategory": "none"}] + [
            category | {"supercategory": "pets"} for category in document["categories"]
        ]
        files |= {f"set/{split}/_annotations.coco.json": document, f"set/{split}/x.jpg": picture()}
    dataset = read_dataset(write(tmp_path / "set.zip", files))
    assert dataset.class_names == ("cat", "dog")
    assert {i.split: [each.class_name for each in i.annotations] for i in dataset.images} == {
        "train": ["cat", "dog"],
        "val": ["dog", "cat"],
        "test": ["cat"],
    }


def test_the_official_layout_is_read_whole_or_from_one_file(tmp_path):
    files = {
        "annotations/instances_val2017.json": coco({"x.jpg": [CAT]}),
        "annotations/person_keypoints_val2017.json": coco({"x.jpg": [CAT]}),
        "val2017/x.jpg": picture(),
        "val2017/new.jpg": picture(),
        "train2017/x.jpg": picture(),
        "masks/x.png": picture(),
    }
    write_files(tmp_path, files)
    one = read_dataset(tmp_path / "annotations/instances_val2017.json")
    assert boxes_of(one) == {"val2017/x.jpg": [CAT_READ]}
    whole = read_dataset(tmp_path)
    assert {i.name: (i.split, i.complete, len(i.annotations)) for i in whole.images} == {
        "val2017/x.jpg": ("val", True, 1),
        "val2017/new.jpg": ("val", False, 0),
        "train2017/x.jpg": ("train", False, 0),
    }
    assert whole.summary.counts == {Note.REPEATED: 1, Note.UNLABELLED: 2, Note.STRAY_IMAGES: 1}


def test_faulty_boxes_are_clipped_dropped_or_mended_and_counted(tmp_path):
    bboxes = [[190, -5, 30, 20], [10, 10, 0, 5], [300, 10, 5, 5], [40, 60, -30, -40]]
    dataset = read(tmp_path, coco({"x.jpg": [("cat", bbox) for bbox in bboxes]}))
    assert boxes_of(dataset) == {"x.jpg": [("cat", 190, 0, 200, 15), CAT_READ]}
    assert dataset.summary.counts == {Note.CLIPPED: 1, Note.DROPPED: 2, Note.MENDED: 1}
    assert dataset.summary.lines()[0] == "boxes clipped to the image: 1 (first: x.jpg)"


@pytest.mark.parametrize("fault", [{"bbox": None}, {"category_id": 5}])
def test_an_object_that_gets_no_box_leaves_its_image_incomplete(tmp_path, fault):
    dataset = read(tmp_path, coco({"x.jpg": [CAT, (*CAT, fault)]}))
    assert boxes_of(dataset) == {"x.jpg": [CAT_READ]}
    assert not dataset.images[0].complete


def test_a_list_of_test_images_does_not_make_them_empty(tmp_path):
    document = coco({"x.jpg": []})
    assert read(tmp_path, document).images[0].complete
    del document["annotations"]
    assert not read(tmp_path, document).images[0].complete


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_before_the_exif_turn_still_hold_their_object(tmp_path, format, orientation):
    stored = Image.new("L", (200, 100))
    stored.paste(255, (10, 20, 40, 60))
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    stored.save(buffer, format, exif=exif.tobytes())
    files = {"x.jpg": buffer.getvalue(), "l.json": coco({"x.jpg": [CAT]}, width=200, height=100)}
    (image,) = read_dataset(write_files(tmp_path, files)).images
    rows, columns = np.nonzero(decode_image(image.read())[..., 0] > 128)
    assert (image.width, image.height) == (100, 200)
    assert image.annotations[0].box == (min(columns), min(rows), max(columns) + 1, max(rows) + 1)


def test_exif_after_a_pngs_pixels_gives_the_size_that_the_decoder_does(tmp_path):
    exif, plain = Image.Exif(), picture(format="PNG")
    exif[0x0112] = 6
    body = b"eXIf" + exif.tobytes().removeprefix(b"Exif\0\0")
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    files = {"x.png": plain[:-12] + chunk + plain[-12:], "l.json": coco({"x.png": [CAT]})}
    (image,) = read_dataset(write_files(tmp_path, files)).images
    assert image.width == inspect_image(image.read()).width == 100


def test_labels_never_land_on_a_namesake_or_outside_the_source(tmp_path):
    names = ["a/x.jpg", "gone/x.jpg", "twin.jpg", "../secret.jpg", str(tmp_path / "secret.jpg")]
    files = dict.fromkeys(["a/x.jpg", "a/twin.jpg", "b/twin.jpg"], picture())
    files |= {"../secret.jpg": picture(), "empty.jpg": b""}
    files["l.json"] = coco({name: [CAT] for name in [*names, "empty.jpg"]})
    dataset = read_dataset(write_files(tmp_path / "set", files) / "l.json")
    assert boxes_of(dataset) == {"a/x.jpg": [CAT_READ]}
    assert dataset.summary.refused == {
        **dict.fromkeys(names[1:], "its image was not found"),
        "twin.jpg": "it could mean a/twin.jpg or b/twin.jpg",
        "empty.jpg": "the file is empty",
    }


def test_a_name_matches_across_letter_case_and_the_two_spellings_of_accents(tmp_path):
    on_a_mac = unicodedata.normalize("NFD", "Été.JPG")
    write_files(tmp_path, {on_a_mac: picture(), "l.json": coco({"été.jpg": [CAT]})})
    assert boxes_of(read_dataset(tmp_path)) == {on_a_mac: [CAT_READ]}


def test_the_class_map_renames_merges_and_leaves_out(tmp_path):
    document = coco({"x.jpg": [CAT, ("dog", CAT[1]), ("tree", CAT[1])]})
    dataset = read(tmp_path, document, {"Cat": "pet", "dog": "pet", "tree": ""})
    assert dataset.class_names == ("pet",)
    assert [each.class_name for each in dataset.images[0].annotations] == ["pet", "pet"]
    with pytest.raises(InvalidInput, match=r"'cow'.*cat, dog, tree"):
        read(tmp_path, document, {"cow": "pet"})


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ('{"images": [{"id": 1,', "not valid JSON"),
        (coco({"x.jpg": [("cat", [1, 2, "n/a", 4])]}), "annotation 1: 'n/a' is not a number"),
        (coco({"x.jpg": [("cat", [1, 2, float("nan"), 4])]}), "annotation 1: nan is not a number"),
        (coco({"x.jpg": [("cat", [1, 2, 3])]}), "annotation 1: its bbox"),
        (coco({"x.jpg": [(None, CAT[1])]}), "the id 0 has no name"),
        (coco({"x.jpg": [], "y.jpg": []}, id=4), "image 2: its id 4 is also"),
        (coco({"x.jpg": [CAT]}, id=4), "no annotation's image_id"),
        ({"images": [{"id": 1}], "categories": []}, "image 1 has no 'file_name'"),
        ({"images": ["x.jpg"], "categories": []}, "image 1 is not laid out"),
        (coco({"y.jpg": [CAT]}), "y.jpg: its image was not found"),
    ],
)
def test_a_faulty_file_is_an_error_that_says_where(tmp_path, document, message):
    with pytest.raises(InvalidInput, match=message) as raised:
        read(tmp_path, document)
    assert not isinstance(raised.value, NoLabels)


def test_what_cameras_leave_beside_photos_is_not_labels(tmp_path):
    files = {"x.jpg": picture(), "x.json": {"title": "x"}, "x.xml": "<meta/>", "cut.json": "{"}
    with pytest.raises(NoLabels):
        read_dataset(write_files(tmp_path, files | {"calibration.txt": "1 0.5 0.5 0 0 1"}))
    with pytest.raises(InvalidInput, match=r"annotations\.json: not valid JSON"):
        read_dataset(write_files(tmp_path, {"annotations.json": ""}))
