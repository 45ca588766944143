"""The street made hard enough to learn real pedestrians from: worn, cluttered and seen up close."""

import io
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from random import Random

import cv2
import numpy as np
from PIL import Image

from yesbox_vision.boxes import Pixels
from yesbox_vision.virtual_world import clutter, furniture, surfaces
from yesbox_vision.virtual_world.backdrop import Layout, paint_buildings, paint_ground, paint_sky
from yesbox_vision.virtual_world.cars import draw_car
from yesbox_vision.virtual_world.geometry import Camera, Pose
from yesbox_vision.virtual_world.light import Light, develop, sample_light
from yesbox_vision.virtual_world.people import draw_any_person
from yesbox_vision.virtual_world.population import CAR, PERSON, Draw, Population
from yesbox_vision.virtual_world.street import SUPERSAMPLING, Scene, paint_shadows, shrink
from yesbox_vision.virtual_world.visibility import keep_visible

# As many as in INRIA's training set, which Vázquez et al. mimic.
PEDESTRIANS = 1208
EMPTY_SCENES = 1218
SIZE_WH = (480, 360)

_MOST_IN_A_SCENE = 7
_CLUTTER: list[Draw] = [
    clutter.draw_railing, clutter.draw_bicycle, clutter.draw_bush, clutter.draw_bare_tree,
    clutter.draw_post, clutter.draw_post, clutter.draw_crates, clutter.draw_crates,
    clutter.draw_heap, clutter.draw_heap, furniture.draw_sign, furniture.draw_bin,
]  # fmt: skip


def pedestrian_scenes(pedestrians: int = PEDESTRIANS, seed: int = 0) -> Iterator[Scene]:
    """Scenes that hold exactly this many between them, and each at least one."""
    numbers = count()
    while pedestrians > 0:
        scene = _render(Random(f"peopled {seed} {next(numbers)}"), pedestrians, vehicles=True)
        if shown := int((scene.labels == PERSON).sum()):
            pedestrians -= shown
            yield scene


def empty_scene(number: int, seed: int = 0, *, vehicles: bool = True) -> Scene:
    """One with no pedestrian."""
    return _render(Random(f"empty {seed} {number}"), 0, vehicles)


def as_jpeg(scene: Scene) -> bytes:
    """A tenth of the memory, and the flaws that real photos have too."""
    file = io.BytesIO()
    Image.fromarray(scene.image).save(file, "JPEG", quality=88)
    return file.getvalue()


class _Crowd(Population):
    """Gathers things around the depth that the camera is aimed at."""

    nearest_depth = 2.0

    def add_people(self, count: int, depth: float) -> None:
        for _ in range(count):
            self._place(draw_any_person, PERSON, lambda: self._anywhere(depth, 1.6), radius=0.27)

    def add_cars(self, depth: float) -> None:
        for _ in range(self._random.randint(0, 2)):
            self._place(draw_car, CAR, lambda: self._anywhere(1.3 * depth, 3), 1.15, 1.4)

    def add_clutter(self, depth: float) -> None:
        for _ in range(self._random.randint(4, 18)):
            draw = self._random.choice(_CLUTTER)
            self._place(draw, None, lambda: self._anywhere(1.15 * depth, 3), radius=0.25)

    def _anywhere(self, nearest: float, spread: float) -> Pose:
        random, camera = self._random, self._camera
        depth = nearest * spread ** random.random()
        across = random.uniform(-0.5, 0.5) * camera.size_wh[0] * depth / camera.focal_pixels
        x, _, z = camera.pose.to_world((across, 0, depth))
        return Pose(x, z, random.uniform(0, math.tau))

    def _is_free(self, footprint: list[tuple[float, float, float]]) -> bool:
        outdoors = all(abs(x) + radius < self._plan.wall for x, _, radius in footprint)
        return outdoors and super()._is_free(footprint)


def _render(random: Random, most_people: int, vehicles: bool) -> Scene:
    kerb = random.uniform(2.5, 6)
    crossing = random.uniform(6, 15) if random.random() < 0.2 else None
    plan = Layout(kerb, kerb + random.uniform(2, 9), crossing)
    light = replace(sample_light(random), rim_shade=1)
    camera, depth = _aim_camera(plan, random)
    crowd = _Crowd(camera, light, plan, random)
    crowd.add_people(min(random.randint(3, _MOST_IN_A_SCENE), most_people), depth)
    if vehicles:
        crowd.add_cars(depth)
    if random.random() < 0.5:
        crowd.add_scenery()
    crowd.add_clutter(depth)
    things = keep_visible(crowd.things, camera.size_wh)

    canvas = _paint_backdrop(camera, light, plan, random)
    paint_shadows(canvas, things, light)
    paint_buildings(canvas, camera, light, plan, random)
    surfaces.weather_walls(canvas, camera, plan, random)
    for thing in reversed(things):
        thing.sprite.paint(canvas)
        surfaces.weather_thing(canvas, thing, thing.label == PERSON, random)
    image = shrink(canvas)
    surfaces.dapple(image, random)
    return Scene.of(develop(image, random), things)


def _paint_backdrop(camera: Camera, light: Light, plan: Layout, random: Random) -> Pixels:
    canvas = paint_sky(camera, light, random)
    paint_ground(canvas, camera, light, plan, random)
    cv2.convertScaleAbs(canvas, canvas, random.uniform(0.85, 1.7))
    surfaces.weather_ground(canvas, camera, plan, random)
    return np.asarray(canvas)


def _aim_camera(plan: Layout, random: Random) -> tuple[Camera, float]:
    """In a hand or up on a wall, and turned any way. Also the depth of the nearest people."""
    width, rows = SIZE_WH[0] * SUPERSAMPLING, SIZE_WH[1] * SUPERSAMPLING
    is_high = random.random() < 0.25
    height = random.uniform(2.5, 6) if is_high else random.uniform(1.1, 1.9)
    # Of the picture, for the nearest people.
    person_share = random.uniform(0.25, 0.4) if is_high else random.uniform(0.35, 0.8)
    focal_pixels = rows * random.uniform(1.2, 2.2)
    depth = 1.7 * focal_pixels / (person_share * rows)
    horizon_row = rows * random.uniform(0.85, 0.97) - height * focal_pixels / depth
    heading = random.uniform(-1.1, 1.1)
    x = -math.copysign(random.uniform(0, 0.8) * plan.wall, heading)
    pose = Pose(x, random.uniform(0, 5), heading)
    return Camera(pose, height, focal_pixels, horizon_row, (width, rows)), depth
