"""One run of the whole loop, in real processes, with `kill -9` along the way."""

import json
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import numpy as np
import onnxruntime
import psutil
import pytest
from PIL import Image
from tests.support.services import wait_until

import yesbox
from yesbox_vision.boxes import as_boxes, box_iou
from yesbox_vision.virtual_world import CLASS_NAMES, write_street_dataset

pytestmark = pytest.mark.slow

PATIENCE_SECONDS = 600


def answers(out):
    """The lines that are whole."""
    path = out / "answers.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture(scope="module")
def run(street, tmp_path_factory):
    """The output folder, and the answers that had been acknowledged at each kill."""
    out, acknowledged = tmp_path_factory.mktemp("run") / "out", []
    command = [
        sys.executable,
        "-m",
        "yesbox",
        "simulate",
        street,
        "--start",
        "examples",
        "--out",
        out,
    ]

    def wait_for(process, kind, count):
        def reached():
            assert process.poll() is None, "the run ended before it could be killed"
            return sum(line["kind"] == kind for line in answers(out)) >= count

        wait_until(reached, PATIENCE_SECONDS)
        return process.children(recursive=True)

    # Everything at once: among the drawings, and at the first page.
    for kind in ("draw", "crop"):
        process = psutil.Popen(command, stderr=subprocess.DEVNULL)
        try:
            kill(wait_for(process, kind, 1))
        finally:
            process.kill()
            process.wait()
        acknowledged.append(answers(out))

    # Then the services alone, under a command that lives on.
    process = psutil.Popen(command)
    try:
        kill(wait_for(process, "crop", 30))
        acknowledged.append(answers(out))
        assert process.wait(PATIENCE_SECONDS) == 0
    finally:
        kill([process])
    return out, acknowledged


@pytest.fixture(scope="module")
def project(run):
    with yesbox.local(run[0] / "workspace") as client:
        yield client.get_project("default")


def test_most_objects_are_found_without_drawing_them(run):
    report = json.loads((run[0] / "report.json").read_text())
    assert report["finished"]
    assert report["found_share"] >= 0.8
    assert report["mean_iou"] >= 0.72
    assert report["crops_per_box"] <= 1.8
    assert report["drawn_share"] <= 0.6


def test_every_acknowledged_answer_is_stored_exactly_once(run, project):
    out, acknowledged = run
    final = answers(out)
    for before in acknowledged:
        assert before
        assert final[: len(before)] == before

    def counted(lines):
        return Counter((x["image_id"], x["class_name"], tuple(x["box"])) for x in lines)

    def stored(part):
        images = project.labels()
        return Counter((i.image_id, x.class_name, x.box) for i in images for x in getattr(i, part))

    accepting = [x for x in final if x["kind"] in ("draw", "relabel") or x["answer"] == "yes"]
    assert stored("labels") == counted(accepting)
    assert stored("rejected") == counted(x for x in final if x["answer"] == "no")
    crops = [line["crop_id"] for line in final if line["kind"] == "crop"]
    assert len(crops) == len(set(crops))
    assert json.loads((out / "report.json").read_text())["precision"] == 1


def test_the_exported_file_gives_the_services_detections_in_plain_onnxruntime(
    run, project, tmp_path
):
    write_street_dataset(tmp_path, 2, seed=5, size_wh=(1300, 700))
    session = onnxruntime.InferenceSession(
        run[0] / "model.onnx", providers=["CPUExecutionProvider"]
    )
    names = json.loads(session.get_modelmeta().custom_metadata_map["class_names"])
    assert sorted(names) == sorted(CLASS_NAMES)
    for path in (tmp_path / "images").iterdir():
        (served,) = project.detect(path)
        image = np.asarray(Image.open(path).convert("RGB"))
        boxes, scores, labels = session.run(["boxes", "scores", "labels"], {"image": image})
        assert scores[0] > 0.3
        assert [names[label] for label in labels] == [d.class_name for d in served.detections]
        assert scores.tolist() == pytest.approx([d.score for d in served.detections], abs=0.01)
        assert box_iou(boxes, as_boxes([d.box for d in served.detections])).diagonal().min() >= 0.99


def test_the_model_works_on_streets_that_it_has_not_seen(run, project, run_yesbox, tmp_path):
    write_street_dataset(tmp_path, 8, seed=9)
    scores = run_yesbox("evaluate", tmp_path, "--json", "--workspace", run[0] / "workspace")
    assert scores["ap50"] >= 60
    assert scores["voc_ap"] == pytest.approx(scores["ap50"], abs=3)
    assert len(scores["errors"]) == 6
    rates = {each["class_name"]: each["miss_rate"] for each in scores["classes"]}
    assert rates["person"]["reasonable"] and not rates["car"]["reasonable"]
    assert rates["car"]["average"] <= rates["car"]["miss_rate"][0] + 1e-9


def test_a_rough_box_is_snapped_and_a_box_on_nothing_is_the_most_doubted(project):
    image = max(
        project.labels(), key=lambda each: max((b.box.area for b in each.labels), default=0)
    )
    label = max(image.labels, key=lambda each: each.box.area)
    rough = label.box.padded(0.12)
    assert project.snap_box(image.image_id, rough).iou(label.box) > rough.iou(label.box)

    sky = yesbox.DrawnBox(label.class_name, yesbox.Box(5, 5, 40, 30))
    drawn = project.edit_image(image.image_id, yesbox.ImageEdit([sky])).labels[-1]
    wait_until(lambda: not project.browse_labels().images_unchecked, PATIENCE_SECONDS, pause=0.3)
    doubts = {each.label.id: each.doubt for each in project.browse_labels(page_size=1000).labels}
    assert doubts[drawn.id] == 1
    assert np.median(list(doubts.values())) < 0.6


def test_an_older_model_can_be_put_back(project):
    latest = project.model().version
    assert latest > 1
    project.use_model(1)
    wait_until(lambda: project.progress().model_version == 1)
    assert [model.version for model in project.models() if model.in_use] == [1]
    project.use_model(latest)
