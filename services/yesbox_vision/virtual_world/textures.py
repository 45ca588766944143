"""Grey patterns that multiply a surface's colour, with 128 for no change.

HOG normalises contrast, so a flat colour and a faint pattern look wholly different to it, and
nothing real is flat.
"""

import functools
from collections.abc import Callable
from random import Random

import cv2
import numpy as np

from yesbox_vision.boxes import Floats, Pixels

SIDE = 384
_VARIANTS = 8
_DEVIATION = 40

Pattern = Callable[[np.random.Generator], Floats]


def clouds(generator: np.random.Generator, stretch: float = 1) -> Floats:
    """Stains at every scale, with the spectrum of natural images."""
    down, across = np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE)
    frequency = np.maximum(np.hypot(down * stretch, across), 3 / SIDE)
    spectrum = np.fft.rfft2(generator.normal(size=(SIDE, SIDE)))
    field = np.fft.irfft2(spectrum / frequency ** generator.uniform(1, 1.6))
    return np.asarray(field / field.std(), np.float32)


def folds(generator: np.random.Generator) -> Floats:
    """Creases in cloth, which mostly hang down."""
    field = cv2.GaussianBlur(clouds(generator, generator.uniform(1, 3)), (0, 0), 3)
    return np.asarray(np.abs(field) + 0.5 * clouds(generator), np.float32)


def leaves(generator: np.random.Generator) -> Floats:
    """Blots of every size that cover one another."""
    field = np.zeros((SIDE, SIDE), np.float32)
    for size in np.sort(2 + 2.5 * generator.pareto(1.8, 2500))[::-1].clip(0, 50).tolist():
        x, y, angle = generator.integers(0, SIDE, 3).tolist()
        axes = round(size), round(size * generator.uniform(0.3, 1))
        cv2.ellipse(field, (x, y), axes, angle, 0, 360, (generator.normal(),), -1)
    return field


def panels(generator: np.random.Generator) -> Floats:
    """Upright rectangles of every size and shape: doors, notices, frames and goods."""
    field = np.zeros((SIDE, SIDE), np.float32)
    sizes = np.exp(generator.uniform(0.7, 5, (160, 2))).astype(int)
    for width, height in sizes[np.argsort(-sizes.prod(axis=1))].tolist():
        x, y = generator.integers(0, SIDE, 2).tolist()
        field[max(y - height, 0) : y, max(x - width, 0) : x] = generator.normal()
    return np.asarray(field + 0.15 * clouds(generator), np.float32)


def courses(generator: np.random.Generator) -> Floats:
    """Bricks, slabs or boards."""
    height, width = generator.choice([8, 12, 16, 32]), generator.choice([16, 32, 48, 128])
    rows, columns = np.indices((SIDE, SIDE))
    columns = columns + (rows // height % 2) * (width // 2) * generator.integers(2)
    tones = generator.normal(0, 0.5, (SIDE, SIDE))[rows // height, columns // width]
    joints = (rows % height < 2) | (columns % width < 2)
    return np.asarray(np.where(joints, -1.5, tones) + 0.4 * clouds(generator), np.float32)


def stripes(generator: np.random.Generator) -> Floats:
    bands = np.repeat(generator.normal(size=SIDE), generator.integers(2, 24, SIDE))[:SIDE]
    field = bands + 0.3 * clouds(generator)
    return np.asarray(field.T if generator.random() < 0.5 else field, np.float32)


def sample_tile(pattern: Pattern, strength: float, random: Random) -> Pixels:
    """`strength` is the standard deviation of the gain."""
    gain = strength * 128 / _DEVIATION
    tile = _tile(pattern, random.randrange(_VARIANTS))
    return np.asarray(cv2.addWeighted(tile, gain, tile, 0, 128 * (1 - gain)), np.uint8)


@functools.cache
def _tile(pattern: Pattern, variant: int) -> Pixels:
    field = pattern(np.random.default_rng(variant))
    field = (field - field.mean()) / field.std()
    return np.asarray(np.clip(128 + _DEVIATION * field, 0, 255), np.uint8)
