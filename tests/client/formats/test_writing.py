import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tests.support.label_files import PHOTO_FORMATS, contents, picture

from yesbox.formats import (
    Annotation,
    LabelledImage,
    SourceFile,
    read_dataset,
    write_coco,
    write_dataset,
)
from yesbox.types import Box

CLASSES = ["no", "a: b", "<b>&amp;", "007", "猫 é", "=1+1", "#'\"", "unused"]
NAMES = [
    *("a/x.jpg", "b/x.jpg", "a/X.png", "é + 100% 猫.jpg", "../../up.jpg", "C:\\w\\y.jpg", ".h.jpg"),
    *("classes.jpg", "x.jpg.jpg", "a\nb?.jpg", " s .jpg", "长" * 90 + ".jpg", "train.jpg", "..."),
]
ROUNDING = {"coco": 0.002, "yolo": 0.001, "voc": 0.5}


def labelled(name, annotations=(), shade=0, size=(200, 100), complete=True, split="train"):
    data = picture(shade, size, "PNG" if name.endswith("png") else "JPEG")
    file = SourceFile.from_bytes(name, data)
    return LabelledImage(name, *size, tuple(annotations), complete, split, file)


@st.composite
def spans(draw, limit):
    start = draw(st.floats(0, limit - 3))
    return start, draw(st.floats(start + 3, limit))


@st.composite
def datasets(draw):
    images = []
    for shade, name in enumerate(draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5))):
        size = draw(st.integers(4, 300)), draw(st.integers(4, 300))
        annotations = []
        for class_name in draw(st.lists(st.sampled_from(CLASSES[:-1]), max_size=4)):
            (x1, x2), (y1, y2) = draw(spans(size[0])), draw(spans(size[1]))
            flags = draw(st.booleans()), draw(st.booleans())
            annotations.append(Annotation(class_name, Box(x1, y1, x2, y2), *flags))
        split = draw(st.sampled_from(["train", "val", "test"]))
        images.append(labelled(name, annotations, shade, size, draw(st.booleans()), split))
    return images


def as_the_format_holds_it(image, format):
    annotations = image.annotations
    if format == "voc":
        annotations = [a._replace(difficult=a.difficult or a.crowd) for a in annotations]
    if format == "yolo":
        annotations = [a._replace(difficult=False) for a in annotations if not a.crowd]
    complete = image.complete and len(annotations) == len(image.annotations)
    return replace(image, annotations=annotations, complete=complete)


def round_trip(out, format, images):
    write_dataset(out, format, CLASSES, images)
    dataset = read_dataset(out)
    assert (dataset.format, dataset.summary.refused) == (format, {})
    assert format == "voc" or list(dataset.class_names) == CLASSES
    by_name = {image.name: image for image in dataset.images}
    manifest = json.loads((out / "yesbox-export.json").read_bytes())
    assert len(by_name) == len(images)
    return [by_name[entry["file"]] for entry in manifest["images"]]


@pytest.mark.parametrize("format", PHOTO_FORMATS)
@settings(max_examples=50)
@given(images=datasets())
@example(images=[labelled("x.jpg.jpg"), labelled("x.jpg", split="val")])
def test_any_dataset_survives_export_and_import_and_does_not_drift(format, images):
    with tempfile.TemporaryDirectory() as folder:
        once = round_trip(Path(folder, "once"), format, images)
        twice = round_trip(Path(folder, "twice"), format, once)
        assert {path.name for path in Path(folder).iterdir()} == {"once", "twice"}
    for source, got, again in zip(images, once, twice, strict=True):
        expected = as_the_format_holds_it(source, format)
        assert got.source_names == (source.name,)
        for field in ("width", "height", "split", "complete"):
            assert getattr(got, field) == getattr(again, field) == getattr(expected, field)
        for a, b, c in zip(expected.annotations, got.annotations, again.annotations, strict=True):
            assert b._replace(box=a.box) == a
            assert b.box == pytest.approx(a.box, abs=ROUNDING[format])
            assert c.box == pytest.approx(b.box, abs=1e-4)


SAMPLE = [
    labelled(
        "a/é x.jpg",
        [Annotation("猫 é", Box(0, 0, 200, 100)), Annotation("no", Box(10, 20, 40, 60))],
    ),
    labelled("b/é x.png", [Annotation("007", Box(5, 6, 50, 70))], shade=1, size=(60, 90)),
    labelled("empty.jpg", shade=2),
]


