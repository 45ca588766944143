"""What CVAT and Label Studio export."""

import pytest
from tests.support.label_files import boxes_of, picture, write_files

from yesbox.errors import InvalidInput
from yesbox.formats import Note, read_dataset

CVAT = """<?xml version="1.0" encoding="utf-8"?>
<annotations><version>1.1</version>
<meta><project><labels>
  <label><name>dog</name></label>
  <label><name>cat</name><attributes><attribute><name>difficult</name></attribute></attributes></label>
  <label><name>night</name><type>tag</type></label>
</labels></project></meta>
<image id="0" name="x.jpg" subset="Validation" width="200" height="100">
  <tag label="night"/>
  <box label="cat" xtl="10.5" ytl="20" xbr="40" ybr="60">
    <attribute name="difficult">true</attribute><attribute name="is_crowd">false</attribute>
  </box>
  <box label="cat" xtl="50" ytl="40" xbr="90" ybr="60" rotation="90"/>
  <polygon label="dog" points="5,6;50,8;9,70"/>
  <ellipse label="dog" cx="100" cy="50" rx="30" ry="10" rotation="90"/>
  <mask label="dog" rle="0, 12" left="3" top="4" width="4" height="3"/>
</image>
<image id="1" name="x.jpg" subset="Train" width="200" height="100">
  <points label="dog" points="5,6"/>
</image>
</annotations>"""
RECTANGLE = {"x": 5, "y": 20, "width": 15, "height": 40}
CAT = ("cat", 10, 20, 40, 60)


def test_cvat_shapes_flags_and_subsets(tmp_path):
    files = {"images/Validation/x.jpg": picture(), "images/Train/x.jpg": picture()}
    dataset = read_dataset(write_files(tmp_path, files | {"annotations.xml": CVAT}))
    assert dataset.class_names == ("dog", "cat")
    assert boxes_of(dataset)["images/Validation/x.jpg"] == [
        ("cat", 10.5, 20, 40, 60),
        ("cat", 60, 30, 80, 70),
        ("dog", 5, 6, 50, 70),
        ("dog", 90, 20, 110, 80),
        ("dog", 3, 4, 7, 7),
    ]
    first = dataset.images[0].annotations[0]
    assert (first.difficult, first.crowd) == (True, False)
    assert [(i.split, i.complete) for i in dataset.images] == [("val", True), ("train", False)]


def test_cvat_for_video_says_which_export_to_choose(tmp_path):
    write_files(tmp_path, {"a.xml": "<annotations><track/></annotations>"})
    with pytest.raises(InvalidInput, match="CVAT for images"):
        read_dataset(tmp_path)


def region(region_id="a", **value):
    return {"id": region_id, "original_width": 200, "original_height": 100, "value": value}


def task(image, *results, **more):
    return {"data": {"photo": image}, "annotations": [{"result": r} for r in results], **more}


@pytest.mark.parametrize(
    "url",
    [
        "/data/upload/3/0a1b2c3d-a%20b+.jpg",
        "/data/local-files/?d=Users/me/a%20b%2B.jpg",
        "https://example.com/pets/a%20b+.jpg?signature=1",
    ],
)
def test_label_studio_finds_the_image_behind_a_url(tmp_path, url):
    tasks = [task(url, [region(**RECTANGLE, rectanglelabels=["cat"])])]
    write_files(tmp_path, {"images/a b+.jpg": picture(), "project.json": tasks})
    assert boxes_of(read_dataset(tmp_path)) == {"images/a b+.jpg": [CAT]}


def test_label_studio_shapes(tmp_path):
    results = [
        region("a", **RECTANGLE),
        region("a", **RECTANGLE, labels=["cat"]),
        region("b", x=50, y=10, width=10, height=30, rotation=90, rectanglelabels=["dog"]),
        region("c", points=[[5, 20], [20, 30], [10, 60]], polygonlabels=["cat"]),
        {"id": "d", "type": "choices", "value": {"choices": ["night"]}},
    ]
    dataset = read_dataset(
        write_files(tmp_path, {"x.jpg": picture(), "p.json": [task("x.jpg", results)]})
    )
    assert boxes_of(dataset) == {"x.jpg": [CAT, ("dog", 70, 10, 100, 30), CAT]}
    assert dataset.images[0].complete
    assert dataset.summary.counts == {Note.OUTLINED: 2}


def test_label_studio_takes_only_what_a_person_confirmed_as_true(tmp_path):
    cat, dog = ([region(**RECTANGLE, rectanglelabels=[name])] for name in ("cat", "dog"))
    tasks = [
        task("redone.jpg", dog, cat),
        task("chosen.jpg", annotations=[{"result": cat, "ground_truth": True}, {"result": dog}]),
        task("empty.jpg", [], predictions=[7]),
        task("skipped.jpg", annotations=[{"result": [], "was_cancelled": True}]),
        task("guessed.jpg", predictions=[{"result": [dog[0] | {"score": 0.5}]}]),
    ]
    files = {each["data"]["photo"]: picture() for each in tasks}
    dataset = read_dataset(write_files(tmp_path, files | {"p.json": tasks}))
    assert list(boxes_of(dataset).values()) == [[CAT], [CAT], [], [], []]
    assert [image.complete for image in dataset.images] == [True, True, True, False, False]
    assert [(each.class_name, each.score) for each in dataset.images[4].predictions] == [
        ("dog", 0.5)
    ]


def test_label_studio_json_min(tmp_path):
    regions = [RECTANGLE | {"rectanglelabels": ["cat"]}]
    tasks = [{"image": "/data/upload/1/0a1b2c3d-x.jpg", "label": regions, "annotation_id": 4}]
    write_files(tmp_path, {"x.jpg": picture(), "p.json": tasks})
    assert boxes_of(read_dataset(tmp_path)) == {"x.jpg": [CAT]}
