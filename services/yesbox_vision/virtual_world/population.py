"""Chooses who and what stands where."""

import math
from collections.abc import Callable
from random import Random

from yesbox_vision.virtual_world import furniture
from yesbox_vision.virtual_world.backdrop import Layout
from yesbox_vision.virtual_world.cars import draw_car
from yesbox_vision.virtual_world.geometry import Camera, Pose
from yesbox_vision.virtual_world.light import Light
from yesbox_vision.virtual_world.people import draw_person
from yesbox_vision.virtual_world.sprite import Sprite
from yesbox_vision.virtual_world.visibility import Thing

CLASS_NAMES = ("person", "car", "cone")
PERSON, CAR, CONE = range(3)

Draw = Callable[[Sprite, Random], None]

_PLACEMENT_TRIES = 20


class Population:
    """Places things in view, on ground that nothing else has taken."""

    nearest_depth = 4.0

    def __init__(self, camera: Camera, light: Light, plan: Layout, random: Random) -> None:
        self.things: list[Thing] = []
        self._camera = camera
        self._light = light
        self._plan = plan
        self._random = random
        # Circles on the ground, as x, z and radius.
        self._taken: list[tuple[float, float, float]] = []

    def add_scenery(self) -> None:
        random = self._random
        tall = [furniture.draw_tree, furniture.draw_tree, furniture.draw_lamp]
        short = [furniture.draw_sign, furniture.draw_hydrant, furniture.draw_bin]
        for side in -1, 1:
            z = random.uniform(5, 11)
            while z < 60:
                draw = random.choice(tall + short if z < 28 else tall)
                pose = Pose(side * (self._plan.kerb + 0.7), z, -side * math.pi / 2)
                if self._in_view(pose, margin=0.2):
                    self._add(draw, None, pose, [(pose.x, pose.z, 0.35)])
                z += random.uniform(3, 7) + z / 5

    def add_objects(self) -> None:
        # Cars go first, because they need the most room.
        for _ in range(self._random.randint(1, 2)):
            self._place(draw_car, CAR, self._car_pose, radius=1.15, half_length=1.4)
        for _ in range(self._random.randint(2, 4)):
            self._place(draw_person, PERSON, self._person_pose, radius=0.4)
        for _ in range(self._random.choice([0, 1, 2, 2, 3])):
            self._place(furniture.draw_cone, CONE, self._cone_pose, radius=0.4)

    def _car_pose(self) -> Pose:
        random, side = self._random, self._random.choice([-1, 1])
        z = random.uniform(9, 26)
        if random.random() < 0.2:
            return Pose(random.uniform(-2, 2), z, side * random.uniform(0.6, 2.2))
        lane = random.choice([1.6, self._plan.kerb - 1.15])
        return Pose(side * lane, z, (0 if side > 0 else math.pi) + random.gauss(0, 0.06))

    def _person_pose(self) -> Pose:
        random, plan, side = self._random, self._plan, self._random.choice([-1, 1])
        z = random.uniform(6, 18)
        if random.random() < 0.4:
            z = z if plan.crossing is None else plan.crossing + random.uniform(0, 3)
            heading = side * math.pi / 2 + random.gauss(0, 0.4)
            return Pose(random.uniform(-plan.kerb, plan.kerb), z, heading)
        heading = random.choice([0, math.pi]) + random.gauss(0, 0.5)
        return Pose(side * random.uniform(plan.kerb + 0.4, plan.wall - 0.6), z, heading)

    def _cone_pose(self) -> Pose:
        random, kerb = self._random, self._plan.kerb
        return Pose(random.uniform(-kerb, kerb), random.uniform(5.5, 14), random.uniform(0, 1.5))

    def _place(
        self,
        draw: Draw,
        label: int | None,
        sample_pose: Callable[[], Pose],
        radius: float,
        half_length: float = 0,
    ) -> None:
        for _ in range(_PLACEMENT_TRIES):
            pose = sample_pose()
            spine = [pose.to_world((0, 0, z)) for z in (-half_length, 0, half_length)]
            footprint = [(x, z, radius) for x, _, z in spine]
            if self._in_view(pose, margin=-0.02) and self._is_free(footprint):
                self._add(draw, label, pose, footprint)
                return

    def _in_view(self, pose: Pose, margin: float) -> bool:
        """Whether its foot is in the picture, widened by a share of its size."""
        foot = pose.x, 0, pose.z
        (column, row), (width, height) = self._camera.project(foot), self._camera.size_wh
        return (
            self._camera.depth(foot) > self.nearest_depth
            and -margin < column / width < 1 + margin
            and row / height < 1 + margin
        )

    def _is_free(self, footprint: list[tuple[float, float, float]]) -> bool:
        return all(
            math.hypot(x - other_x, z - other_z) > radius + other_radius
            for x, z, radius in footprint
            for other_x, other_z, other_radius in self._taken
        )

    def _add(
        self, draw: Draw, label: int | None, pose: Pose, footprint: list[tuple[float, float, float]]
    ) -> None:
        sprite = Sprite(self._camera, self._light, pose)
        draw(sprite, self._random)
        self.things.append(Thing(sprite, label))
        self._taken += footprint
