from dataclasses import replace

import numpy as np
import pytest
import torch
from tests.support.planted import boxed, course_of, features, tagged, untouched

from yesbox_vision.boxes import Detections, best_iou
from yesbox_vision.detectors.quick.dense_head import DenseHead
from yesbox_vision.detectors.quick.feature_spec import FEATURE_WIDTH, FeatureSpec
from yesbox_vision.detectors.quick.model import QuickModel
from yesbox_vision.detectors.quick.pseudo_boxes import Sampler
from yesbox_vision.detectors.quick.refiner_training import idle_refiner
from yesbox_vision.detectors.quick.runner import QuickRunner
from yesbox_vision.detectors.quick.syllabus import plan_training, tagged_counts
from yesbox_vision.detectors.quick.training import train
from yesbox_vision.semiweak.memory import ScoreMemory


def assert_finds(model, numbers):
    runner = QuickRunner(QuickModel.from_bytes(model.to_bytes()))
    for image in map(boxed, numbers):
        best = runner.propose(features(image)).as_detections()[:1]
        assert best.labels == image.labels
        assert best_iou(best.boxes, image.boxes) > 0.5


def test_tags_alone_teach_where_objects_are():
    model = train(course_of(list(map(tagged, range(16))), steps=40, options={"refiner": True}))
    assert_finds(model, range(20, 24))
    image, maps = boxed(20), QuickModel.from_bytes(model.to_bytes()).map_boxes
    assert maps.rated(features(image), image.labels).boxes.tolist() == image.boxes.tolist()


def test_tags_teach_a_class_that_has_no_box():
    course = course_of([boxed(0), *map(tagged, range(1, 16))], steps=50, options={"ratio": 0.3})
    assert_finds(train(course), range(20, 24))


def test_the_idle_refiner_leaves_a_box_as_it_is():
    edges = idle_refiner()(torch.randint(-20, 20, (1, 10, 10, FEATURE_WIDTH)))
    assert edges[0].tolist() == pytest.approx([0.1875, 0.1875, 0.8125, 0.8125], abs=1e-5)


def test_tags_that_are_switched_off_change_nothing():
    plain = train(course_of([boxed(0)]))
    assert train(course_of([boxed(0), tagged(1)], options={"tags": False})).head == plain.head
    with pytest.raises(ValueError, match="No image has a box"):
        train(course_of([tagged(1)], options={"tags": False}))


def test_a_round_reads_few_of_many_tagged_images():
    read = set()
    course = course_of(
        [boxed(0), *map(tagged, range(1, 500))],
        steps=0,
        load_features=lambda image, spec: read.add(image.key) or features(image),
    )
    syllabus = plan_training(course, course.options, FeatureSpec())
    assert len(syllabus.tagged) == 64
    assert read == {"0", *(image.key for image in syllabus.tagged)}


@pytest.mark.parametrize(("ratio", "total", "idle"), [(0.7, 120, 20), (0.1, 360, 10), (0, 400, 0)])
def test_the_ratio_holds_over_the_whole_training(ratio, total, idle):
    counts = tagged_counts(100, ratio)
    assert (len(counts), counts.sum(), np.flatnonzero(counts)[0]) == (100, total, idle)


def test_a_box_that_had_a_no_is_not_sampled_again():
    torch.manual_seed(0)
    course, rng = course_of(list(map(tagged, range(8)))), np.random.default_rng(0)
    map_boxes = plan_training(course, course.options, FeatureSpec()).map_boxes
    sampler = Sampler(DenseHead(FEATURE_WIDTH, 2), ScoreMemory(course.options), map_boxes)
    image, truth = tagged(0), boxed(0).boxes
    cells = torch.tensor(features(image))
    found = sampler.sample(image, cells, rng)
    assert found.boxes[found.scores > 0].tolist() == truth.tolist()
    refused = replace(image, rejected=Detections.of(truth, [1], [0]))
    assert best_iou(truth, sampler.sample(refused, cells, rng).boxes) <= 0.5


class Interrupted(Exception):
    pass


class Store:
    def __init__(self, stop_at):
        self.saves, self.stop_at, self.data = 0, stop_at, None

    def load(self):
        return self.data

    def save_if_due(self, state):
        self.saves += 1
        if self.saves == self.stop_at:
            self.data = state()
            raise Interrupted


@pytest.mark.parametrize("steps_done", [0, 4])
def test_an_interrupted_training_goes_on_from_its_step(monkeypatch, steps_done):
    # On more threads, the images of a batch draw their dropout in any order.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    lacking = replace(untouched(5), complete_labels=frozenset({0}))
    course = course_of([boxed(0), boxed(1), tagged(2), lacking], steps=8)
    store = Store(stop_at=1 + steps_done)
    with pytest.raises(Interrupted):
        train(replace(course, checkpoints=store))
    resumed, whole = train(replace(course, checkpoints=store)), train(course)
    assert store.saves - store.stop_at == 1 + 8 - steps_done
    assert (resumed.head, resumed.refiner) == (whole.head, whole.refiner)
