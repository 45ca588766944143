"""The world's space, in metres: x runs across the street, y up and z along it.

Points are plain tuples, because a scene is hundreds of polygons of four corners each, on which
NumPy's overhead would cost more than the arithmetic.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

Point = tuple[float, float, float]
Pixel = tuple[float, float]

NEAR_PLANE = 0.5


@dataclass(frozen=True)
class Pose:
    """A spot on the ground and a heading in radians: 0 faces along z, and pi/2 along x."""

    x: float
    z: float
    heading: float = 0.0

    @cached_property
    def _sine_cosine(self) -> tuple[float, float]:
        return math.sin(self.heading), math.cos(self.heading)

    def to_world(self, point: Point) -> Point:
        """From (rightward, up, forward) as the thing itself sees it."""
        sine, cosine = self._sine_cosine
        right, up, forward = point
        return (
            self.x + right * cosine + forward * sine,
            up,
            self.z - right * sine + forward * cosine,
        )

    def from_world(self, point: Point) -> Point:
        sine, cosine = self._sine_cosine
        across, along = point[0] - self.x, point[2] - self.z
        return across * cosine - along * sine, point[1], across * sine + along * cosine


@dataclass(frozen=True)
class Camera:
    """A level pinhole camera. It looks down by shifting its horizon, so uprights stay upright."""

    pose: Pose
    height: float
    focal_pixels: float
    horizon_row: float
    size_wh: tuple[int, int]

    @property
    def position(self) -> Point:
        return self.pose.x, self.height, self.pose.z

    def depth(self, point: Point) -> float:
        return self.pose.from_world(point)[2]

    def pixels_per_metre(self, point: Point) -> float:
        return self.focal_pixels / max(self.depth(point), NEAR_PLANE)

    def project(self, point: Point) -> Pixel:
        return self._to_pixel(self.pose.from_world(point))

    def homogeneous(self, point: Point) -> Point:
        """The column and the row, each times the depth, and the depth: linear in the point."""
        right, up, depth = self.pose.from_world(point)
        return (
            self.size_wh[0] / 2 * depth + right * self.focal_pixels,
            self.horizon_row * depth + (self.height - up) * self.focal_pixels,
            depth,
        )

    def project_polygon(self, corners: Sequence[Point]) -> list[Pixel]:
        """The outline of the part in front of the camera; empty if there is none."""
        seen = [self.pose.from_world(corner) for corner in corners]
        outline = []
        for start, end in zip([seen[-1], *seen], seen, strict=False):
            if (start[2] < NEAR_PLANE) != (end[2] < NEAR_PLANE):
                share = (NEAR_PLANE - start[2]) / (end[2] - start[2])
                outline.append(self._to_pixel(between(start, end, share)))
            if end[2] >= NEAR_PLANE:
                outline.append(self._to_pixel(end))
        return outline

    def _to_pixel(self, seen: Point) -> Pixel:
        scale = self.focal_pixels / max(seen[2], NEAR_PLANE)
        return (
            self.size_wh[0] / 2 + seen[0] * scale,
            self.horizon_row + (self.height - seen[1]) * scale,
        )


def between(start: Point, end: Point, share: float) -> Point:
    return (
        start[0] + (end[0] - start[0]) * share,
        start[1] + (end[1] - start[1]) * share,
        start[2] + (end[2] - start[2]) * share,
    )


def difference(first: Point, second: Point) -> Point:
    return first[0] - second[0], first[1] - second[1], first[2] - second[2]


def dot(first: Point, second: Point) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def outward_normal(corners: Sequence[Point], inside: Point) -> Point:
    """The unit normal of a flat face of a convex solid, given any point inside the solid."""
    a, b = difference(corners[1], corners[0]), difference(corners[2], corners[0])
    normal = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
    length = math.copysign(math.hypot(*normal), dot(normal, difference(corners[0], inside)))
    return normal[0] / length, normal[1] / length, normal[2] / length


def ground_rectangle(left: float, right: float, near: float, far: float) -> list[Point]:
    return [(left, 0, near), (right, 0, near), (right, 0, far), (left, 0, far)]
