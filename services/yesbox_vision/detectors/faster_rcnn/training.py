"""Trains `faster-rcnn` on boxed and tagged images in one stage: Algorithm 1 of Meethal et al."""

import functools
import itertools
from collections.abc import Callable
from contextlib import closing

import numpy as np
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from yesbox_vision.detectors import CannotLearn
from yesbox_vision.detectors.course import Course
from yesbox_vision.detectors.faster_rcnn import converting, network
from yesbox_vision.detectors.faster_rcnn.batches import draw_views, load_ahead
from yesbox_vision.detectors.faster_rcnn.checkpoint import Progress
from yesbox_vision.detectors.faster_rcnn.losses import Learner
from yesbox_vision.detectors.faster_rcnn.model import FasterRcnnModel
from yesbox_vision.detectors.faster_rcnn.optimiser import Optimiser, half_precision
from yesbox_vision.detectors.faster_rcnn.options import Options
from yesbox_vision.detectors.faster_rcnn.plan import Plan, make_plan
from yesbox_vision.detectors.faster_rcnn.sampler import Sampler
from yesbox_vision.detectors.faster_rcnn.targets import make_targets
from yesbox_vision.detectors.faster_rcnn.team import Team, join_team
from yesbox_vision.semiweak.memory import ScoreMemory
from yesbox_vision.sessions import core_count

# Is shown the memory after each step, with the steps done and the steps planned.
Observer = Callable[[ScoreMemory, int, int], None]


def train(course: Course, observe: Observer | None = None) -> FasterRcnnModel:
    """Under torchrun every process calls it with the same course, and gets the same model."""
    options, team = course.options, join_team()
    assert isinstance(options, Options)
    plan = plan_for(course, options, team)
    course.report("Preparing the backbone", 0)
    torch.manual_seed(course.seed)
    net = starting_network(course, options, plan)
    sampler = Sampler.for_course(course, options, team)
    if not (sampler.boxed or sampler.tagged):
        raise CannotLearn("There are no boxes to learn from. Draw some, or leave tags on.")

    fit(net, course, plan, sampler, observe)
    course.notes.append(
        f"{plan.architecture.backbone}, {plan.steps:,} steps of {plan.batch} images, "
        f"from {len(sampler.boxed):,} boxed and {len(sampler.tagged):,} tagged."
    )
    return converting.to_model(net, plan.architecture, plan.sides, course.class_ids)


def plan_for(course: Course, options: Options, team: Team) -> Plan:
    # Tagged images count even with tags off, so that such a run is a fair baseline.
    count = len(course.images) + len(course.list_untouched() if options.guess_tags else ())
    on_gpu = team.device.type == "cuda"
    return make_plan(options, course.effort, count, on_gpu=on_gpu, processes=team.size)


def starting_network(course: Course, options: Options, plan: Plan) -> network.Network:
    previous, name = course.previous, plan.architecture.backbone
    if not isinstance(previous, FasterRcnnModel) or previous.architecture != plan.architecture:
        previous = None
    classifier = (
        network.empty_classifier(name)
        if previous
        else network.load_classifier(name, options.weights)
    )
    net = network.build_network(classifier, plan.architecture, plan.sides, len(course.class_ids))
    if previous:
        converting.take_weights(net, previous, course.class_ids)
    return net


def fit(
    net: network.Network, course: Course, plan: Plan, sampler: Sampler, observe: Observer | None
) -> None:
    team, device = sampler.team, sampler.team.device
    torch.set_num_threads(core_count())
    network.start_training(net.to(device, memory_format=torch.channels_last))
    optimiser = Optimiser(net, plan, device)
    progress = Progress(plan, net, optimiser, sampler.memory)
    saved = team.from_leader(course.checkpoints.load)
    first_step = progress.restore(saved) if saved else 0
    learner: nn.Module = Learner(net, plan.regions_an_image, half_precision(plan, device))
    learner.to(device)
    if team.size > 1:
        learner = DistributedDataParallel(learner)

    # With no true box at all, nothing else could teach box regression.
    has_boxes = any(len(image.boxes) for image in course.images)
    targets_of = functools.partial(
        make_targets,
        class_count=len(course.class_ids),
        device=device,
        pseudo_boxes_are_truth=sampler.options.pseudo_boxes == "truth" or not has_boxes,
    )
    steps = draw_views(sampler.boxed, sampler.tagged, plan, sampler.options, course.seed)
    own = (views[team.rank :: team.size] for views in itertools.islice(steps, first_step, None))
    with closing(load_ahead(own, device)) as batches:
        for step, batch in enumerate(batches, first_step):
            rng = np.random.default_rng([course.seed, step, team.rank])
            torch.manual_seed(int(rng.integers(2**62)))
            targets = targets_of(batch.views, sampler.sample(batch.views, rng))
            loss, seen = learner(
                batch.pixels.to(device, non_blocking=True), batch.sizes_hw, targets
            )
            if not loss.isfinite():
                raise CannotLearn(
                    f"Training diverged at step {step + 1}. "
                    f"Try --set learning-rate={plan.learning_rate / 5:g}."
                )
            sampler.update(batch.views, seen)
            # Last, since nothing waits for it: a GPU works on while the next step is prepared.
            optimiser.descend(loss, step)

            if observe:
                observe(sampler.memory, step + 1, plan.steps)
            if team.leads:
                course.checkpoints.save_if_due(functools.partial(progress.to_bytes, step + 1))
            course.report("Learning to find objects", (step + 1) / plan.steps)
