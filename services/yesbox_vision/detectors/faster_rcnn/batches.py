"""Which images each step sees, and their pixels, loaded ahead of the steps."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from yesbox_vision.detectors.faster_rcnn.architecture import PADDED_TO, PIXEL_MEAN, Sides
from yesbox_vision.detectors.faster_rcnn.plan import Plan
from yesbox_vision.detectors.faster_rcnn.targets import View
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.semiweak.equations import draws_boxed_image
from yesbox_vision.semiweak.settings import SemiWeakOptions
from yesbox_vision.sessions import core_count
from yesbox_vision.side_by_side import map_ahead

MAX_LOADERS = 8


@dataclass(frozen=True)
class Batch:
    views: Sequence[View]
    # uint8, (N, H, W, 3).
    pixels: Tensor

    @property
    def sizes_hw(self) -> list[tuple[int, int]]:
        return [(view.size_wh[1], view.size_wh[0]) for view in self.views]


def draw_views(
    boxed: Sequence[LabelledImage],
    tagged: Sequence[LabelledImage],
    plan: Plan,
    options: SemiWeakOptions,
    seed: int,
) -> Iterator[list[View]]:
    """The images of every step. One seed gives one sequence, in every process and on a resume."""
    rng = np.random.default_rng(seed)

    def shuffled_forever(pool: Sequence[LabelledImage]) -> Iterator[LabelledImage]:
        while True:
            yield from (pool[index] for index in rng.permutation(len(pool)))

    from_boxed, from_tagged = shuffled_forever(boxed or tagged), shuffled_forever(tagged or boxed)
    if not (boxed and tagged):
        from_tagged = from_boxed
    for _ in range(plan.steps):
        # One scale for the whole batch, or most of it would be padding.
        sides = Sides(int(rng.choice(plan.short_sides)), plan.sides.long)
        images = [
            next(from_boxed if draws_boxed_image(options, rng) else from_tagged)
            for _ in range(plan.batch)
        ]
        yield [View(image, rng.random() < 0.5, sides.fit(image.size_wh)) for image in images]


def load_ahead(steps: Iterable[Sequence[View]], device: torch.device) -> Generator[Batch]:
    """Threads suffice, since decoding and resizing release the interpreter."""
    on_gpu = device.type == "cuda"

    def load(views: Sequence[View]) -> Batch:
        if on_gpu:
            # A new thread would otherwise pin its memory through the first GPU.
            torch.cuda.set_device(device)
        return load_batch(views, pinned=on_gpu)

    return map_ahead(load, steps, min(core_count(), MAX_LOADERS) if on_gpu else 1)


def load_batch(views: Sequence[View], *, pinned: bool = False) -> Batch:
    width, height = (
        math.ceil(max(sides) / PADDED_TO) * PADDED_TO
        for sides in zip(*(view.size_wh for view in views), strict=True)
    )
    pixels = torch.empty((len(views), height, width, 3), dtype=torch.uint8, pin_memory=pinned)
    for view, slot in zip(views, pixels.numpy(), strict=True):
        picture = Image.fromarray(view.image.pixels(max(view.size_wh)))
        picture = picture.resize(view.size_wh, Image.Resampling.BILINEAR)
        if view.mirrored:
            picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        padded = Image.new("RGB", (width, height), tuple(map(round, PIXEL_MEAN)))
        padded.paste(picture)
        slot[:] = np.asarray(padded)
    return Batch(views, pixels)
