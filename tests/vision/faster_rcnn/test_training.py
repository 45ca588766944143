import io
import json
import zipfile
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from PIL import Image
from tests.support.tiny_rcnn import GRID, SIZE_WH, boxed, course_of, square, tagged

from yesbox_vision import detectors
from yesbox_vision.boxes import Detections, best_iou, box_iou, scale_of
from yesbox_vision.detectors.faster_rcnn import converting, training
from yesbox_vision.detectors.faster_rcnn.losses import Seen
from yesbox_vision.detectors.faster_rcnn.sampler import Sampler
from yesbox_vision.detectors.faster_rcnn.targets import View
from yesbox_vision.detectors.faster_rcnn.team import join_team
from yesbox_vision.detectors.quick.networks import weights_of
from yesbox_vision.inference import open_exported
from yesbox_vision.model_cache import ModelUnavailable

pytestmark = pytest.mark.slow

NAMES = ["red", "green"]


@pytest.fixture(scope="module")
def trained(tiny):
    """The model, its course and its score memory."""
    # The tagged images show what the boxed ones do. So few steps cannot teach more than that.
    images = [boxed(0), boxed(1), *(replace(tagged(n), key=f"tagged {n}") for n in (0, 1))]
    settings = {"steps": "90", "learning_rate": "0.003", "ratio": "0.8", "samples": "2"}
    course, memories = course_of(tiny | settings, images), []
    # Few regions make the steps cheap, and one small object count for more.
    plan = replace(training.plan_for(course, course.options, join_team()), regions_an_image=24)
    with patch.object(training, "plan_for", return_value=plan):
        model = training.train(course, lambda memory, *_: memories.append(memory))
    return detectors.read_model("faster-rcnn", model.to_bytes()), course, memories[-1]


@pytest.fixture(scope="module")
def exported(trained):
    return open_exported(trained[0].export(NAMES))


def in_torch(model, course):
    course = replace(course, previous=model)
    plan = training.plan_for(course, course.options, join_team())
    return training.starting_network(course, course.options, plan).eval()


def test_it_finds_the_squares_that_it_was_shown(exported):
    assert exported.class_names == NAMES
    for pixels, box, label in map(square, (0, 1)):
        best = exported.detect(pixels)[:1]
        assert best.labels.tolist() == [label]
        assert box_iou(box, best.boxes).item() >= 0.5


def test_the_sampler_learns_where_the_tagged_objects_are(trained):
    for number in (0, 1):
        _, box, label = square(number)
        proposals, scores = trained[2].scores_of(f"tagged {number}", label)
        overlaps = best_iou(proposals * scale_of(SIZE_WH), box)
        assert scores[overlaps >= 0.5].mean() > scores[overlaps < 0.2].mean() + 1


@pytest.mark.parametrize("width", [96, 70])
def test_the_export_agrees_with_torchvision(trained, exported, width):
    pixels = square(1)[0][:, :width]
    with torch.no_grad():
        (wanted,) = in_torch(*trained[:2])([torch.tensor(pixels).permute(2, 0, 1) / 255])
    found = exported.detect(pixels)
    assert len(found) > 0
    assert found.labels.tolist() == (wanted["labels"] - 1).tolist()
    assert found.scores == pytest.approx(wanted["scores"].numpy(), abs=1e-4)
    assert found.boxes == pytest.approx(wanted["boxes"].numpy(), abs=1e-2)


def test_boxes_are_in_the_pixels_of_an_image_of_any_size(exported):
    large = Image.fromarray(square(1)[0].repeat(5, 0).repeat(5, 1))
    small = exported.detect(np.asarray(large.resize(SIZE_WH, Image.Resampling.BILINEAR)))
    assert best_iou(5 * small.boxes[:1], exported.detect(np.asarray(large)).boxes).item() > 0.9
    for height, width in [(1, 1), (1, 3000), (700, 2)]:
        boxes = exported.detect(np.zeros((height, width, 3), np.uint8)).boxes
        assert ((boxes >= 0) & (boxes <= scale_of((width, height)))).all()


