"""Renders one street scene from a seed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import Self

import cv2
import numpy as np

from yesbox_vision.boxes import Flags, Floats, Integers, Pixels, as_boxes
from yesbox_vision.virtual_world.backdrop import Layout, paint_buildings, paint_ground, paint_sky
from yesbox_vision.virtual_world.geometry import Camera, Pose
from yesbox_vision.virtual_world.light import Light, photograph, sample_light
from yesbox_vision.virtual_world.population import Population
from yesbox_vision.virtual_world.visibility import Thing, VisibleThing, keep_visible

# Painting large and shrinking smooths the edges, and lets masks and picture share their pixels.
SUPERSAMPLING = 2
MIN_SIDE = 32


@dataclass(frozen=True)
class Scene:
    """An RGB `image` (H, W, 3), `boxes` (N, 4) as xyxy, and `labels` (N,) into CLASS_NAMES.

    A box is tight around the visible part of its object. Every object in the picture has one.
    """

    image: Pixels
    boxes: Floats
    labels: Integers
    # Around the whole of each object, also what is hidden or outside the picture.
    whole_boxes: Floats
    _objects: Sequence[VisibleThing] = field(repr=False)

    @classmethod
    def of(cls, image: Pixels, things: Sequence[VisibleThing]) -> Self:
        objects = [thing for thing in things if thing.label is not None]
        return cls(
            image,
            as_boxes(np.array([thing.box for thing in objects]) / SUPERSAMPLING),
            np.array([thing.label for thing in objects], dtype=np.int64),
            as_boxes(np.array([thing.sprite.bounds() for thing in objects]) / SUPERSAMPLING),
            objects,
        )

    @cached_property
    def masks(self) -> Flags:
        """(N, H, W): the pixels that show any of each object."""
        height, width = self.image.shape[:2]
        fine = np.zeros((len(self._objects), height * SUPERSAMPLING, width * SUPERSAMPLING), bool)
        for mask, thing in zip(fine, self._objects, strict=True):
            left, top, right, bottom = thing.box
            mask[top:bottom, left:right] = thing.mask
        shape = len(fine), height, SUPERSAMPLING, width, SUPERSAMPLING
        return np.asarray(fine.reshape(shape).any(axis=(2, 4)))


def render_street(seed: int, size_wh: tuple[int, int] = (640, 480)) -> Scene:
    """The same seed and size always give the same scene."""
    if min(size_wh) < MIN_SIDE:
        raise ValueError(f"a street needs at least {MIN_SIDE} pixels a side; got {size_wh}")
    # Seeded by text, because Random takes -1 and 1 for the same seed.
    random = Random(str(seed))
    canvas_wh = size_wh[0] * SUPERSAMPLING, size_wh[1] * SUPERSAMPLING
    plan, light = _sample_layout(random), sample_light(random)
    camera = _sample_camera(plan, canvas_wh, random)
    population = Population(camera, light, plan, random)
    population.add_scenery()
    population.add_objects()
    things = keep_visible(population.things, canvas_wh)

    canvas = paint_sky(camera, light, random)
    paint_ground(canvas, camera, light, plan, random)
    paint_shadows(canvas, things, light)
    paint_buildings(canvas, camera, light, plan, random)
    for thing in reversed(things):
        thing.sprite.paint(canvas)
    return Scene.of(photograph(shrink(canvas), random), things)


def shrink(canvas: Pixels) -> Pixels:
    size_wh = canvas.shape[1] // SUPERSAMPLING, canvas.shape[0] // SUPERSAMPLING
    return np.asarray(cv2.resize(canvas, size_wh, interpolation=cv2.INTER_AREA), dtype=np.uint8)


def _sample_layout(random: Random) -> Layout:
    kerb = random.uniform(3.8, 5.4)
    crossing = random.uniform(8, 15) if random.random() < 0.4 else None
    return Layout(kerb, kerb + random.uniform(3, 4.5), crossing)


def _sample_camera(plan: Layout, size_wh: tuple[int, int], random: Random) -> Camera:
    """From a driver's height up to a pole's, turned a little towards the far pavement."""
    x = random.uniform(-plan.kerb, plan.kerb)
    height = random.uniform(1.6, 3.4)
    return Camera(
        pose=Pose(x, 0, -0.06 * x + random.uniform(-0.2, 0.2)),
        height=height,
        focal_pixels=size_wh[1] * random.uniform(1.25, 1.6),
        horizon_row=size_wh[1] * (0.62 - 0.09 * height),
        size_wh=size_wh,
    )


def paint_shadows(canvas: Pixels, things: Sequence[Thing], light: Light) -> None:
    shade = np.zeros(canvas.shape[:2], np.uint8)
    for thing in things:
        for outline in thing.sprite.shadows:
            cv2.fillPoly(shade, [outline], 1)
    cv2.copyTo(cv2.convertScaleAbs(canvas, alpha=0.82 - 0.2 * light.contrast), shade, canvas)
