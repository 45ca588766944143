"""Pedestrians: a jointed body, dressed and seen from any side."""

import math
from random import Random

from yesbox_vision.virtual_world.geometry import between
from yesbox_vision.virtual_world.light import Colour, scaled
from yesbox_vision.virtual_world.posture import Body, any_body, plain_body
from yesbox_vision.virtual_world.sprite import Sprite
from yesbox_vision.virtual_world.wardrobe import Outfit, any_outfit, plain_outfit

# A level of the trunk: its height, half its width and half its depth.
Ring = tuple[float, float, float]


def draw_person(sprite: Sprite, random: Random) -> None:
    outfit = plain_outfit(random)
    _draw_figure(sprite, plain_body(random), outfit)


def draw_any_person(sprite: Sprite, random: Random) -> None:
    _draw_figure(sprite, any_body(random), any_outfit(random))


def _draw_figure(sprite: Sprite, body: Body, outfit: Outfit) -> None:
    across, _, ahead = sprite.viewpoint
    near_side, facing = math.copysign(1, across), ahead / math.hypot(across, ahead)

    _draw_arm(sprite, body, outfit, -near_side)
    if facing > 0:
        _draw_backpack(sprite, body, outfit)
    for side in -near_side, near_side:
        _draw_leg(sprite, body, outfit, side)
    _draw_trunk(sprite, body, outfit, facing)
    _draw_head(sprite, body, outfit, facing)
    if facing <= 0:
        _draw_backpack(sprite, body, outfit)
    _draw_arm(sprite, body, outfit, near_side)
    sprite.add_round_shadow({0: 0.2, 1.3 * body.stature: 0.22, 1.75 * body.stature: 0.08})


def _draw_leg(sprite: Sprite, body: Body, outfit: Outfit, side: float) -> None:
    hip, knee, ankle, toe = body.leg(side)
    # The trailing leg is in the body's shade.
    gain = 1 + 0.4 * (knee[2] - hip[2]) * math.copysign(1, sprite.viewpoint[2])
    cloth, skin = scaled(outfit.bottom, gain), scaled(outfit.skin, gain)
    girth = body.girth * outfit.bottom_fullness
    sprite.add_limb(ankle, toe, (0.05, 0.038), outfit.shoes)
    cuff = between(knee, ankle, 0.88)
    if outfit.cut == "trousers":
        sprite.add_limb(knee, cuff, (0.064 * girth, 0.05 * girth), cloth)
    else:
        sprite.add_limb(knee, cuff, (0.058 * body.girth, 0.036), skin)
    if outfit.cut == "skirt":
        sprite.add_limb(hip, knee, (0.085 * body.girth, 0.055 * body.girth), skin)
    else:
        sprite.add_limb(hip, knee, (0.092 * body.girth, 0.066 * girth), cloth)


def _draw_arm(sprite: Sprite, body: Body, outfit: Outfit, side: float) -> None:
    shoulder, elbow, wrist = body.arm(side)
    sleeve, full = scaled(outfit.top, outfit.sleeve_gain), outfit.top_fullness
    if outfit.bag and side > 0:
        top = 1.4 - outfit.bag_drop
        corners = [
            body.at(right, up, forward)
            for right in (0.17, 0.29)
            for up in (top, top - 0.28)
            for forward in (-0.18, 0.14)
        ]
        sprite.add_solid(corners, outfit.bag)
    sprite.add_ball(between(elbow, wrist, 1.17), 0.04, outfit.skin, stretch=1.3)
    if outfit.long_sleeves:
        sprite.add_limb(elbow, wrist, (0.048 * full, 0.038 * full), sleeve)
    else:
        sprite.add_limb(between(shoulder, elbow, 0.5), elbow, (0.045, 0.04), outfit.skin)
        sprite.add_limb(elbow, wrist, (0.04, 0.03), outfit.skin)
    cuff = between(shoulder, elbow, 1 if outfit.long_sleeves else 0.55)
    sprite.add_limb(shoulder, cuff, (0.055 * body.girth * full, 0.05 * full), sleeve)


def _draw_trunk(sprite: Sprite, body: Body, outfit: Outfit, facing: float) -> None:
    def garment(rings: list[Ring], fullness: float, colour: Colour) -> None:
        wide, deep = body.girth * fullness, body.girth * fullness**1.5
        sprite.add_tube([(body.at(0, up), x * wide, z * deep) for up, x, z in rings], colour)

    low: Ring = (0.55, 0.21, 0.18) if outfit.cut == "skirt" else (0.84, 0.172, 0.118)
    garment([low, (1.05, 0.15, 0.108)], 1, outfit.bottom)
    sprite.add_limb(body.at(0, 1.58), body.at(0, 1.45), (0.048, 0.055), scaled(outfit.skin, 0.8))
    flare = 0.1 * max(0.9 - outfit.hem, 0)
    hem = outfit.hem, 0.172 + flare, 0.122 + flare
    rings = [hem, (1.1, 0.158, 0.116), (1.3, 0.172, 0.125), (1.42, 0.168, 0.1), (1.52, 0.06, 0.06)]
    garment(rings, outfit.top_fullness, outfit.top)
    if outfit.front and facing > 0.3:
        edge = [(0.06, 1.45, 0.08), (0.04, 1.3, 0.125), (0.07, max(outfit.hem, 0.9), 0.12)]
        outline = edge + [(-right, up, forward) for right, up, forward in reversed(edge)]
        sprite.add_flat([body.at(*corner) for corner in outline], outfit.front)


def _draw_head(sprite: Sprite, body: Body, outfit: Outfit, facing: float) -> None:
    size, face = body.head, body.at(0, 1.61, 0.035)
    if facing <= -0.4:
        sprite.add_ball(face, 0.074 * size, outfit.skin, stretch=1.3)
    if outfit.long_hair:
        crown, ends = body.at(0, 1.64, -0.02), body.at(0, 1.5, -0.06)
        sprite.add_limb(crown, ends, (0.095 * size, 0.09), outfit.hair)
    sprite.add_ball(body.at(0, 1.65, -0.005), 0.092 * size, outfit.hair, stretch=1.08)
    if facing > -0.4:
        sprite.add_ball(face, 0.072 * size, outfit.skin, stretch=1.25)
    if facing > 0.45:
        for side in -1, 1:
            eye = body.at(0.03 * side, 1.632, 0.08)
            sprite.add_ball(eye, 0.016, scaled(outfit.skin, 0.5), stretch=0.6)


def _draw_backpack(sprite: Sprite, body: Body, outfit: Outfit) -> None:
    if outfit.backpack:
        top, bottom = body.at(0, 1.3, -0.18), body.at(0, 1.1, -0.19)
        sprite.add_limb(top, bottom, (0.115, 0.135), outfit.backpack)