def test_finding_nothing_gives_empty_arrays(trained):
    model, course, _ = trained
    net = in_torch(model, course)
    net.roi_heads.box_predictor.cls_score.bias.data[0] = 100
    blind = converting.to_model(net, model.architecture, model.sides, model.class_ids)
    assert open_exported(blind.export(NAMES)).detect(square(0)[0]).boxes.shape == (0, 4)


def test_a_new_class_keeps_what_was_learnt_of_the_old_ones(trained):
    model, course, _ = trained
    old = in_torch(model, course).roi_heads.box_predictor
    new = in_torch(model, replace(course, class_ids=(9, 2, 5))).roi_heads.box_predictor
    assert torch.equal(new.cls_score.weight[[0, 3, 1]], old.cls_score.weight)
    assert torch.equal(new.bbox_pred.weight[4:8], old.bbox_pred.weight[8:12])


def test_a_model_of_a_newer_format_is_refused():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format_version": 99}))
    with pytest.raises(ValueError, match="newer yesbox"):
        detectors.read_model("faster-rcnn", buffer.getvalue())


@pytest.mark.parametrize("mirrored", [False, True])
def test_propagation_on_the_device_is_the_memorys_own(tiny, mirrored):
    course = course_of(tiny, [tagged(1)])
    sampler, twin = (Sampler.for_course(course, course.options, join_team()) for _ in range(2))
    regions = GRID[:3] * np.float32(0.9)
    logits = np.array([[1, 2], [3, 4], [5, 6]], np.float32)
    valid = torch.tensor([True, True, False])
    seen = Seen(torch.tensor(regions * scale_of((48, 32))), torch.tensor(logits), valid)
    sampler.update([View(course.images[0], mirrored, (48, 32))], [seen])
    twin.memory.update("1", regions[:2], logits[:2], mirrored=mirrored)
    scores = twin.memory.scores_of("1", 1)[1]
    assert scores.any()
    assert sampler.memory.scores_of("1", 1)[1] == pytest.approx(scores, abs=1e-4)


class AfterTwoSteps:
    def __init__(self):
        self.saved, self.calls = None, 0

    def load(self):
        return self.saved

    def save_if_due(self, state):
        self.calls += 1
        if self.calls == 2:
            self.saved = state()


def test_a_resumed_training_ends_where_an_unbroken_one_does(tiny):
    course = course_of(tiny | {"ratio": "0.3"}, checkpoints=AfterTwoSteps())

    def run(course):
        states = {}
        model = training.train(
            course, lambda memory, step, _: states.update({step: memory.state()})
        )
        return weights_of(model.first_stage) | weights_of(model.second_stage), states

    (weights, states), (resumed_weights, resumed_states) = run(course), run(course)
    assert list(resumed_states) == [3, 4]
    torch.testing.assert_close(resumed_weights, weights)
    torch.testing.assert_close(resumed_states[4], states[4])
    _, other_plan = run(course_of(tiny | {"steps": "1"}, checkpoints=course.checkpoints))
    assert list(other_plan) == [1]


def test_it_trains_in_mixed_precision_on_tags_and_noes_alone(tiny):
    images = [tagged(0), replace(tagged(1), rejected=Detections.of(GRID[:2], [0, 0], [0, 1]))]
    course = course_of(tiny | {"mixed_precision": "true", "steps": "1"}, images)
    model = detectors.train("faster-rcnn", course)
    assert all(each.isfinite().all() for each in weights_of(model.second_stage).values())
    assert course.notes[0].endswith("from 0 boxed and 2 tagged.")


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"backbone": "resnet10t"}, ModelUnavailable, "does not hold timm's weights of resnet10t"),
        ({"backbone": "resnet7"}, ModelUnavailable, "no plain ResNet or VGG called resnet7"),
        ({"tags": "false"}, ValueError, "no boxes to learn from"),
    ],
)
def test_what_cannot_be_trained_gets_one_line(tiny, settings, error, words):
    with pytest.raises(error, match=words):
        training.train(course_of(tiny | settings, [tagged(0)]))


def test_a_folder_without_weights_is_named(tiny, tmp_path):
    with pytest.raises(ModelUnavailable, match=r"has no model\.safetensors"):
        training.train(course_of(tiny | {"weights": str(tmp_path)}))
