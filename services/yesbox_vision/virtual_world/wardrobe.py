"""What pedestrians wear and carry."""

from dataclasses import dataclass, replace
from random import Random

from yesbox_vision.virtual_world.light import Colour, any_colour, scaled

_SKINS = [(244, 204, 174), (226, 176, 138), (192, 138, 100), (142, 96, 66), (100, 66, 48)]
_HAIRS = [(28, 24, 24), (66, 44, 30), (112, 76, 42), (200, 168, 104), (176, 176, 178)]
_TOPS = [
    (198, 52, 56), (44, 92, 170), (238, 238, 232), (40, 42, 50), (58, 132, 96), (232, 188, 64),
    (130, 84, 160), (128, 134, 142), (226, 134, 156), (70, 164, 190), (150, 108, 72),
]  # fmt: skip
_BOTTOMS = [
    (46, 66, 112), (34, 34, 40), (82, 112, 158), (178, 160, 124), (88, 90, 96), (96, 52, 48),
]  # fmt: skip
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
    # Where the top ends, in metres above the ground.
    hem: float = 0.88
    # Widen what is worn above and below the waist.
    top_fullness: float = 1.0
    bottom_fullness: float = 1.0
    sleeve_gain: float = 0.93
    # Shows where a jacket hangs open, or as a print.
    front: Colour | None = None
    bag: Colour | None = None
    # How far below the shoulder the bag hangs.
    bag_drop: float = 0.0


def plain_outfit(random: Random) -> Outfit:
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


def any_outfit(random: Random) -> Outfit:
    """Of any season, and mostly as drab as real clothes, which seldom stand out from the street."""
    outfit = plain_outfit(random)
    is_coat = outfit.long_sleeves and random.random() < 0.25
    top = any_colour(random) if random.random() < 0.8 else outfit.top
    return replace(
        outfit,
        skin=scaled(outfit.skin, random.uniform(0.65, 1)),
        hair=random.choice([outfit.hair, _HAIRS[0], _HAIRS[0], _HAIRS[1]]),
        top=top,
        bottom=random.choice([outfit.bottom, outfit.bottom, any_colour(random), scaled(top, 0.8)]),
        shoes=random.choice([outfit.shoes, any_colour(random)]),
        hem=random.uniform(0.55, 0.85) if is_coat else random.uniform(0.8, 1.02),
        top_fullness=random.uniform(1.05, 1.25) if is_coat else random.uniform(0.95, 1.2),
        bottom_fullness=random.uniform(0.9, 1.35),
        sleeve_gain=random.uniform(0.75, 1.15),
        front=any_colour(random) if random.random() < 0.35 else None,
        bag=any_colour(random) if random.random() < 0.3 else None,
        bag_drop=random.uniform(0.3, 0.8),
    )
