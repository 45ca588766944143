"""Turns the settings, the effort and the device into every number that training needs."""

import math
from dataclasses import dataclass, replace

from yesbox_vision.detectors.course import Effort
from yesbox_vision.detectors.faster_rcnn.architecture import Architecture, Sides
from yesbox_vision.detectors.faster_rcnn.options import Options

PAPER_EPOCHS = 20
PAPER_DECAY_EPOCHS = (5, 10)
PAPER_SHORT_SIDES = (480, 576, 688, 864, 1200)
# The paper names no warm-up. Without one, a rate of 0.01 can blow up the untrained layers.
PAPER_WARM_UP = 0.01
WARM_UP = 0.08
SCALES = (0.8, 0.9, 1.0, 1.1, 1.2)

# The epochs wanted, and the fewest and most steps.
_CPU_LENGTHS = {
    Effort.ROUND: (1, 60, 60),
    Effort.THOROUGH: (6, 400, 2000),
    Effort.FULL: (12, 800, 6000),
}
_GPU_LENGTHS = {
    Effort.ROUND: (1, 200, 200),
    Effort.THOROUGH: (12, 600, 20_000),
    Effort.FULL: (36, 1500, 90_000),
}


@dataclass(frozen=True)
class Plan:
    architecture: Architecture
    # Of detection. Each training batch takes its short side from `short_sides`.
    sides: Sides
    short_sides: tuple[int, ...]
    # Over all processes.
    batch: int
    regions_an_image: int
    learning_rate: float
    # SGD with steps down, rather than AdamW with a cosine.
    paper_schedule: bool = False
    mixed_precision: bool = False
    steps: int = 0

    def rate_factor(self, step: int) -> float:
        """What the learning rate is multiplied by. Steps count from 0."""
        done = step / self.steps
        if self.paper_schedule:
            decays = sum(done >= epoch / PAPER_EPOCHS for epoch in PAPER_DECAY_EPOCHS)
            return min((step + 1) / (PAPER_WARM_UP * self.steps), 1) * 0.1**decays
        return min((step + 1) / (WARM_UP * self.steps), 1) * (1 + math.cos(math.pi * done)) / 2


def make_plan(
    options: Options, effort: Effort, image_count: int, *, on_gpu: bool, processes: int = 1
) -> Plan:
    plan = _recipe(options, on_gpu)
    batch = math.ceil((options.batch or plan.batch) / processes) * processes
    if plan.paper_schedule:
        steps = math.ceil(PAPER_EPOCHS * image_count / batch)
    else:
        epochs, fewest, most = (_GPU_LENGTHS if on_gpu else _CPU_LENGTHS)[effort]
        steps = min(max(math.ceil(epochs * image_count / batch), fewest), most)
    zoom = (options.short_side or plan.sides.short) / plan.sides.short
    return replace(
        plan,
        sides=Sides(round(plan.sides.short * zoom), round(plan.sides.long * zoom)),
        short_sides=tuple(round(side * zoom) for side in plan.short_sides),
        batch=batch,
        learning_rate=options.learning_rate or plan.learning_rate,
        mixed_precision=on_gpu if options.mixed_precision is None else options.mixed_precision,
        steps=options.steps or steps,
    )


def _recipe(options: Options, on_gpu: bool) -> Plan:
    if options.recipe == "paper":
        architecture, sides = _architecture(options, "vgg16", 0, 4), Sides(688, 2000)
        return Plan(architecture, sides, PAPER_SHORT_SIDES, 8, 256, 0.01, paper_schedule=True)
    if on_gpu:
        architecture = _architecture(options, "resnet50", 256, 4)
        sides, batch, regions = Sides(640, 1088), 8, 256
    else:
        architecture = _architecture(options, "resnet18", 96, 8)
        sides, batch, regions = Sides(384, 704), 2, 128
    short_sides = tuple(round(sides.short * scale) for scale in SCALES)
    return Plan(architecture, sides, short_sides, batch, regions, learning_rate=5e-4)


def _architecture(options: Options, backbone: str, width: int, finest_stride: int) -> Architecture:
    backbone = options.backbone or backbone
    width = width if options.pyramid_width is None else options.pyramid_width
    if backbone.startswith("vgg") or not width:
        return Architecture(backbone)
    return Architecture(backbone, width, finest_stride)
