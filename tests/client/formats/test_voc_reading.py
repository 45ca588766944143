"""VOC's XML and the PASCAL text that came before it."""

import pytest
from tests.support.label_files import boxes_of, picture, write_files

from yesbox.formats import Note, read_dataset


def bndbox(*corners):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    return "<bndbox>" + "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags) + "</bndbox>"


def voc(*boxes, name="cat", head="", more=""):
    objects = "".join(f"<object>{more}<name>{name}</name>{bndbox(*b)}</object>" for b in boxes)
    return f"<annotation>{head}{objects}</annotation>"


def test_pixels_count_from_one_and_faults_are_mended(tmp_path):
    boxes = [(1, 1, 200, 100), (0, 0, 9, 9), (" 11.5 ", 21, 40.5, 60), (40, 60, 11, 21), (7,) * 4]
    dataset = read_dataset(write_files(tmp_path, {"x.jpg": picture(), "x.xml": voc(*boxes)}))
    assert [box[1:] for box in boxes_of(dataset)["x.jpg"]] == [
        (0, 0, 200, 100),
        (0, 0, 9, 9),
        (10.5, 20, 40.5, 60),
        (10, 20, 40, 60),
    ]
    assert dataset.summary.counts == {Note.MENDED: 1, Note.DROPPED: 1}


def test_parts_are_not_objects_and_difficult_is_kept(tmp_path):
    more = f"<part><name>paw</name>{bndbox(2, 2, 5, 5)}</part><difficult>1</difficult>"
    write_files(tmp_path, {"x.jpg": picture(), "x.xml": voc((11, 21, 40, 60), more=more)})
    dataset = read_dataset(tmp_path)
    assert boxes_of(dataset) == {"x.jpg": [("cat", 10, 20, 40, 60)]}
    assert dataset.images[0].annotations[0].difficult


def test_a_wrong_filename_or_size_does_not_move_boxes(tmp_path):
    stale = "<filename>y.jpg</filename><size><width>400</width><height>200</height></size>"
    files = dict.fromkeys(["x.jpg", "y.jpg", "z.jpg", "z.png", "w.jpg"], picture()) | {
        "x.xml": voc((11, 21, 40, 60), head=stale),
        "y.xml": voc(),
        "z.xml": voc((1, 1, 5, 5), head="<filename>z.png</filename>"),
        "renamed.xml": voc((1, 1, 6, 6), head="<filename>w.jpg</filename>"),
        "orphan.xml": voc((1, 1, 7, 7), head=stale),
    }
    dataset = read_dataset(write_files(tmp_path, files))
    assert boxes_of(dataset) == {
        "x.jpg": [("cat", 10, 20, 40, 60)],
        "y.jpg": [],
        "z.png": [("cat", 0, 0, 5, 5)],
        "z.jpg": [],
        "w.jpg": [("cat", 0, 0, 6, 6)],
    }
    assert dataset.summary.counts == {Note.WRONG_SIZE: 1, Note.EMPTY: 1, Note.UNLABELLED: 1}
    assert list(dataset.summary.refused) == ["orphan.xml"]


@pytest.mark.parametrize("start", ["", "Annotations"])
def test_image_sets_give_the_splits(tmp_path, start):
    lists = {"trainval": "a a\r\nb\r\n", "val": "\ufeffb \r\n", "test": "c.jpg", "cat_val": "d -1"}
    files = {f"ImageSets/Main/{name}.txt": text for name, text in lists.items()}
    for stem in ("a a", "b", "c", "d"):
        files |= {f"JPEGImages/{stem}.jpg": picture(), f"Annotations/{stem}.xml": voc()}
    dataset = read_dataset(write_files(tmp_path, files) / start)
    assert [image.split for image in dataset.images] == ["train", "val", "test", ""]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not valid XML"),
        (voc((1, 1, 5, 5))[:-9], "not valid XML"),
        (voc((1, 1, "1,234", 5)), "object 1: '1,234' is not a number"),
        ('<!DOCTYPE a [<!ENTITY e "cat">]>' + voc((1, 1, 5, 5), name="&e;"), "entities"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_its_image_is_not_taken_as_empty(tmp_path, text, cause):
    files = {"bad.jpg": picture(), "bad.xml": text, "x.jpg": picture(), "x.xml": voc((1, 1, 5, 5))}
    dataset = read_dataset(write_files(tmp_path, files))
    assert cause in dataset.summary.refused["bad.xml"]
    assert {image.name: image.complete for image in dataset.images} == {
        "bad.jpg": False,
        "x.jpg": True,
    }


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_pascal_text_as_inria_has_it(tmp_path, newline):
    lines = [
        "# PASCAL Annotation Version 1.00",
        'Image filename : "Train/pos/x.png"',
        'Database : "The INRIA Rhône-Alpes Annotated Person Database"',
        'Objects with ground truth : 1 { "PASperson" }',
        'Center point on object 1 "PASperson" (X, Y) : (25, 30)',
        'Bounding box for object 1 "PASpersonWalking" (Xmin, Ymin) - (Xmax, Ymax) : '
        "(11, 21) - (40, 60)",
    ]
    files = {
        "Train/annotations/x.txt": newline.join(lines).encode("latin-1"),
        "Train/pos/x.png": picture(),
        "Test/pos/x.png": picture(),
        "readme.txt": newline.join(["The files look like this:", *lines]),
    }
    dataset = read_dataset(write_files(tmp_path, files))
    assert boxes_of(dataset) == {
        "Train/pos/x.png": [("person", 10, 20, 40, 60)],
        "Test/pos/x.png": [],
    }
    assert [image.split for image in dataset.images] == ["train", "test"]
    assert not dataset.summary.refused
