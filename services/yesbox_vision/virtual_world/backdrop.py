"""What lies behind everything else: the sky, the road and two rows of buildings."""

from dataclasses import dataclass
from itertools import pairwise
from random import Random

import cv2
import numpy as np

from yesbox_vision.boxes import Pixels
from yesbox_vision.virtual_world.geometry import Camera, Point, Pose, ground_rectangle
from yesbox_vision.virtual_world.light import Colour, Light, mix, scaled
from yesbox_vision.virtual_world.sprite import Sprite

_WALLS = [
    (178, 104, 82), (222, 204, 172), (200, 196, 190), (150, 86, 72), (228, 190, 128),
    (146, 162, 174), (232, 226, 214), (168, 180, 156), (206, 150, 128),
]  # fmt: skip
_SHOP_SIGNS = [(150, 44, 48), (36, 88, 76), (40, 62, 112), (44, 44, 50), (214, 160, 56)]
_STOREY_HEIGHT = 3.1
_STREET_LENGTH = 110


@dataclass(frozen=True)
class Layout:
    """Distances from the centre line, the same on both sides."""

    kerb: float
    wall: float
    # How far along the street its zebra crossing lies, if it has one.
    crossing: float | None


def paint_sky(camera: Camera, light: Light, random: Random) -> Pixels:
    """A new picture with nothing but sky."""
    generator = np.random.default_rng(random.getrandbits(64))
    rows = np.linspace(0, camera.size_wh[1], 24)[:, None, None]
    clear = np.clip(1 - rows / max(camera.horizon_row, 1), 0, 1) ** 0.7
    clear = clear * np.clip(generator.uniform(0.5, 1.6, (24, 9, 1)), 0, 1)
    coarse = np.array(light.haze) + clear * (np.array(light.zenith) - light.haze)
    return np.asarray(cv2.resize(coarse.astype(np.uint8), camera.size_wh), dtype=np.uint8)


def paint_ground(image: Pixels, camera: Camera, light: Light, plan: Layout, random: Random) -> None:
    asphalt = scaled((98, 100, 106), random.uniform(0.8, 1.2))
    paving = random.choice([(184, 180, 172), (170, 170, 172), (188, 168, 150)])
    centre_line = random.choice([(232, 232, 226), (230, 196, 84)])
    ground = Sprite(camera, light, Pose(0, 0))

    def lay(left: float, right: float, near: float, far: float, colour: Colour) -> None:
        # The ground spans every distance, so each patch gets its own share of haze.
        ground.distance = near
        ground.add_flat(ground_rectangle(left, right, near, far), colour)

    for half_width, colour in (4000, paving), (plan.kerb, asphalt):
        for near, far in pairwise([-20, 8, 12, 16, 20, 25, 30, 36, 44, 54, 66, 80, 100, 4000]):
            lay(-half_width, half_width, near, far, colour)
    for _ in range(7):
        left, start = random.uniform(-plan.kerb, plan.kerb - 2), random.uniform(3, 30)
        repair = scaled(asphalt, random.uniform(0.9, 1.08))
        lay(left, left + random.uniform(0.5, 2), start, start + random.uniform(1, 5), repair)
    for side in -1, 1:
        for step in range(2, 24):
            lay(
                side * plan.kerb,
                side * plan.wall,
                step * 1.5,
                step * 1.5 + 0.02,
                scaled(paving, 0.88),
            )
        for offset, width, gain in (-0.1, 0.1, 0.45), (0, 0.22, 1.12), (1.6, 0.015, 0.88):
            edge = plan.kerb + offset
            lay(side * edge, side * (edge + width), 0, _STREET_LENGTH, scaled(paving, gain))
    for dash in range(random.randint(-5, 0), 80, 6):
        if plan.crossing is None or abs(dash - plan.crossing) > 4:
            lay(-0.07, 0.07, dash, dash + 2.8, centre_line)
    if plan.crossing is not None:
        for left in np.arange(0.5 - plan.kerb, plan.kerb - 0.8, 1.0).tolist():
            lay(left, left + 0.5, plan.crossing, plan.crossing + 3, (224, 224, 218))
    ground.paint(image)


def paint_buildings(
    image: Pixels, camera: Camera, light: Light, plan: Layout, random: Random
) -> None:
    for left in range(-30, 30, 10):
        skyline = Sprite(camera, light, Pose(left, _STREET_LENGTH + 20))
        top = random.uniform(10, 32)
        skyline.add_flat([(0, 0, 0), (0, top, 0), (10, top, 0), (10, 0, 0)], random.choice(_WALLS))
        skyline.paint(image)
    for side in -1, 1:
        far = float(_STREET_LENGTH)
        while far > 0:
            length = random.uniform(8, 14) + far / 10
            building = Sprite(camera, light, Pose(side * plan.wall, far - length))
            plot = ground_rectangle(side * plan.wall, side * (plan.wall + 12), far - length, far)
            columns = [column for column, _ in camera.project_polygon(plot)]
            if columns and min(columns) < camera.size_wh[0] and max(columns) > 0:
                _draw_building(building, side, length, random)
                building.paint(image)
            far -= length


def _draw_building(sprite: Sprite, side: int, length: float, random: Random) -> None:
    storeys, wall = random.randint(2, 5), random.choice(_WALLS)
    height, inside = storeys * _STOREY_HEIGHT + 1, (side * 5, 1, length / 2)
    lit_wall = sprite.light.shaded(wall, (-side, 0, 0))
    glass = mix((34, 44, 56), sprite.light.zenith, random.uniform(0.1, 0.35))
    frame = mix(lit_wall, (245, 245, 240), 0.6)

    def front(near: float, far: float, low: float, high: float) -> list[Point]:
        return [(0, low, near), (0, high, near), (0, high, far), (0, low, far)]

    gable: list[Point] = [(0, 0, 0), (0, height, 0), (side * 12, height, 0), (side * 12, 0, 0)]
    sprite.add_face(gable, wall, inside)
    sprite.add_flat(front(0, length, 0, height), lit_wall)
    sprite.add_flat(front(0, length, 0, 0.45), scaled(lit_wall, 0.7))
    sprite.add_flat(front(0, length, height - 0.4, height), scaled(lit_wall, 0.78))
    sprite.add_flat(front(0.3, length - 0.3, 2.8, 3.4), random.choice([*_SHOP_SIGNS, frame]))
    bays = int(length / (2.5 if sprite.distance < 50 else 4))
    door = random.randrange(bays)
    for bay in range(bays):
        middle = (bay + 0.5) * length / bays
        openings = [(0.55, 0.05, 2.4) if bay == door else (0.95, 0.7, 2.5)]
        openings += [
            (0.55, floor * _STOREY_HEIGHT + 1.1, floor * _STOREY_HEIGHT + 2.7)
            for floor in range(1, storeys)
        ]
        for half, low, high in openings:
            near, far = middle - half, middle + half
            if sprite.distance < 35:
                sprite.add_flat(front(near - 0.1, far + 0.1, low - 0.1, high + 0.1), frame)
            sprite.add_flat(front(near, far, low, high), scaled(glass, random.uniform(0.75, 1.3)))
