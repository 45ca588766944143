"""Trains the `quick` detector, starting from the last one where there is one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from yesbox_vision.boxes import scale_of
from yesbox_vision.detectors.course import Course, Effort
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick import networks
from yesbox_vision.detectors.quick.dense_head import DenseHead
from yesbox_vision.detectors.quick.extractor import extractor_for
from yesbox_vision.detectors.quick.feature_spec import (
    FEATURE_WIDTH,
    FeatureSpec,
    cells_for,
    precision_for,
)
from yesbox_vision.detectors.quick.head_training import MEMORY_BYTES, fit_head
from yesbox_vision.detectors.quick.model import QuickModel
from yesbox_vision.detectors.quick.refiner_training import choose_teachers, fingerprint, fit_refiner
from yesbox_vision.sessions import inference_device


@dataclass(frozen=True)
class Schedule:
    images: int
    steps: int
    refiner_boxes: int
    refiner_crops: int


def schedule_for(effort: Effort, image_count: int, spec: FeatureSpec) -> Schedule:
    if effort == Effort.ROUND:
        steps = min(80 + 2 * image_count, 160)
        images = min(image_count, 300, max(MEMORY_BYTES // spec.max_bytes, 1))
        return Schedule(images, steps, refiner_boxes=120, refiner_crops=440)
    steps = min(100 + 8 * image_count, 200 + 3 * image_count // 2, 20_000)
    if effort == Effort.THOROUGH:
        return Schedule(image_count, steps, refiner_boxes=220, refiner_crops=440)
    return Schedule(image_count, 3 * steps // 2, refiner_boxes=600, refiner_crops=1200)


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def train(course: Course) -> QuickModel:
    images = [image for image in course.images if image.is_judged]
    class_ids, effort, seed, report = course.class_ids, course.effort, course.seed, course.report
    previous = course.previous if isinstance(course.previous, QuickModel) else None
    rng, device = np.random.default_rng(seed), training_device()
    torch.manual_seed(seed)
    spec = choose_spec(images, previous)
    report("Preparing the backbone", 0)
    extractor = extractor_for(spec)
    schedule = schedule_for(effort, len(images), spec)

    teachers = choose_teachers(images, schedule.refiner_boxes)
    lessons = f"{fingerprint(teachers)} {spec.precision}"
    if previous and previous.refiner_lessons == lessons:
        refiner = previous.refiner
    else:
        fitted = fit_refiner(
            teachers,
            extractor,
            schedule.refiner_crops,
            rng,
            device,
            lambda done: report("Learning to tighten boxes", 0.35 * done),
        )
        refiner = networks.to_onnx(fitted)

    head = starting_head(class_ids, previous).to(device)
    # Images with exact boxes come first, so that no round goes without them.
    order = sorted(rng.permutation(len(images)), key=lambda i: not images[i].exact.any())
    fit_head(
        head,
        [images[index] for index in order[: schedule.images]],
        course.load_features,
        spec,
        schedule.steps,
        rng,
        lambda done: report("Learning to find objects", 0.35 + 0.65 * done),
    )
    return QuickModel(spec, tuple(class_ids), networks.to_onnx(head), refiner, lessons)


def choose_spec(images: Sequence[LabelledImage], previous: QuickModel | None) -> FeatureSpec:
    cells = cells_for(
        np.concatenate([image.boxes * scale_of(image.size_wh) for image in images]),
        np.concatenate([image.labels for image in images]),
        np.concatenate([np.full(len(image.boxes), max(image.size_wh)) for image in images]),
    )
    # It never falls: a model finds its larger objects first, and all features would be lost.
    cells = max(cells, previous.spec.cells if previous else 0)
    return FeatureSpec(cells, precision_for(inference_device()))


def starting_head(class_ids: Sequence[int], previous: QuickModel | None) -> DenseHead:
    head = DenseHead(FEATURE_WIDTH, len(class_ids))
    if previous is None:
        return head
    old, new = networks.weights_of(previous.head), head.state_dict()
    for name, weights in new.items():
        if not name.startswith("classify."):
            weights.copy_(old[name])
            continue
        for label, class_id in enumerate(class_ids):
            if class_id in previous.class_ids:
                weights[label] = old[name][previous.class_ids.index(class_id)]
    return head