def assert_found_the_sample(found, tolerance=0):
    """`found` is `[((width, height), class names, boxes)]`."""
    found = sorted(found, key=lambda each: -len(each[1]))
    for image, (size, class_names, boxes) in zip(SAMPLE, found, strict=True):
        assert size == (image.width, image.height)
        assert class_names == [each.class_name for each in image.annotations]
        expected = np.reshape([each.box for each in image.annotations], (-1, 4))
        assert np.allclose(np.reshape(boxes, (-1, 4)), expected, atol=tolerance)


def test_pycocotools_finds_the_same_boxes(tmp_path):
    from PIL import Image
    from pycocotools.coco import COCO

    write_dataset(tmp_path, "coco", CLASSES, SAMPLE)
    reader = COCO(tmp_path / "annotations.json")
    found = []
    for image_id, image in reader.imgs.items():
        annotations = reader.imgToAnns[image_id]
        names = [reader.cats[each["category_id"]]["name"] for each in annotations]
        boxes = [(x, y, x + w, y + h) for x, y, w, h in (each["bbox"] for each in annotations)]
        found.append((Image.open(tmp_path / "images" / image["file_name"]).size, names, boxes))
    assert_found_the_sample(found)
    assert reader.loadRes([reader.anns[1] | {"score": 1}]).anns[1]["area"] == 200 * 100


def test_torchvision_finds_the_same_boxes(tmp_path):
    from torchvision.datasets import VOCDetection

    write_dataset(tmp_path / "VOCdevkit/VOC2012", "voc", CLASSES, SAMPLE)
    found = []
    for image, target in VOCDetection(tmp_path, image_set="trainval"):
        objects = target["annotation"]["object"]
        corners = np.reshape([list(map(int, o["bndbox"].values())) for o in objects], (-1, 4))
        found.append((image.size, [o["name"] for o in objects], corners - [1, 1, 0, 0]))
    assert_found_the_sample(found)


def test_supervision_finds_the_same_boxes(tmp_path):
    from supervision import DetectionDataset

    write_dataset(tmp_path, "yolo", CLASSES, SAMPLE)
    paths = (str(tmp_path / name) for name in ("images/train", "labels/train", "data.yaml"))
    dataset = DetectionDataset.from_yolo(*paths)
    found = []
    for _, image, detections in dataset:
        names = (
            [dataset.classes[class_id] for class_id in detections.class_id] if detections else []
        )
        found.append((image.shape[1::-1], names, detections.xyxy))
    assert_found_the_sample(found, tolerance=0.001)


@pytest.mark.parametrize("box", [Box(5.1, 5.1, 5.2, 5.2), Box(199.7, 99.7, 200, 100)])
def test_voc_keeps_a_box_smaller_than_a_pixel(tmp_path, box):
    (image,) = round_trip(tmp_path, "voc", [labelled("x.jpg", [Annotation("no", box)])])
    assert image.annotations[0].box == pytest.approx(box, abs=2)


@pytest.mark.parametrize("format", PHOTO_FORMATS)
def test_exports_repeat_and_images_keep_their_splits_as_the_set_grows(tmp_path, format):
    images = [labelled(f"{shade}.jpg", shade=shade, split="") for shade in range(30)]
    first = round_trip(tmp_path / "first", format, images[10:])
    round_trip(tmp_path / "again", format, images[10:])
    assert contents(tmp_path / "first") == contents(tmp_path / "again")
    grown = round_trip(tmp_path / "first", format, images)
    assert [image.split for image in grown[10:]] == [image.split for image in first]
    assert {image.split for image in first} == {"train", "val"}


def test_labels_alone_list_every_name_with_scores_and_origins(tmp_path):
    annotation = Annotation("no", Box(1, 2, 4, 6), score=np.float32(0.5), origin="verified")
    images = (LabelledImage(name, 20, 10, (annotation,)) for name in ("a/x.jpg", "b/x.jpg"))
    write_coco(tmp_path / "new/labels.json", CLASSES, images)
    (data,) = contents(tmp_path).values()
    document = json.loads(data)
    assert [image["file_name"] for image in document["images"]] == ["a/x.jpg", "b/x.jpg"]
    assert document["annotations"][1] == {
        "id": 2,
        "image_id": 2,
        "category_id": 1,
        "bbox": [1, 2, 3, 4],
        "area": 12,
        "iscrowd": 0,
        "score": 0.5,
        "origin": "verified",
    }
