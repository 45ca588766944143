"""A pedestrian's build, and the angles of the joints at some point of a stride."""

import math
from dataclasses import dataclass
from random import Random

from yesbox_vision.virtual_world.geometry import Point

_HIP_HEIGHT = 0.92
_THIGH, _SHIN, _UPPER_ARM, _FOREARM = 0.44, 0.42, 0.29, 0.26


@dataclass(frozen=True)
class Arm:
    """Angles are radians, forward from hanging down."""

    bend: float
    # As a share of the opposite thigh's swing.
    swing: float = 0.9
    # Metres away from the body, at the elbow and then again at the wrist.
    outward: tuple[float, float] = (0.04, 0.01)


@dataclass(frozen=True)
class Body:
    """A side is -1 for the left and 1 for the right."""

    # 1 for a person of 1.75 m.
    stature: float
    girth: float
    # How far the right thigh swings forward, in radians.
    swing: float
    arms: tuple[Arm, Arm]
    # How far a knee bends to carry its foot past the other; the right one if positive.
    lift: float = 0.0
    # Metres by which each bone of a leg ends further out than it starts.
    stance: float = 0.01
    # Metres to the right and forward for each metre above the hips.
    lean: tuple[float, float] = (0.0, 0.0)
    head: float = 1.0

    def at(self, right: float, up: float, forward: float = 0) -> Point:
        above = max(up - _HIP_HEIGHT, 0)
        # The hips sink as the legs part.
        sunk = (_THIGH + _SHIN) * (1 - math.cos(self.swing))
        return (
            right * self.girth + above * self.lean[0],
            (up - sunk) * self.stature,
            forward + above * self.lean[1],
        )

    def leg(self, side: float) -> tuple[Point, Point, Point, Point]:
        """The hip, knee, ankle and toe."""
        swing, lift = self.swing * side, max(self.lift * side, 0)
        thigh = swing + 0.35 * lift
        # The trailing leg bends most, as its heel lifts.
        shin = thigh - 0.1 - 0.9 * max(-swing, 0) - lift
        hip = self.at(0.085 * side, _HIP_HEIGHT)
        knee = _hang(hip, _THIGH * self.stature, thigh, self.stance * side)
        ankle = _hang(knee, _SHIN * self.stature, shin, self.stance * side)
        return hip, knee, ankle, _hang(ankle, 0.16, shin + 1.45, 0.03 * side)

    def arm(self, side: float) -> tuple[Point, Point, Point]:
        """The shoulder, elbow and wrist."""
        arm = self.arms[side > 0]
        swing = -arm.swing * self.swing * side
        shoulder = self.at(0.165 * side, 1.375)
        elbow = _hang(shoulder, _UPPER_ARM * self.stature, swing - 0.08, arm.outward[0] * side)
        wrist = _hang(elbow, _FOREARM * self.stature, swing + arm.bend, arm.outward[1] * side)
        return shoulder, elbow, wrist


def plain_body(random: Random) -> Body:
    stride = random.uniform(0.25, 0.48) if random.random() < 0.8 else 0.05
    swing = stride * math.sin(random.uniform(0, math.tau))
    stature, girth = random.uniform(0.88, 1.08), random.uniform(0.92, 1.2)
    arms = Arm(random.uniform(0.15, 0.6)), Arm(random.choice([0.2, 0.4, 0.6, 1.6]))
    return Body(stature, girth, swing, arms)


def any_body(random: Random) -> Body:
    """Walking or standing, slight or stout, with arms that swing, hang or hold something."""
    walks = random.random() < 0.82
    stride, phase = random.uniform(0.26, 0.48) if walks else 0.07, random.uniform(0, math.tau)
    return Body(
        stature=random.uniform(0.86, 1.04),
        girth=random.uniform(0.92, 1.25),
        swing=stride * math.sin(phase),
        arms=(_any_arm(random), _any_arm(random)),
        lift=2.2 * stride * math.cos(phase) ** 3,
        stance=random.uniform(-0.03, 0.005) if walks else random.uniform(-0.01, 0.04),
        lean=(random.gauss(0, 0.04), random.gauss(0.04, 0.07)),
        head=random.uniform(1, 1.22),
    )


def _any_arm(random: Random) -> Arm:
    elbow = random.uniform(0.035, 0.12)
    if random.random() < 0.3:
        return Arm(random.uniform(0.9, 2.5), 0.2, (elbow, random.uniform(-0.16, -0.02)))
    return Arm(
        random.uniform(0.1, 0.6), random.uniform(0.2, 1), (elbow, random.uniform(-0.07, 0.03))
    )


def _hang(joint: Point, length: float, angle: float, outward: float) -> Point:
    """The far end of a bone that hangs from a joint and swings forward by an angle."""
    return (
        joint[0] + outward,
        joint[1] - length * math.cos(angle),
        joint[2] + length * math.sin(angle),
    )
