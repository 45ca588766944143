"""Step s1 of Vázquez et al.: a pedestrian detector that has seen only the virtual world."""

import functools
import math
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from numpy.typing import ArrayLike

from yesbox_vision import virtual_world
from yesbox_vision.boxes import Pixels, scale_of
from yesbox_vision.detectors.hog.bootstrapping import Plan, fit_templates
from yesbox_vision.detectors.hog.examples import plain_lesson, side_by_side
from yesbox_vision.detectors.hog.model import HogModel
from yesbox_vision.detectors.hog.negatives import Background
from yesbox_vision.detectors.hog.options import Options
from yesbox_vision.detectors.hog.pyramid import MAX_ZOOM
from yesbox_vision.detectors.hog.template import Reach, Shape
from yesbox_vision.detectors.hog.window import PEDESTRIAN_ASPECT, Window
from yesbox_vision.detectors.lessons import LabelledImage, ReportProgress
from yesbox_vision.images import decode_image
from yesbox_vision.model_cache import cache_folder
from yesbox_vision.virtual_world import town

# Raise it whenever the world or the training changes.
REVISION = 1
# It has seen no real box, so it looks down to the 50 pixels of the Caltech benchmark's Reasonable.
PEDESTRIAN = Shape(Window.for_aspect(PEDESTRIAN_ASPECT), Reach(96 / 50))
_ROUNDS = 4
_ENLARGE_ONE_IN = 10
_RENDERING_SHARE = 0.6
_TRAINING = "Training on the virtual world"


def cache_path() -> Path:
    return cache_folder() / f"virtual-pedestrians-{REVISION}.json"


def virtual_pedestrians(class_id: int, report: ReportProgress) -> HogModel:
    """Trained on first use, and then kept for every workspace on the machine."""
    path = cache_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    while not path.exists():
        with suppress(Timeout), FileLock(path.with_suffix(".lock"), timeout=2):
            if not path.exists():
                unfinished = path.with_suffix(f".{os.getpid()}.part")
                unfinished.write_bytes(train_on_world(report).to_bytes())
                unfinished.replace(path)
            break
        # Another process is at it. Reporting shows that this one is alive, and lets it be stopped.
        report(_TRAINING, 0)
    return replace(HogModel.from_bytes(path.read_bytes()), class_ids=(class_id,))


def train_on_world(
    report: ReportProgress,
    *,
    pedestrians: int = virtual_world.PEDESTRIANS,
    empty_scenes: int = virtual_world.EMPTY_SCENES,
    seed: int = 0,
) -> HogModel:
    """Renders the world and trains on it. The one class has the id 0."""
    images = render_lessons(
        pedestrians,
        empty_scenes,
        seed,
        lambda done: report("Rendering the virtual world", done * _RENDERING_SHARE),
    )
    return fit_pedestrians(
        images,
        pedestrians,
        seed,
        lambda _, done: report(_TRAINING, _RENDERING_SHARE + done * (1 - _RENDERING_SHARE)),
    )


def render_lessons(
    pedestrians: int, empty_scenes: int, seed: int, tick: Callable[[float], None]
) -> list[LabelledImage]:
    images: list[LabelledImage] = []
    found = 0
    for scene in virtual_world.pedestrian_scenes(pedestrians, seed):
        # Windows are centred on the whole figure, also where some of it is hidden.
        boxes = scene.whole_boxes[scene.labels == virtual_world.PERSON]
        pixels = functools.partial(_decode, town.as_jpeg(scene))
        images.append(_lesson(f"peopled {len(images)}", pixels, boxes / scale_of(town.SIZE_WH)))
        found += len(boxes)
        tick(0.25 * min(found / pedestrians, 1))

    def render(number: int) -> bytes:
        return town.as_jpeg(virtual_world.empty_scene(number, seed))

    for number, data in enumerate(side_by_side(render, range(empty_scenes))):
        images.append(_lesson(f"empty {number}", functools.partial(_decode, data)))
        tick(0.25 + 0.75 * number / empty_scenes)
    return images


def fit_pedestrians(
    images: Sequence[LabelledImage], pedestrians: int, seed: int, report: ReportProgress
) -> HogModel:
    # Peopled scenes are mined too: a leg of a near walker is a common false detection.
    # Enlarging is dear, but some of it must show that softness does not make a pedestrian.
    backgrounds = [
        Background(image, frozenset({0}), MAX_ZOOM if number % _ENLARGE_ONE_IN == 0 else 1)
        for number, image in enumerate(images)
    ]
    plan = Plan(
        max_boxes=pedestrians,
        rounds=_ROUNDS,
        images_a_round=math.ceil(len(images) / _ROUNDS),
        negatives_a_round=2 * pedestrians,
        max_pixels=math.inf,
    )
    options = Options()
    fitted = fit_templates(
        images, backgrounds, {0: PEDESTRIAN}, plan=plan, options=options, seed=seed, report=report
    )
    return HogModel((0,), fitted.templates, options.threshold)


def bare_backgrounds(count: int, labels: frozenset[int]) -> list[Background]:
    """Scenes with neither people nor vehicles, to stand in for real images free of the classes."""

    def lesson(number: int) -> LabelledImage:
        return _lesson(f"bare {number}", lambda long_side: _decode(_bare_jpeg(number), long_side))

    return [Background(lesson(number), labels, max_zoom=1) for number in range(count)]


@functools.lru_cache(maxsize=virtual_world.EMPTY_SCENES)
def _bare_jpeg(number: int) -> bytes:
    """Kept, so that only a loop's first round pays for rendering."""
    return town.as_jpeg(virtual_world.empty_scene(number, vehicles=False))


def _decode(data: bytes, min_long_side: int) -> Pixels:
    return decode_image(data, min_long_side=min_long_side)


def _lesson(key: str, pixels: Callable[[int], Pixels], boxes: ArrayLike = ()) -> LabelledImage:
    return plain_lesson(key, town.SIZE_WH, pixels, boxes, complete=True)
