"""Pedestrians: a jointed skeleton at some point of a stride, dressed and seen from any side."""

import math
from dataclasses import dataclass
from random import Random

from yesbox_vision.virtual_world.geometry import Point, between
from yesbox_vision.virtual_world.light import Colour, scaled
from yesbox_vision.virtual_world.sprite import Sprite

_SKINS = [(244, 204, 174), (226, 176, 138), (192, 138, 100), (142, 96, 66), (100, 66, 48)]
_HAIRS = [(28, 24, 24), (66, 44, 30), (112, 76, 42), (200, 168, 104), (176, 176, 178)]
_TOPS = [
    (198, 52, 56), (44, 92, 170), (238, 238, 232), (40, 42, 50), (58, 132, 96), (232, 188, 64),
    (130, 84, 160), (128, 134, 142), (226, 134, 156), (70, 164, 190), (150, 108, 72),
]  # fmt: skip
_BOTTOMS = [
    (46, 66, 112),
    (34, 34, 40),
    (82, 112, 158),
    (178, 160, 124),
    (88, 90, 96),
    (96, 52, 48),
]
_SHOES = [(26, 26, 28), (236, 236, 236), (92, 60, 40)]


@dataclass(frozen=True)
class Outfit:
    skin: Colour
    hair: Colour
    top: Colour
    bottom: Colour
    shoes: Colour
    long_sleeves: bool
    long_hair: bool
    # "trousers", "shorts" or "skirt".
    cut: str
    backpack: Colour | None


@dataclass(frozen=True)
class Body:
    # 1 for a person of 1.75 m.
    stature: float
    girth: float
    # How far the right thigh swings forward, in radians.
    swing: float

    def at(self, right: float, up: float, forward: float = 0) -> Point:
        return right * self.girth, up * self.stature, forward


def draw_person(sprite: Sprite, random: Random) -> None:
    outfit = _sample_outfit(random)
    stride = random.uniform(0.25, 0.48) if random.random() < 0.8 else 0.05
    swing = stride * math.sin(random.uniform(0, math.tau))
    body = Body(random.uniform(0.88, 1.08), random.uniform(0.92, 1.2), swing)
    near_side = math.copysign(1, sprite.viewpoint[0])
    seen_from_front = sprite.viewpoint[2] > 0

    _draw_arm(sprite, body, outfit, -near_side, random.uniform(0.15, 0.6))
    if seen_from_front:
        _draw_backpack(sprite, body, outfit)
    for side in -near_side, near_side:
        _draw_leg(sprite, body, outfit, side)
    _draw_trunk(sprite, body, outfit)
    _draw_head(sprite, body, outfit)
    if not seen_from_front:
        _draw_backpack(sprite, body, outfit)
    _draw_arm(sprite, body, outfit, near_side, random.choice([0.2, 0.4, 0.6, 1.6]))
    sprite.add_round_shadow({0: 0.2, 1.3 * body.stature: 0.22, 1.75 * body.stature: 0.08})


def _sample_outfit(random: Random) -> Outfit:
    return Outfit(
        skin=random.choice(_SKINS),
        hair=random.choice(_HAIRS),
        top=scaled(random.choice(_TOPS), random.uniform(0.8, 1.05)),
        bottom=random.choice(_BOTTOMS),
        shoes=random.choice(_SHOES),
        long_sleeves=random.random() < 0.6,
        long_hair=random.random() < 0.35,
        cut=random.choices(["trousers", "shorts", "skirt"], [7, 1.5, 1.5])[0],
        backpack=scaled(random.choice(_TOPS), 0.7) if random.random() < 0.25 else None,
    )


def _hang(joint: Point, length: float, angle: float, outward: float = 0) -> Point:
    """The far end of a bone that hangs from a joint and swings forward by an angle."""
    return (
        joint[0] + outward,
        joint[1] - length * math.cos(angle),
        joint[2] + length * math.sin(angle),
    )


