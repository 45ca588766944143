"""One thing in the street as the camera sees it: flat polygons, in painting order."""

import math
from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from yesbox_vision.boxes import Pixels
from yesbox_vision.virtual_world.geometry import (
    Camera,
    Pixel,
    Point,
    Pose,
    difference,
    dot,
    outward_normal,
)
from yesbox_vision.virtual_world.light import Colour, Light, scaled

Outline = NDArray[np.int32]

_CIRCLE = [(math.cos(step * math.tau / 14), math.sin(step * math.tau / 14)) for step in range(14)]


class Sprite:
    """Its methods take points in the frame of `pose`, and later polygons cover earlier ones."""

    def __init__(self, camera: Camera, light: Light, pose: Pose) -> None:
        self.camera = camera
        self.light = light
        self.pose = pose
        self.distance = math.hypot(pose.x - camera.pose.x, pose.z - camera.pose.z)
        self.viewpoint = pose.from_world(camera.position)
        self.polygons: list[tuple[Outline, Colour]] = []
        self.shadows: list[Outline] = []
        # Positive if the sun is to the right in the picture.
        self.sun_side = Pose(0, 0, camera.pose.heading).from_world(light.toward_sun)[0]
        # The layers of a rounded thing: a size, a shift to the right and a gain.
        self._tones = [(1.0, 0.0, light.rim_shade)]
        if light.rim_shade < 1:
            self._tones.append((0.68, math.copysign(0.26, self.sun_side), 1.0))

    def add_flat(self, corners: Sequence[Point], colour: Colour) -> None:
        """A polygon that takes no shading: a marking, a window, a lamp."""
        world = [self.pose.to_world(corner) for corner in corners]
        self._add_outline(self.camera.project_polygon(world), colour)

    def add_face(self, corners: Sequence[Point], colour: Colour, inside: Point) -> bool:
        """A shaded face of a convex solid. Returns whether it is turned to the camera."""
        normal = outward_normal(corners, inside)
        if dot(normal, difference(self.viewpoint, corners[0])) <= 0:
            return False
        turned = Pose(0, 0, self.pose.heading).to_world(normal)
        self.add_flat(corners, self.light.shaded(colour, turned))
        return True

    def add_ball(self, centre: Point, radius: float, colour: Colour, stretch: float = 1) -> None:
        (column, row), scale = self._locate(centre)
        across, down = radius * scale, radius * scale * stretch
        self._add_outline([(column + x * across, row + y * down) for x, y in _CIRCLE], colour)

    def add_limb(
        self, start: Point, end: Point, radii: tuple[float, float], colour: Colour
    ) -> None:
        """A tapered rod with round ends, lighter on the side of the sun."""
        (first, first_scale), (second, second_scale) = self._locate(start), self._locate(end)
        ends = (first, radii[0] * first_scale), (second, radii[1] * second_scale)
        for size, shift, gain in self._tones:
            rim = [
                (column + (x * size + shift) * radius, row + y * size * radius)
                for (column, row), radius in ends
                for x, y in _CIRCLE
            ]
            self.polygons.append((_hull(rim), self._as_seen(scaled(colour, gain))))

    def add_tube(self, rings: Sequence[tuple[Point, float, float]], colour: Colour) -> None:
        """A skin over level ellipses, each a centre, half a width and half a depth."""
        for size, shift, gain in self._tones:
            rims = []
            for (x, y, z), width, depth in rings:
                rim = [(x + a * width * size, y, z + b * depth * size) for a, b in _CIRCLE]
                nudge = shift * depth * self._locate((x, y, z))[1]
                rims.append([(column + nudge, row) for column, row in map(self._project, rim)])
            seen = self._as_seen(scaled(colour, gain))
            self.polygons += [(_hull(low + high), seen) for low, high in pairwise(rims)]

    def add_solid(self, corners: Sequence[Point], colour: Colour) -> None:
        """The convex solid that the points span, in one colour."""
        self.polygons.append((_hull(list(map(self._project, corners))), self._as_seen(colour)))

    def add_rod(self, start: Point, end: Point, radius: float, colour: Colour) -> None:
        """Thin and plain, and far cheaper than a limb."""
        ((x1, y1), scale), (x2, y2) = self._locate(start), self._project(end)
        reach = radius * scale / max(math.hypot(x2 - x1, y2 - y1), 1e-6)
        dx, dy = (y1 - y2) * reach, (x2 - x1) * reach
        outline = [(x1 + dx, y1 + dy), (x2 + dx, y2 + dy), (x2 - dx, y2 - dy), (x1 - dx, y1 - dy)]
        self._add_outline(outline, colour)

    def add_shadow(self, points: Sequence[Point]) -> None:
        """Darkens the ground behind the convex solid that the points span."""
        ground = [self.light.shadow_of(self.pose.to_world(point)) for point in points]
        if outline := self.camera.project_polygon(ground):
            self.shadows.append(_hull(outline))

    def add_round_shadow(self, radii_by_height: dict[float, float]) -> None:
        self.add_shadow(
            [
                (x * radius, height, z * radius)
                for height, radius in radii_by_height.items()
                for x, z in _CIRCLE
            ]
        )

    def bounds(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom, with the last two exclusive. They may leave the picture."""
        corners = np.concatenate([outline for outline, _ in self.polygons])
        (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0) + 1
        return int(left), int(top), int(right), int(bottom)

    def silhouette(self) -> Pixels:
        """A mask of ones that fills `bounds`."""
        left, top, right, bottom = self.bounds()
        mask = np.zeros((bottom - top, right - left), np.uint8)
        for outline, _ in self.polygons:
            cv2.fillPoly(mask, [outline], 1, offset=(-left, -top))
        return mask

    def paint(self, image: Pixels) -> None:
        for outline, colour in self.polygons:
            cv2.fillPoly(image, [outline], colour)

    def _project(self, point: Point) -> Pixel:
        return self.camera.project(self.pose.to_world(point))

    def _locate(self, point: Point) -> tuple[Pixel, float]:
        world = self.pose.to_world(point)
        return self.camera.project(world), self.camera.pixels_per_metre(world)

    def _as_seen(self, colour: Colour) -> Colour:
        return self.light.seen_from(colour, self.distance)

    def _add_outline(self, outline: Sequence[Pixel], colour: Colour) -> None:
        if outline:
            self.polygons.append((np.array(outline).astype(np.int32), self._as_seen(colour)))


def _hull(pixels: Sequence[Pixel]) -> Outline:
    return np.asarray(cv2.convexHull(np.array(pixels).astype(np.int32))[:, 0], dtype=np.int32)
