"""Trains the `quick` detector, starting from the last one where there is one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from yesbox_vision.boxes import scale_of
from yesbox_vision.detectors.course import Course
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick import networks
from yesbox_vision.detectors.quick.checkpoint import Checkpoint, tensors_of
from yesbox_vision.detectors.quick.dense_head import DenseHead
from yesbox_vision.detectors.quick.extractor import best_precision, extractor_for
from yesbox_vision.detectors.quick.feature_spec import (
    FEATURE_WIDTH,
    FeatureSpec,
    cells_for,
)
from yesbox_vision.detectors.quick.head_training import (
    LEARNING_RATE,
    fit_head,
)
from yesbox_vision.detectors.quick.jittered_crops import Teachers
from yesbox_vision.detectors.quick.model import QuickModel
from yesbox_vision.detectors.quick.optimising import Cycle
from yesbox_vision.detectors.quick.options import Options
from yesbox_vision.detectors.quick.refiner import Refiner
from yesbox_vision.detectors.quick.refiner_training import (
    choose_teachers,
    fingerprint,
    fit_refiner,
    idle_refiner,
)
from yesbox_vision.detectors.quick.syllabus import Schedule, plan_training
from yesbox_vision.semiweak.memory import ScoreMemory


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def train(course: Course) -> QuickModel:
    options = Options.model_validate(course.options.model_dump())
    previous = course.previous if isinstance(course.previous, QuickModel) else None
    rng = np.random.default_rng(course.seed)
    torch.manual_seed(course.seed)
    judged = [image for image in course.images if image.is_judged]
    spec = choose_spec(judged, previous)
    course.report("Preparing the backbone", 0)
    syllabus = plan_training(course, options, spec)
    schedule, boxed, steps = syllabus.schedule, syllabus.boxed, len(syllabus.tagged_counts)

    # Boxes that began as tags are too rough to learn edges from, even when they got a yes.
    teachers = choose_teachers(judged, schedule.refiner_boxes, or_verified=not syllabus.uses_tags)
    teachers = teachers if options.refiner else []
    lessons = f"{fingerprint(teachers)} {spec.precision}"
    plan = f"{lessons} {spec.key} {course.class_ids} {len(boxed)} {len(syllabus.tagged)} {steps}"
    resumed = load_checkpoint(course, plan)
    if resumed:
        refiner, rng.bit_generator.state = resumed.refiner, resumed.first_rng
    elif previous and previous.refiner_lessons == lessons:
        refiner = previous.refiner
    else:
        refiner = networks.to_onnx(new_refiner(course, teachers, spec, schedule, rng))
    first_rng = dict(rng.bit_generator.state)

    head = starting_head(course.class_ids, previous).to(training_device())
    # Images with exact boxes come first, so that no round goes without them.
    order = sorted(rng.permutation(len(boxed)), key=lambda i: not boxed[i].exact.any())
    boxed = [boxed[index] for index in order[: schedule.images]]
    cycle, memory = Cycle(head, steps, LEARNING_RATE), ScoreMemory(options)
    if resumed:
        resumed.restore(cycle, memory, rng)

    def checkpoint() -> bytes:
        now = dict(rng.bit_generator.state)
        return Checkpoint(plan, refiner, first_rng, now, tensors_of(cycle, memory)).to_bytes()

    course.checkpoints.save_if_due(checkpoint)
    fit_head(
        head,
        cycle,
        course,
        replace(syllabus, boxed=boxed),
        memory,
        rng,
        lambda done: course.report("Learning to find objects", 0.35 + 0.65 * done),
        lambda: course.checkpoints.save_if_due(checkpoint),
    )
    if syllabus.tagged:
        course.notes.append(f"Learnt from the tags of {len(syllabus.tagged):,} images.")
    class_ids, trained = tuple(course.class_ids), networks.to_onnx(head)
    return QuickModel(spec, class_ids, trained, refiner, lessons, syllabus.map_boxes)


def load_checkpoint(course: Course, plan: str) -> Checkpoint | None:
    stored = course.checkpoints.load()
    checkpoint = Checkpoint.from_bytes(stored) if stored else None
    return checkpoint if checkpoint and checkpoint.plan == plan else None


def new_refiner(
    course: Course,
    teachers: Teachers,
    spec: FeatureSpec,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Refiner:
    if not teachers:
        return idle_refiner()
    return fit_refiner(
        teachers,
        extractor_for(spec),
        schedule.refiner_crops,
        rng,
        training_device(),
        lambda done: course.report("Learning to tighten boxes", 0.35 * done),
    )


def choose_spec(images: Sequence[LabelledImage], previous: QuickModel | None) -> FeatureSpec:
    if any(len(image.boxes) for image in images):
        cells = cells_for(
            np.concatenate([image.boxes * scale_of(image.size_wh) for image in images]),
            np.concatenate([image.labels for image in images]),
            np.concatenate([np.full(len(image.boxes), max(image.size_wh)) for image in images]),
        )
    else:
        cells = FeatureSpec().cells
    # It never falls: a model finds its larger objects first, and all features would be lost.
    cells = max(cells, previous.spec.cells if previous else 0)
    return FeatureSpec(cells, best_precision())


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
