"""Traffic cones, and the upright things that a detector might take for a person or a cone."""

import math
from itertools import pairwise
from random import Random

from yesbox_vision.virtual_world.light import scaled
from yesbox_vision.virtual_world.sprite import Sprite

_METAL = (74, 80, 88)


def draw_cone(sprite: Sprite, random: Random) -> None:
    height = random.uniform(0.7, 0.95)
    orange = (255, random.uniform(92, 128), 28)
    foot = 0.3 * height
    plate = [(-foot, -foot), (foot, -foot), (foot, foot), (-foot, foot)]
    plate_colour = random.choice([(38, 38, 40), scaled(orange, 0.85)])
    sprite.add_flat([(x, 0, z) for x, z in plate], scaled(plate_colour, 0.6))
    sprite.add_flat([(x, 0.04, z) for x, z in plate], plate_colour)

    def rim(share: float, step: int) -> tuple[float, float, float]:
        radius, angle = height * (0.21 - 0.18 * share), step * math.tau / 10
        return radius * math.cos(angle), 0.04 + height * share, radius * math.sin(angle)

    edges = random.choice([(0, 0.45, 0.7, 1), (0, 0.3, 0.45, 0.6, 0.78, 1)])
    for band, (low, high) in enumerate(pairwise(edges)):
        colour = (255, 255, 250) if band % 2 else orange
        for step in range(10):
            facet = [rim(low, step), rim(low, step + 1), rim(high, step + 1), rim(high, step)]
            sprite.add_face(facet, scaled(colour, 1.12), inside=(0, 0.1, 0))
    sprite.add_round_shadow({0: foot, height: 0.03})


def draw_tree(sprite: Sprite, random: Random) -> None:
    height, spread = random.uniform(4.2, 5.4), random.uniform(1.1, 1.6)
    leaves = random.choice([(72, 124, 58), (92, 140, 62), (58, 108, 66), (168, 136, 52)])
    sprite.add_limb((0, 0.1, 0), (0, height, 0), (0.15, 0.08), (104, 80, 60))
    sprite.add_ball((0, height, 0), spread, scaled(leaves, 0.62))
    clumps = sorted((random.uniform(-0.8, 0.9), random.uniform(0, math.tau)) for _ in range(22))
    for rise, angle in clumps:
        reach = spread * math.sqrt(1 - rise**2)
        centre = reach * math.cos(angle), height + rise * spread, reach * math.sin(angle)
        gain = 0.88 + 0.25 * rise + random.uniform(-0.08, 0.08)
        sprite.add_ball(centre, random.uniform(0.3, 0.55), scaled(leaves, gain), stretch=0.85)
    sprite.add_round_shadow({0: 0.13, height: 0.08})
    sprite.add_round_shadow({height - spread / 2: spread, height + spread / 2: spread})


def draw_lamp(sprite: Sprite, random: Random) -> None:
    """Its arm reaches forward."""
    height = random.uniform(5, 6)
    sprite.add_limb((0, 0.08, 0), (0, 0.9, 0), (0.1, 0.08), _METAL)
    sprite.add_limb((0, 0.9, 0), (0, height, 0), (0.06, 0.04), _METAL)
    sprite.add_limb((0, height, 0), (0, height + 0.3, 1.1), (0.04, 0.035), _METAL)
    sprite.add_limb((0, height + 0.28, 1.1), (0, height + 0.28, 1.6), (0.09, 0.07), (226, 224, 208))
    sprite.add_round_shadow({0: 0.07, height: 0.04})


def draw_sign(sprite: Sprite, random: Random) -> None:
    rim, middle = random.choice(
        [((204, 40, 44), (244, 244, 240)), ((240, 240, 240), (36, 92, 184))]
    )
    sprite.add_limb((0, 0.03, 0), (0, 2.5, 0), (0.035, 0.035), (150, 154, 160))
    sprite.add_ball((0, 2.5, 0), 0.32, rim)
    sprite.add_ball((0, 2.5, 0), 0.24, middle)
    sprite.add_round_shadow({0: 0.04, 2.5: 0.04})


def draw_hydrant(sprite: Sprite, random: Random) -> None:
    colour = random.choice([(196, 44, 40), (222, 176, 44)])
    sprite.add_limb((-0.16, 0.5, 0), (0.16, 0.5, 0), (0.055, 0.055), scaled(colour, 0.85))
    sprite.add_limb((0, 0.1, 0), (0, 0.62, 0), (0.12, 0.115), colour)
    sprite.add_ball((0, 0.76, 0), 0.04, colour)
    sprite.add_round_shadow({0: 0.14, 0.75: 0.1})


def draw_bin(sprite: Sprite, random: Random) -> None:
    colour = random.choice([(52, 98, 72), (64, 68, 76), (48, 80, 132)])
    plan = [(-0.26, -0.26), (0.26, -0.26), (0.26, 0.26), (-0.26, 0.26)]
    foot, top = [(x * 0.8, 0.0, z * 0.8) for x, z in plan], [(x, 0.98, z) for x, z in plan]
    for i in range(4):
        sprite.add_face([foot[i - 1], foot[i], top[i], top[i - 1]], colour, inside=(0, 0.5, 0))
    sprite.add_face(top, scaled(colour, 0.7), inside=(0, 0.5, 0))
    sprite.add_shadow(foot + top)
