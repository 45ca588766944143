import numpy as np
import pytest

from yesbox_vision.boxes import box_sides
from yesbox_vision.virtual_world import PERSON, empty_scene, pedestrian_scenes, render_street


@pytest.fixture(scope="module")
def scenes():
    return list(pedestrian_scenes(25))


def test_there_are_exactly_as_many_pedestrians_as_asked_for(scenes):
    counts = [int((scene.labels == PERSON).sum()) for scene in scenes]
    assert sum(counts) == 25 and min(counts) >= 1


def test_a_seed_fixes_the_world(scenes):
    assert np.array_equal(next(pedestrian_scenes(25)).image, scenes[0].image)
    assert not np.array_equal(next(pedestrian_scenes(25, seed=1)).image, scenes[0].image)
    assert np.array_equal(empty_scene(3).image, empty_scene(3).image)
    assert not np.array_equal(empty_scene(3).image, empty_scene(3, seed=1).image)


def test_empty_scenes_have_no_pedestrian_and_may_go_without_vehicles():
    labels = np.concatenate([empty_scene(number).labels for number in range(6)])
    assert len(labels) and PERSON not in labels
    assert not any(len(empty_scene(number, vehicles=False).labels) for number in range(6))


def test_a_box_is_tight_around_its_mask(scenes):
    for scene in [*scenes[:3], render_street(0, (320, 240))]:
        assert scene.masks.shape == (len(scene.boxes), *scene.image.shape[:2])
        for mask, box in zip(scene.masks, scene.boxes, strict=True):
            rows, columns = np.nonzero(mask)
            bounds = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
            assert bounds == [*np.floor(box[:2]), *np.ceil(box[2:])]


def test_figures_have_human_proportions_and_some_are_partly_hidden(scenes):
    whole = np.concatenate([scene.whole_boxes[scene.labels == PERSON] for scene in scenes])
    seen = np.concatenate([scene.boxes[scene.labels == PERSON] for scene in scenes])
    assert (whole[:, :2] <= seen[:, :2]).all() and (whole[:, 2:] >= seen[:, 2:]).all()
    assert (whole != seen).any()
    widths, heights = box_sides(whole).T
    assert 0.28 < np.median(widths / heights) < 0.45
