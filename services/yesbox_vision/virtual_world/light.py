"""Weather and time of day, and what the lens and the sensor do to the picture."""

import math
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from yesbox_vision.boxes import Pixels
from yesbox_vision.virtual_world.geometry import Point, dot

Colour = tuple[float, float, float]


def mix(first: Colour, second: Colour, share: float) -> Colour:
    return (
        first[0] + (second[0] - first[0]) * share,
        first[1] + (second[1] - first[1]) * share,
        first[2] + (second[2] - first[2]) * share,
    )


def scaled(colour: Colour, gain: float) -> Colour:
    return colour[0] * gain, colour[1] * gain, colour[2] * gain


def any_colour(random: Random) -> Colour:
    """More often dark than light, and seldom vivid."""
    grey, vividness = 20 + 215 * random.random() ** 1.8, 0.7 * random.random() ** 2
    red, green, blue = (grey * (1 + vividness * random.uniform(-1, 1)) for _ in range(3))
    return red, green, blue


@dataclass(frozen=True)
class Light:
    zenith: Colour
    haze: Colour
    # Gains for red, green and blue.
    tint: Colour
    # 0 for a flat grey day, 1 for hard sun.
    contrast: float
    visibility_metres: float
    toward_sun: Point
    # The gain on the side of a rounded thing that is away from the sun.
    rim_shade: float = 0.8

    def shaded(self, colour: Colour, normal: Point) -> Colour:
        facing_sun = dot(normal, self.toward_sun)
        return scaled(colour, 0.86 + 0.08 * normal[1] + 0.24 * self.contrast * facing_sun)

    def seen_from(self, colour: Colour, distance: float) -> Colour:
        tinted = colour[0] * self.tint[0], colour[1] * self.tint[1], colour[2] * self.tint[2]
        return mix(self.haze, tinted, math.exp(-max(distance, 0) / self.visibility_metres))

    def shadow_of(self, point: Point) -> Point:
        reach = point[1] / self.toward_sun[1]
        return point[0] - self.toward_sun[0] * reach, 0, point[2] - self.toward_sun[2] * reach


# Zenith, haze, tint, contrast, visibility, and the sun's elevation in degrees.
_WEATHERS: list[tuple[Colour, Colour, Colour, float, float, float]] = [
    ((74, 138, 216), (205, 224, 242), (1.04, 1.02, 0.98), 1.0, 260, 58),
    ((104, 160, 220), (232, 232, 226), (1.06, 1.02, 0.94), 0.9, 200, 42),
    ((160, 170, 184), (214, 218, 222), (0.94, 0.96, 0.99), 0.3, 130, 65),
    ((108, 132, 190), (250, 208, 164), (1.08, 0.93, 0.78), 1.0, 180, 28),
    ((58, 72, 124), (176, 156, 170), (0.74, 0.74, 0.86), 0.4, 170, 35),
]


def sample_light(random: Random) -> Light:
    zenith, haze, tint, contrast, visibility, elevation = random.choice(_WEATHERS)
    azimuth, rise = random.uniform(0, math.tau), math.radians(elevation)
    sun = math.cos(rise) * math.sin(azimuth), math.sin(rise), math.cos(rise) * math.cos(azimuth)
    return Light(zenith, haze, scaled(tint, random.uniform(0.92, 1.06)), contrast, visibility, sun)


def photograph(image: Pixels, random: Random) -> Pixels:
    """Adds uneven exposure, blur and grain, so that no two surfaces are one flat colour."""
    height, width = image.shape[:2]
    generator = np.random.default_rng(random.getrandbits(64))
    patches = generator.integers(0, 13, (9, 12), dtype=np.uint8)
    darkening = cv2.resize(patches, (width, height), interpolation=cv2.INTER_CUBIC)
    darkening += generator.integers(0, random.randint(4, 9), (height, width), dtype=np.uint8)
    blurred = cv2.GaussianBlur(image, (3, 3), random.uniform(0.3, 0.6))
    flaws = cv2.cvtColor(darkening, cv2.COLOR_GRAY2RGB)
    return np.asarray(cv2.addWeighted(blurred, 1, flaws, -1, 9), dtype=np.uint8)


def develop(image: Pixels, random: Random) -> Pixels:
    """As `photograph`, with any camera: soft or sharpened, washed out or harsh."""
    exposure, gamma = random.uniform(0.8, 1.25), random.uniform(0.75, 1.3)
    curve = np.clip(255 * exposure * np.linspace(0, 1, 256) ** gamma, 0, 255).astype(np.uint8)
    toned = np.asarray(cv2.LUT(photograph(image, random), curve), np.uint8)
    soft, sharpening = cv2.GaussianBlur(toned, (5, 5), 1.1), random.uniform(-1, 0.8)
    return np.asarray(cv2.addWeighted(toned, 1 + sharpening, soft, -sharpening, 0), np.uint8)
