from random import Random

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from yesbox_vision.boxes import box_sides
from yesbox_vision.virtual_world import CLASS_NAMES, render_street, write_street_dataset
from yesbox_vision.virtual_world.geometry import Camera, Pose
from yesbox_vision.virtual_world.light import sample_light
from yesbox_vision.virtual_world.sprite import Sprite
from yesbox_vision.virtual_world.visibility import Thing, keep_visible

CAMERA = Camera(Pose(0, 0), height=2, focal_pixels=100, horizon_row=50, size_wh=(200, 100))


@pytest.fixture(scope="module")
def scenes():
    return [render_street(seed) for seed in range(30)]


def test_a_seed_fixes_the_scene(scenes):
    again = render_street(1)
    assert np.array_equal(again.image, scenes[1].image)
    assert np.array_equal(again.boxes, scenes[1].boxes)
    assert not np.array_equal(render_street(-1).image, scenes[1].image)


def test_scenes_hold_a_few_objects_of_every_class_inside_the_picture(scenes):
    assert 4 <= np.mean([len(scene.boxes) for scene in scenes]) <= 7
    assert np.bincount(np.concatenate([scene.labels for scene in scenes])).min() >= 25
    boxes = np.concatenate([scene.boxes for scene in scenes])
    assert (boxes >= 0).all() and (boxes <= [640, 480, 640, 480]).all()
    assert box_sides(boxes).min() >= 12


def test_cone_boxes_lie_on_orange_pixels(scenes):
    for scene in scenes:
        for x1, y1, x2, y2 in scene.boxes[scene.labels == CLASS_NAMES.index("cone")].astype(int):
            red, green, blue = np.moveaxis(scene.image[y1:y2, x1:x2].astype(int), 2, 0)
            assert ((red > green + 50) & (green > blue)).mean() > 0.1


def test_a_larger_picture_shows_the_same_scene(scenes):
    large = render_street(2, size_wh=(1280, 960))
    assert large.image.shape == (960, 1280, 3)
    assert large.boxes / 2 == pytest.approx(scenes[2].boxes, abs=1)


def test_a_picture_too_small_for_a_street_is_refused():
    with pytest.raises(ValueError, match=r"\(640, 0\)"):
        render_street(0, size_wh=(640, 0))


def board(left, right, z, label=0):
    """An upright rectangle, 2 m high. At z = 10 a metre is 10 pixels."""
    sprite = Sprite(CAMERA, sample_light(Random(0)), Pose(0, z))
    sprite.add_flat([(left, 0, 0), (left, 2, 0), (right, 2, 0), (right, 0, 0)], (9, 9, 9))
    return Thing(sprite, label)


def boxes_of(*things):
    return [thing.box for thing in keep_visible(things, CAMERA.size_wh) if thing.label is not None]


def test_a_box_is_tight_around_the_visible_part():
    assert boxes_of(board(0, 4, z=10)) == [(100, 50, 141, 71)]
    assert boxes_of(board(0, 4, z=10), board(1.5, 3, z=5, label=None)) == [(100, 50, 130, 71)]


@pytest.mark.parametrize(
    "things",
    [
        [board(0, 4, z=10), board(0.5, 3, z=5, label=None)],
        [board(9, 13, z=10)],
        [board(0, 0.1, z=10)],
    ],
    ids=["mostly hidden", "mostly out of the picture", "tiny"],
)
def test_what_cannot_be_boxed_is_not_painted(things):
    assert boxes_of(*things) == []


def test_the_dataset_is_coco_and_repeats_byte_for_byte(tmp_path):
    def write(name, seed):
        write_street_dataset(tmp_path / name, 3, seed)
        return {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.*")}

    first = write("first", seed=5)
    assert first == write("again", seed=5)
    assert not set(first.values()) & set(write("other", seed=6).values())

    coco = COCO(tmp_path / "first/annotations.json")
    assert [category["name"] for category in coco.cats.values()] == ["person", "car", "cone"]
    assert len(coco.imgs) == len(coco.imgToAnns) == 3
    for entry in coco.imgs.values():
        with Image.open(tmp_path / "first/images" / entry["file_name"]) as picture:
            assert picture.size == (entry["width"], entry["height"])
