"""Fits the dense head on cached feature maps."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from yesbox_vision.boxes import Detections, Floats
from yesbox_vision.detectors.course import Course
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.dense_head import DenseHead, cell_centres
from yesbox_vision.detectors.quick.dense_loss import DenseTarget, dense_loss
from yesbox_vision.detectors.quick.optimising import Cycle, Part, optimise
from yesbox_vision.detectors.quick.pseudo_boxes import Sampler
from yesbox_vision.detectors.quick.syllabus import BATCH, MEMORY_BYTES, Syllabus
from yesbox_vision.detectors.quick.windows import cut_window
from yesbox_vision.semiweak.memory import ScoreMemory
from yesbox_vision.sessions import images_at_once

LEARNING_RATE = 6e-3
# A tagged image comes up only a few times, so its map is read when it is needed.
TAGGED_AT_ONCE = 8
# Windows are padded to a multiple of it, since torch prepares and keeps kernels for every shape.
SIDE_STEP = 4

# A window of a map, and what to find in it.
Example = tuple[Tensor, DenseTarget]


def fit_head(
    head: DenseHead,
    cycle: Cycle,
    course: Course,
    syllabus: Syllabus,
    memory: ScoreMemory,
    rng: np.random.Generator,
    on_progress: Callable[[float], None],
    after_step: Callable[[], None],
) -> None:
    """Goes on from the cycle's step."""
    turns = max(math.ceil(len(syllabus.boxed) * syllabus.spec.max_bytes / MEMORY_BYTES), 1)
    steps_a_turn = math.ceil(cycle.steps / turns)
    sampler = Sampler(head, memory, syllabus.map_boxes)
    device = head.locate.weight.device

    def load_one(image: LabelledImage) -> Tensor:
        on_progress(cycle.step / cycle.steps)
        return torch.from_numpy(course.load_features(image, syllabus.spec)).to(device)

    def load(images: Sequence[LabelledImage]) -> list[Tensor]:
        with ThreadPoolExecutor(images_at_once()) as pool:
            return list(pool.map(load_one, images))

    def tagged_maps() -> Iterator[tuple[LabelledImage, Tensor]]:
        seen = int(syllabus.tagged_counts[: cycle.step].sum())
        order = itertools.islice(itertools.cycle(syllabus.tagged), seen, None)
        while True:
            chunk = list(itertools.islice(order, TAGGED_AT_ONCE))
            yield from zip(chunk, load(chunk), strict=True)

    def example(image: LabelledImage, features: Tensor, pseudo: Detections) -> Example:
        window, target = cut_window(features, _with_boxes(image, pseudo), rng)
        if syllabus.uses_tags and not image.complete:
            absent = sorted(image.absent - image.present)
            target = replace(target, absent=tuple(absent), trust=tuple(pseudo.scores.tolist()))
            if image.unboxed - set(pseudo.labels[pseudo.scores > 0].tolist()):
                # An object is known to be somewhere in what would count as background.
                target = replace(target, background_weight=0)
        return window, target

    def batches() -> Iterator[list[Part]]:
        tagged = tagged_maps()
        for turn in range(cycle.step // steps_a_turn, turns):
            boxed = syllabus.boxed[turn::turns]
            maps = load(boxed)
            if not head.project.mean.any():
                some = maps[:32] + load(syllabus.tagged[: max(TAGGED_AT_ONCE - len(maps), 0)])
                head.project.standardise_for(torch.cat([m.flatten(0, 1)[::4] for m in some]))
            chances = sampling_chances(boxed) if boxed else None
            for step in range(cycle.step, (turn + 1) * steps_a_turn):
                count = syllabus.tagged_counts[step]
                picks = rng.choice(len(boxed), BATCH - count, p=chances)
                drawn = [example(boxed[i], maps[i], Detections.of()) for i in picks]
                for image, features in itertools.islice(tagged, count):
                    drawn.append(example(image, features, sampler.sample(image, features, rng)))
                # A CPU gives each example a thread, and a GPU takes them all in one pass.
                parts = [[each] for each in drawn] if device.type == "cpu" else [drawn]
                yield [partial(loss_of, head, part) for part in parts]
            del maps

    def note(fraction: float) -> None:
        after_step()
        on_progress(fraction)

    optimise(cycle, batches(), note)


def sampling_chances(images: Sequence[LabelledImage]) -> Floats:
    """Images with more to teach come up more often, and so do those with a rare class."""
    class_sizes = np.bincount(np.concatenate([image.labels for image in images]), minlength=1)
    rarity = np.sqrt(class_sizes.max() / np.maximum(class_sizes, 1)).clip(max=4)
    weights = np.sqrt([1 + rarity[image.labels].sum() + len(image.rejected) for image in images])
    return np.asarray(weights / weights.sum())


def _with_boxes(image: LabelledImage, more: Detections) -> LabelledImage:
    boxes, labels = (image.boxes, more.boxes), (image.labels, more.labels)
    return replace(image, boxes=np.concatenate(boxes), labels=np.concatenate(labels))


def loss_of(head: DenseHead, examples: Sequence[Example]) -> tuple[Tensor, float]:
    windows, targets = zip(*examples, strict=True)
    largest = np.max([window.shape[:2] for window in windows], axis=0)
    rows, columns = (largest + -largest % SIDE_STEP).tolist()
    features = windows[0].new_zeros((len(windows), rows, columns, windows[0].shape[2]))
    inside = features.new_zeros(features.shape[:3], dtype=torch.bool)
    for index, window in enumerate(windows):
        features[index, : window.shape[0], : window.shape[1]] = window
        inside[index, : window.shape[0], : window.shape[1]] = True
    output = head(features, inside)
    centres = cell_centres(rows, columns, features.device)
    return dense_loss(output, centres, inside.flatten(1), targets)
