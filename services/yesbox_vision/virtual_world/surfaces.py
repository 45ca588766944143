"""Lays patterns over what has been painted: in perspective on the ground and the walls."""

import math
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from yesbox_vision.boxes import Pixels
from yesbox_vision.virtual_world import textures
from yesbox_vision.virtual_world.backdrop import Layout
from yesbox_vision.virtual_world.geometry import Camera, Point, between
from yesbox_vision.virtual_world.textures import Pattern, sample_tile
from yesbox_vision.virtual_world.visibility import VisibleThing

_GROUND: list[Pattern] = [textures.clouds, textures.clouds, textures.courses, textures.leaves]
_WALL: list[Pattern] = [*_GROUND[1:], textures.panels, textures.panels, textures.stripes]
_THING: list[Pattern] = [textures.clouds, textures.leaves, textures.folds, textures.panels]
_PRINTS: list[Pattern] = [textures.stripes, textures.leaves, textures.panels]
_LOWEST_ROOF = 7.2


def weather_ground(canvas: Pixels, camera: Camera, plan: Layout, random: Random) -> None:
    for left, right in (-plan.wall, -plan.kerb), (-plan.kerb, plan.kerb), (plan.kerb, plan.wall):
        tile = sample_tile(random.choice(_GROUND), random.uniform(0.01, 0.1), random)
        corners: list[Point] = [(left, 0, 0), (right, 0, 0), (right, 0, 90), (left, 0, 90)]
        _lay_on_plane(canvas, camera, corners, tile, random.uniform(2, 8))


def weather_walls(canvas: Pixels, camera: Camera, plan: Layout, random: Random) -> None:
    for x in -plan.wall, plan.wall:
        near = 0.0
        while near < 80:
            far, top = near + random.uniform(3, 9) + near / 3, _LOWEST_ROOF
            tile = sample_tile(random.choice(_WALL), random.uniform(0.05, 0.45), random)
            corners: list[Point] = [(x, 0, near), (x, 0, far), (x, top, far), (x, top, near)]
            _lay_on_plane(canvas, camera, corners, tile, random.uniform(2.5, 7) + near / 8)
            near = far


def weather_thing(canvas: Pixels, thing: VisibleThing, is_person: bool, random: Random) -> None:
    """Gives its visible part a pattern, and light that falls off round its body."""
    left, top, right, bottom = thing.box
    if left == right:
        return
    sprite, size_wh = thing.sprite, (right - left, bottom - top)
    pixels_per_metre = sprite.camera.pixels_per_metre((sprite.pose.x, 0, sprite.pose.z))
    pattern = random.choice(_THING)
    if is_person:
        pattern = random.choice(_PRINTS) if random.random() < 0.1 else textures.folds
    tile = sample_tile(pattern, random.uniform(0.03, 0.2 if is_person else 0.3), random)
    zoom = pixels_per_metre * random.uniform(1.2, 3) / textures.SIDE
    offsets = random.uniform(0, textures.SIDE), random.uniform(0, textures.SIDE)
    gains = _spread(
        tile, np.array([[zoom, 0, -offsets[0]], [0, zoom, -offsets[1]], [0, 0, 1]]), size_wh
    )
    if is_person:
        reach = max(round(0.09 * pixels_per_metre), 1)
        bulk = cv2.blur(thing.mask * np.float32(1), (reach, reach), borderType=cv2.BORDER_CONSTANT)
        down, across = np.gradient(cv2.blur(bulk, (reach, reach)))
        sun = math.copysign(random.uniform(0, 0.9), -sprite.sun_side) * sprite.light.contrast
        relief = 1 + reach * (sun * across + random.uniform(0, 0.5) * down)
        gains = np.asarray(cv2.convertScaleAbs(gains * relief))
    _multiply(canvas[top:bottom, left:right], gains, thing.mask)


def dapple(image: Pixels, random: Random) -> None:
    """Uneven light over the whole picture, as under trees and clouds."""
    tile = sample_tile(textures.clouds, random.uniform(0.01, 0.08), random)
    _multiply(image, np.asarray(cv2.resize(tile, image.shape[1::-1])), None)


def _lay_on_plane(
    canvas: Pixels, camera: Camera, corners: list[Point], tile: Pixels, tile_metres: float
) -> None:
    """Over a rectangle of the world, with the tile's rows along its first edge."""
    outline = np.array(camera.project_polygon(corners)).reshape(-1, 2)
    if not len(outline):
        return
    left, top = np.maximum(outline.min(axis=0), 0).astype(int).tolist()
    right, bottom = np.minimum(outline.max(axis=0) + 1, camera.size_wh).astype(int).tolist()
    if left >= right or top >= bottom:
        return
    start, texel = corners[0], tile_metres / textures.SIDE
    steps = [between(start, end, texel / math.dist(start, end)) for end in corners[1::2]]
    origin, along, up = (np.array(camera.homogeneous(point)) for point in (start, *steps))
    to_picture = np.stack([along - origin, up - origin, origin], axis=1)
    to_patch = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ to_picture
    size_wh = right - left, bottom - top
    mask = np.zeros(size_wh[::-1], np.uint8)
    cv2.fillPoly(mask, [outline.astype(np.int32)], 1, offset=(-left, -top))
    _multiply(canvas[top:bottom, left:right], _spread(tile, to_patch, size_wh), mask)


def _spread(tile: Pixels, homography: NDArray[np.float64], size_wh: tuple[int, int]) -> Pixels:
    """Repeats it without end, at half the canvas's resolution, which is the finished picture's."""
    halved, half_wh = (
        np.diag([0.5, 0.5, 1]) @ homography,
        (size_wh[0] // 2 + 1, size_wh[1] // 2 + 1),
    )
    gains = cv2.warpPerspective(tile, halved, half_wh, None, cv2.INTER_NEAREST, cv2.BORDER_WRAP)
    return np.asarray(cv2.resize(gains, size_wh), np.uint8)


def _multiply(patch: Pixels, gains: Pixels, mask: Pixels | None) -> None:
    if mask is not None:
        gains = np.asarray(cv2.copyTo(gains, mask, np.full_like(gains, 128)))
    cv2.multiply(patch, cv2.cvtColor(gains, cv2.COLOR_GRAY2RGB), patch, scale=1 / 128)
