"""The odds and ends of a real street, which give a detector something to be wrong about."""

import math
from itertools import pairwise
from random import Random

from yesbox_vision.virtual_world.geometry import Point
from yesbox_vision.virtual_world.light import any_colour, scaled
from yesbox_vision.virtual_world.sprite import Sprite


def draw_railing(sprite: Sprite, random: Random) -> None:
    colour, height = any_colour(random), random.uniform(0.8, 2.2)
    gap, radius = random.uniform(0.12, 0.7), random.uniform(0.01, 0.04)
    length = gap * random.randint(3, 12)
    for post in range(round(length / gap) + 1):
        sprite.add_rod((post * gap, 0, 0), (post * gap, height, 0), radius, colour)
    for share in random.uniform(0.1, 0.6), random.uniform(0.85, 1):
        sprite.add_rod((0, height * share, 0), (length, height * share, 0), radius, colour)


def draw_bicycle(sprite: Sprite, random: Random) -> None:
    paint, tyre = any_colour(random), (30, 30, 32)
    for axle in -0.52, 0.52:
        angles = [step * math.tau / 10 for step in range(11)]
        rim = [(0.0, 0.34 + 0.33 * math.sin(a), axle + 0.33 * math.cos(a)) for a in angles]
        for start, end in pairwise(rim):
            sprite.add_rod(start, end, 0.022, tyre)
    frame = [(0.34, -0.52), (0.85, -0.22), (0.3, -0.08), (0.85, 0.38), (0.85, -0.22)]
    for (y1, z1), (y2, z2) in [*pairwise(frame), ((0.34, 0.52), (1.02, 0.34))]:
        sprite.add_rod((0, y1, z1), (0, y2, z2), 0.02, paint)
    sprite.add_rod((-0.28, 1.02, 0.34), (0.28, 1.02, 0.34), 0.018, tyre)
    sprite.add_rod((0, 0.92, -0.36), (0, 0.92, -0.1), 0.035, tyre)


def draw_bush(sprite: Sprite, random: Random) -> None:
    width, height = random.uniform(0.3, 1.6), random.uniform(0.6, 2.6)
    green = scaled((70, random.uniform(90, 125), 56), random.uniform(0.5, 1.3))
    for _ in range(24):
        up = random.random()
        centre = random.uniform(-1, 1) * width * (1.1 - up), up * height, random.gauss(0, 0.3)
        sprite.add_ball(centre, random.uniform(0.1, 0.35), scaled(green, random.uniform(0.5, 1.4)))


def draw_bare_tree(sprite: Sprite, random: Random) -> None:
    bark = scaled((96, 82, 68), random.uniform(0.4, 1.5))

    def grow(start: Point, angle: float, length: float, radius: float, forks: int) -> None:
        end = start[0] + length * math.sin(angle), start[1] + length * math.cos(angle), 0.0
        sprite.add_rod(start, end, radius, bark)
        for turn in (-1, 1) if forks else ():
            spread = angle + turn * random.uniform(0.1, 0.7)
            grow(end, spread, length * random.uniform(0.5, 0.85), radius * 0.65, forks - 1)

    grow((0, 0, 0), random.gauss(0, 0.06), random.uniform(1, 2.8), random.uniform(0.05, 0.25), 3)


def draw_post(sprite: Sprite, random: Random) -> None:
    """From a bollard to a pillar, perhaps with a lamp or a meter on top."""
    colour, radius = any_colour(random), 0.03 * 10 ** random.random()
    height = random.choice([random.uniform(0.8, 1.7), random.uniform(2, 6)])
    sprite.add_limb(
        (0, radius, 0), (0, height, 0), (radius, radius * random.uniform(0.7, 1)), colour
    )
    if random.random() < 0.4:
        size = random.uniform(0.08, 0.25)
        sprite.add_ball((0, height + radius, 0), size, any_colour(random), random.uniform(1, 1.6))
    sprite.add_round_shadow({0: radius, height: radius})


def draw_crates(sprite: Sprite, random: Random) -> None:
    """A stack of boxes, perhaps on legs: a kiosk, a bench, a table or a notice board."""
    width, depth = random.uniform(0.15, 0.9), random.uniform(0.05, 0.5)
    low = random.choice([0, random.uniform(0.4, 1.1)])
    if low:
        colour, splay = any_colour(random), random.uniform(0.7, 1.4)
        for x in -width, width:
            sprite.add_rod((x * splay, 0, 0), (x * 0.8, low, 0), random.uniform(0.02, 0.06), colour)
    for _ in range(random.randint(1, 3)):
        colour, high = any_colour(random), low + random.uniform(0.1, 1.1)
        plan = [(-width, -depth), (width, -depth), (width, depth), (-width, depth)]
        foot, top = ([(x, y, z) for x, z in plan] for y in (low, high))
        for face in top, *([foot[i - 1], foot[i], top[i], top[i - 1]] for i in range(4)):
            sprite.add_face(face, colour, inside=(0, (low + high) / 2, 0))
        sprite.add_shadow(foot + top)
        low, width = high, width * random.uniform(0.5, 1.1)


def draw_heap(sprite: Sprite, random: Random) -> None:
    """Rounded shapes in no order, so that being rounded is not enough to be a person."""
    width, height = random.uniform(0.2, 0.9), random.uniform(0.7, 2.4)
    for _ in range(random.randint(3, 7)):
        x, y = random.uniform(-width, width), random.uniform(0, height)
        end = x + random.gauss(0, 0.25), max(y - random.uniform(0.1, 1.2), 0), 0.0
        radii = random.uniform(0.03, 0.2), random.uniform(0.03, 0.2)
        sprite.add_limb((x, y, 0), end, radii, any_colour(random))
