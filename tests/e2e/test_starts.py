import json
import os

import numpy as np
import pytest
from PIL import Image
from tests.support.services import wait_until

import yesbox
from yesbox import DrawnBox, ImageEdit
from yesbox.formats import read_dataset
from yesbox.types import Box
from yesbox_vision.virtual_world import CLASS_NAMES, render_street, write_street_dataset

pytestmark = pytest.mark.slow

PATIENCE_SECONDS = 600


def first_task(project, **options):
    def task():
        leased = project.next_task(wait_for_learning=True, **options)
        assert getattr(leased, "phase", "working") == "working", leased
        return not isinstance(leased, yesbox.Progress) and leased

    return wait_until(task, PATIENCE_SECONDS)


def test_auto_draws_for_the_unknown_class_and_proposes_the_known_ones(street, tmp_path):
    with yesbox.local(tmp_path) as client:
        project = client.create_project("street", ["Pedestrians", "car"])
        project.add_images(sorted((street / "images").iterdir())[:4]).wait()
        page = first_task(project)
        assert {crop.source for crop in page.crops} == {"pretrained"}
        truth = {image.name.rpartition("/")[2]: image for image in read_dataset(street).images}
        best = page.crops[0]
        true_boxes = truth[project.image(best.image.id).names[0].rpartition("/")[2]].annotations
        assert max(best.box.iou(true.box) for true in true_boxes) > 0.7

        project.add_classes(["cone"])
        assert first_task(project, held=[page]).class_names == ("cone",)


def test_a_model_that_cannot_be_had_is_one_line(street, run_yesbox, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    offline["YESBOX_MODEL_CACHE"] = str(tmp_path / "models")
    for start, model in (("pretrained", "detr-resnet-50"), ("examples", "dinov2-small")):
        words = ("simulate", street, "--start", start, "--out", tmp_path / start)
        last_line = run_yesbox(*words, status=1, env=offline).stderr.splitlines()[-1]
        assert last_line.startswith("Error: Cannot download")
        assert model in last_line


def test_hog_runs_from_a_synthetic_set_with_no_network_and_no_cache(run_yesbox, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    offline["YESBOX_MODEL_CACHE"] = str(tmp_path / "models")
    write_street_dataset(tmp_path / "source", 12, seed=3, size_wh=(320, 240))
    write_street_dataset(tmp_path / "real", 4, seed=4, size_wh=(320, 240))
    (tmp_path / "empty").mkdir()
    noise = np.random.default_rng(0).integers(255, size=(30, 40, 3), dtype=np.uint8)
    Image.fromarray(noise).resize((320, 240)).save(tmp_path / "empty" / "noise.png")
    report = run_yesbox(
        *("simulate", tmp_path / "real", "--out", tmp_path / "out", "--json", "--detector", "hog"),
        *("--source", tmp_path / "source", "--negatives", tmp_path / "empty"),
        *("--class-map", ",".join(f"{name}=" for name in CLASS_NAMES if name != "person")),
        env=offline,
    )
    assert report["images"] == 4
    assert report["boxes_by_origin"]["verified"] >= 2
    assert "egatives" in report["model_note"]
    first_task = json.loads((tmp_path / "out" / "answers.jsonl").read_text().partition("\n")[0])
    assert (first_task["kind"], first_task["model_version"]) == ("crop", 1)
    found, model = tmp_path / "found.json", tmp_path / "out" / report["model_file"]
    run_yesbox(
        "detect", tmp_path / "real" / "images", "--model", model, "--out", found, env=offline
    )
    assert json.loads(found.read_text())["annotations"]


def test_small_objects_in_large_images_are_found(tmp_path):
    """Markers 26 pixels wide in a picture of 1,400 are half a cell at the usual resolution."""

    def scene(seed):
        rng, pixels = np.random.default_rng(seed), render_street(seed, (1400, 400)).image.copy()
        corners = [(60 + 130 * i + rng.integers(60), rng.integers(20, 350)) for i in range(10)]
        for x, y in corners:
            pixels[y : y + 26, x : x + 26] = (255, 0, 255)
            pixels[y + 8 : y + 18, x + 8 : x + 18] = (255, 255, 0)
        Image.fromarray(pixels).save(tmp_path / f"{seed}.png")
        return [Box(*map(float, (x, y, x + 26, y + 26))) for x, y in corners]

    with yesbox.local(tmp_path / "workspace") as client:
        project = client.create_project("markers", ["marker"], start="examples")
        for seed in range(2):
            boxes = [DrawnBox("marker", box) for box in scene(seed)]
            (image_id,) = project.add_images(tmp_path / f"{seed}.png").wait().image_ids.values()
            project.edit_image(image_id, ImageEdit(boxes, complete=True))
        project.train().wait()
        truth = scene(7)
        (result,) = project.detect(tmp_path / "7.png")
    found = [each.box for each in result.detections[:12]]
    overlaps = [max(true.iou(box) for box in found) for true in truth]
    assert sum(overlap >= 0.5 for overlap in overlaps) >= 9
    assert np.median(overlaps) == pytest.approx(1, abs=0.3)
