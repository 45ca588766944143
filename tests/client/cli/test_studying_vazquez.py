import json
import shutil
from pathlib import Path

import pytest
from PIL import Image
from tests.support.small_world import use_small_virtual_model

from yesbox.errors import InvalidInput
from yesbox.pedestrian_sets import read_pedestrian_sets
from yesbox_vision.detectors.course import Effort
from yesbox_vision.detectors.hog.bootstrapping import Plan
from yesbox_vision.detectors.hog.training import PLANS
from yesbox_vision.virtual_world import PERSON, empty_scene, pedestrian_scenes, write_street_dataset

pytestmark = pytest.mark.slow


def write_inria_part(folder, pedestrians, empty, seed):
    """At half the size, which is quick to search."""
    for name in "pos", "neg", "annotations":
        (folder / name).mkdir(parents=True)
    for number, scene in enumerate(pedestrian_scenes(pedestrians, seed)):
        Image.fromarray(scene.image).reduce(2).save(folder / f"pos/crop{number}.png")
        lines = [f'Image filename : "{folder.name}/pos/crop{number}.png"']
        for x1, y1, x2, y2 in (scene.boxes[scene.labels == PERSON] / 2).astype(int):
            lines.append(
                'Bounding box for object 1 "PASperson" (Xmin, Ymin) - (Xmax, Ymax) : '
                f"({x1 + 1}, {y1 + 1}) - ({x2}, {y2})"
            )
        (folder / f"annotations/crop{number}.txt").write_text("\n".join(lines))
    for number in range(empty):
        picture = Image.fromarray(empty_scene(number, seed).image)
        picture.reduce(5).save(folder / f"neg/{number}.png")


@pytest.fixture(scope="module")
def inria(tmp_path_factory):
    root = tmp_path_factory.mktemp("sets") / "INRIAPerson"
    write_inria_part(root / "Train", pedestrians=20, empty=10, seed=1)
    write_inria_part(root / "Test", pedestrians=6, empty=1, seed=2)
    return root


def read(train, tests=(), negatives=None, **more):
    return read_pedestrian_sets(train, tests, negatives, **{"test_share": 0.5, "seed": 0} | more)


def boxes_in(images):
    return sum(len(image.annotations) for image in images)


def test_one_command_draws_the_figures_for_several_test_sets(invoke, inria, tmp_path, monkeypatch):
    use_small_virtual_model(tmp_path / "cache", monkeypatch)
    monkeypatch.setitem(PLANS, Effort.FULL, Plan(50, 1, 5, 50, max_pixels=1e5))
    street, out = tmp_path / "$treet_$", tmp_path / "out"
    write_street_dataset(street, 1, size_wh=(640, 480))
    tests = "--test", inria / "Test", "--test", street
    said = invoke("study", "vazquez", inria / "Train", *tests, "--out", out).stdout
    assert "Negatives came from: images free of the class (10)" in said
    assert "virtual scenes" not in said
    for number in 4, 5, 6:
        assert Image.open(out / f"figure-{number}.png").width > 500
        assert "<svg" in (out / f"figure-{number}.svg").read_text()

    results = json.loads((out / "results.json").read_text())
    assert list(results["test_images"]) == ["Test", "$treet_$"]
    counts, last = {}, {}
    for each in results["classifiers"]:
        counts.setdefault(each["kind"], []).append(each["pedestrians"])
        last[each["kind"]] = each["miss_rates"]["Test"]
    assert all(rates["true_boxes"] and rates["miss_rate"][-1] <= 50 for rates in last.values())
    assert counts["Det"] == counts["GT"]
    assert counts["Det"][:2] == [5, 10] and counts["Det"][-1] == results["validated"]
    assert (counts["Real"], counts["Virtual"]) == ([20], [0])
    assert len(results["crops_until_yes"]) == results["validated"] < results["crops_shown"]
    assert 0.5 <= results["mean_iou"] < 1


def test_inrias_own_split_and_negatives_are_used(inria):
    sets = read(inria)
    assert (boxes_in(sets.training), boxes_in(sets.tests["INRIAPerson, held out"])) == (20, 6)
    assert {image.name.rpartition("/")[0] for image in sets.empty} == {"Train/neg"}
    assert len(read(inria, negatives=inria / "Test/neg").empty) == 1


def test_a_share_is_held_out_if_there_is_no_test_set(inria):
    sets = read(inria / "Train")
    (held_out,) = sets.tests.values()
    assert 0 < boxes_in(held_out) == 20 - boxes_in(sets.training) < 20
    assert len(sets.empty) == 10


def test_no_test_image_is_trained_on(inria, tmp_path):
    copy = Path(shutil.copytree(inria / "Train", tmp_path / "copy"))
    with pytest.raises(InvalidInput, match="is in a test set"):
        read(inria / "Train", [copy])


def test_a_class_that_the_set_lacks_is_refused_with_those_it_has(inria):
    with pytest.raises(InvalidInput, match="--class; it has: person"):
        read(inria, class_names=["walker"])


def test_a_test_set_of_tiny_people_is_refused_before_any_training(invoke, inria, tmp_path):
    write_street_dataset(tmp_path / "tiny", 1, size_wh=(64, 48))
    result = invoke("study", "vazquez", inria, "--test", "tiny", "--out", "out", status=1)
    assert "(tiny) has no completely boxed image with a pedestrian of 50" in result.stderr
    assert not (tmp_path / "out").exists()