def _draw_leg(sprite: Sprite, body: Body, outfit: Outfit, side: float) -> None:
    swing = body.swing * side
    # The trailing leg bends most, as its heel lifts.
    bend = 0.1 + max(-swing, 0) * 0.9
    hip = body.at(0.085 * side, 0.92)
    knee = _hang(hip, 0.44 * body.stature, swing, 0.01 * side)
    ankle = _hang(knee, 0.42 * body.stature, swing - bend, 0.01 * side)
    toe = _hang(ankle, 0.16, swing - bend + 1.45, 0.02 * side)
    shin = outfit.bottom if outfit.cut == "trousers" else outfit.skin
    thigh = outfit.skin if outfit.cut == "skirt" else outfit.bottom
    sprite.add_limb(knee, ankle, (0.066 * body.girth, 0.046), shin)
    sprite.add_limb(ankle, toe, (0.05, 0.038), outfit.shoes)
    sprite.add_limb(hip, knee, (0.094 * body.girth, 0.068 * body.girth), thigh)


def _draw_arm(sprite: Sprite, body: Body, outfit: Outfit, side: float, bend: float) -> None:
    swing = -0.9 * body.swing * side
    shoulder = body.at(0.185 * side, 1.4)
    elbow = _hang(shoulder, 0.29 * body.stature, swing - 0.08, 0.04 * side)
    wrist = _hang(elbow, 0.26 * body.stature, swing + bend, 0.01 * side)
    sleeve = scaled(outfit.top, 0.93)
    sprite.add_ball(between(elbow, wrist, 1.17), 0.043, outfit.skin, stretch=1.2)
    sprite.add_limb(elbow, wrist, (0.046, 0.036), sleeve if outfit.long_sleeves else outfit.skin)
    sprite.add_limb(shoulder, elbow, (0.058 * body.girth, 0.048), sleeve)


def _draw_trunk(sprite: Sprite, body: Body, outfit: Outfit) -> None:
    # A trunk is wider than it is deep, so its outline depends on the side that it is seen from.
    frontal = abs(sprite.viewpoint[2]) / math.hypot(sprite.viewpoint[0], sprite.viewpoint[2])
    radius = (0.125 + 0.05 * frontal) * body.girth
    if outfit.cut == "skirt":
        sprite.add_limb(body.at(0, 0.9), body.at(0, 0.76), (radius, radius * 1.3), outfit.bottom)
    sprite.add_limb(body.at(0, 1.58), body.at(0, 1.45), (0.045, 0.052), scaled(outfit.skin, 0.9))
    sprite.add_limb(body.at(-0.13, 1.4), body.at(0.13, 1.4), (0.075, 0.075), outfit.top)
    sprite.add_limb(body.at(0, 1.31), body.at(0, 1.02), (radius, radius * 0.94), outfit.top)


def _draw_head(sprite: Sprite, body: Body, outfit: Outfit) -> None:
    facing = sprite.viewpoint[2] / math.hypot(sprite.viewpoint[0], sprite.viewpoint[2])
    face = body.at(0, 1.615, 0.025)
    if facing <= -0.4:
        sprite.add_ball(face, 0.08, outfit.skin, stretch=1.25)
    if outfit.long_hair:
        sprite.add_limb(body.at(0, 1.64, -0.03), body.at(0, 1.5, -0.07), (0.1, 0.085), outfit.hair)
    sprite.add_ball(body.at(0, 1.655, -0.012), 0.098, outfit.hair, stretch=1.05)
    if facing > -0.4:
        sprite.add_ball(face, 0.078, outfit.skin, stretch=1.22)
    if facing > 0.45:
        for side in -1, 1:
            sprite.add_ball(body.at(0.03 * side, 1.635, 0.075), 0.008, (48, 36, 34))


def _draw_backpack(sprite: Sprite, body: Body, outfit: Outfit) -> None:
    if outfit.backpack:
        top, bottom = body.at(0, 1.3, -0.18), body.at(0, 1.13, -0.19)
        sprite.add_limb(top, bottom, (0.115, 0.13), outfit.backpack)
