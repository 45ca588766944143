"""Cars: a side profile swept across the width, with a glazed cabin, lamps and wheels."""

import math
from dataclasses import dataclass
from random import Random

from yesbox_vision.virtual_world.geometry import Point, between
from yesbox_vision.virtual_world.light import Colour, mix
from yesbox_vision.virtual_world.sprite import Sprite

_PAINTS = [
    (236, 238, 240), (176, 182, 190), (46, 48, 56), (184, 36, 42), (36, 78, 156), (238, 194, 48),
    (52, 108, 88), (110, 116, 126), (112, 168, 204), (124, 40, 56),
]  # fmt: skip
_RUBBER = (24, 24, 27)
_WHEEL_RADIUS = 0.33


@dataclass(frozen=True)
class Build:
    half_length: float
    half_width: float
    waist_height: float
    roof_height: float
    # Along the car: the foot of the rear window, the roof's two ends, the windscreen's foot.
    cabin: tuple[float, float, float, float]


_BUILDS = [
    Build(2.25, 0.89, 0.92, 1.42, (-1.6, -0.95, 0.3, 1.05)),  # saloon
    Build(1.95, 0.86, 0.94, 1.48, (-1.85, -1.45, 0.2, 0.95)),  # hatchback
    Build(2.3, 0.94, 1.08, 1.72, (-2.2, -1.95, 0.4, 1.05)),  # off-roader
]


def draw_car(sprite: Sprite, random: Random) -> None:
    build, paint = random.choice(_BUILDS), random.choice(_PAINTS)
    near_side = math.copysign(1, sprite.viewpoint[0])
    for side in -near_side, near_side:
        _draw_tyres(sprite, build, side)
    _draw_body(sprite, build, paint)
    if abs(sprite.viewpoint[0]) > build.half_width:
        _draw_flank(sprite, build, paint, near_side)
    if abs(sprite.viewpoint[2]) > build.half_length:
        _draw_end(sprite, build, math.copysign(1, sprite.viewpoint[2]))
    _draw_cabin(sprite, build, paint)
    sprite.add_shadow(
        [
            (x * build.half_width * 1.05, y, z * build.half_length)
            for x in (-1, 1)
            for y in (0, build.waist_height)
            for z in (-1, 1)
        ]
    )


def _draw_body(sprite: Sprite, build: Build, paint: Colour) -> None:
    length, waist = build.half_length, build.waist_height
    profile = [
        (0.22, -length + 0.1), (0.4, -length), (waist - 0.12, -length), (waist, -length + 0.1),
        (waist, build.cabin[3]), (waist - 0.1, length - 0.25), (waist - 0.2, length),
        (0.36, length), (0.22, length - 0.1),
    ]  # fmt: skip
    left, right = ([(x, y, z) for y, z in profile] for x in (-build.half_width, build.half_width))
    for face in left, right, *_bridge(left, right):
        sprite.add_face(face, paint, inside=(0, 0.5, 0))


def _draw_cabin(sprite: Sprite, build: Build, paint: Colour) -> None:
    foot, top = build.half_width - 0.03, build.half_width - 0.2
    waist, roof = build.waist_height, build.roof_height
    corners = list(
        zip((foot, top, top, foot), (waist, roof, roof, waist), build.cabin, strict=True)
    )
    left, right = ([(x * side, y, z) for x, y, z in corners] for side in (-1, 1))
    _, rear, roof_face, windscreen = _bridge(left, right)
    inside = (0, waist + 0.2, -0.3)
    glass = mix((26, 34, 44), sprite.light.zenith, 0.2)
    sprite.add_face(roof_face, paint, inside)
    for face in rear, windscreen:
        if sprite.add_face(face, paint, inside):
            sprite.add_flat(
                _pane(face, 0.08, 0.92, 0.06, 0.94), mix(glass, sprite.light.haze, 0.12)
            )
    for face in left, right:
        if sprite.add_face(face, paint, inside):
            sprite.add_flat(_pane(face, 0.06, 0.88, 0.07, 0.47), glass)
            sprite.add_flat(_pane(face, 0.06, 0.88, 0.52, 0.95), glass)


def _draw_tyres(sprite: Sprite, build: Build, side: float) -> None:
    for axle in _axles(build):
        for inset in 0.24, 0.16, 0.08, 0:
            sprite.add_flat(_disc(side * (build.half_width - inset), axle, _WHEEL_RADIUS), _RUBBER)


def _draw_flank(sprite: Sprite, build: Build, paint: Colour, side: float) -> None:
    x, waist = side * build.half_width, build.waist_height
    seam = mix(paint, _RUBBER, 0.5)
    sprite.add_flat([(x, 0.22, -1.3), (x, 0.3, -1.3), (x, 0.3, 1.3), (x, 0.22, 1.3)], seam)
    for z in -0.3, 0.85:
        sprite.add_flat(
            [(x, 0.3, z), (x, waist, z), (x, waist, z + 0.01), (x, 0.3, z + 0.01)], seam
        )
        low, high, back, front = waist - 0.16, waist - 0.13, z - 0.95, z - 0.78
        sprite.add_flat([(x, low, back), (x, high, back), (x, high, front), (x, low, front)], seam)
    for axle in _axles(build):
        for radius, colour in (
            (_WHEEL_RADIUS, _RUBBER),
            (0.2, (176, 180, 186)),
            (0.06, (70, 72, 78)),
        ):
            sprite.add_flat(_disc(x, axle, radius), colour)


def _draw_end(sprite: Sprite, build: Build, end: float) -> None:
    def panel(left: float, right: float, bottom: float, top: float, colour: Colour) -> None:
        corners = (left, bottom), (right, bottom), (right, top), (left, top)
        z = end * build.half_length
        sprite.add_flat([(x * build.half_width, y, z) for x, y in corners], colour)

    top = build.waist_height - (0.21 if end > 0 else 0.14)
    lamp = (255, 250, 224) if end > 0 else (214, 30, 34)
    panel(-0.96, 0.96, 0.27, 0.39, (40, 42, 46))
    for side in -1, 1:
        panel(0.54 * side, 0.95 * side, top - 0.13, top, lamp)
    if end > 0:
        panel(-0.46, 0.46, top - 0.15, top - 0.01, _RUBBER)
    panel(-0.27, 0.27, 0.41, 0.51, (232, 232, 222))


def _axles(build: Build) -> tuple[float, float]:
    return -build.half_length + 0.78, build.half_length - 0.8


def _disc(x: float, z: float, radius: float) -> list[Point]:
    angles = [step * math.tau / 14 for step in range(14)]
    return [(x, _WHEEL_RADIUS + radius * math.sin(a), z + radius * math.cos(a)) for a in angles]


def _bridge(left: list[Point], right: list[Point]) -> list[list[Point]]:
    """The faces that join two copies of a profile, starting with the one that closes it."""
    return [[left[i - 1], left[i], right[i], right[i - 1]] for i in range(len(left))]


def _pane(face: list[Point], low: float, high: float, start: float, end: float) -> list[Point]:
    """Part of a four-cornered face, by shares along its first edge and then across."""
    return [
        between(between(face[0], face[1], up), between(face[3], face[2], up), across)
        for up, across in ((low, start), (high, start), (high, end), (low, end))
    ]
