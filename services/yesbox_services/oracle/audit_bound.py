"""The arithmetic of an audit: how many crops must be seen for the unseen ones to be accepted.

A band is a fixed set in a random order. So if W of its N boxes are wrong, the chance that its
first n are right and wrong in a given order, e of them wrong, is exactly C(N-n, W-e) / C(N, W),
however alike the boxes are. The ratio of any other forecast of that order to this chance is a
martingale, which ever reaches 1/risk with at most that risk (Ville's inequality). The rest is
accepted when it has reached that for every W that would leave too many wrong ones unseen.
This holds for any number of looks, and the risks of all audits add up to `RISK`.
"""

import functools
import math
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

RISK = 0.05
# Most projects need one audit, and the bands of larger ones can bear a longer sample.
FIRST_AUDIT_SHARE = 0.9
# The forecast: a band has this share of the wrong boxes that the target allows.
EXPECTED_SHARE = 0.45
# With less of a band left unseen than this, an audit saves too little to go on with.
MIN_UNSEEN_SHARE = 0.15
MIN_WRONG_TO_GIVE_UP = 6


class Outcome(Enum):
    UNDECIDED = "undecided"
    ACCEPT = "accept"
    GIVE_UP = "give up"


class Decision(NamedTuple):
    outcome: Outcome
    sample_size: int


def risk_of(audit_number: int) -> float:
    """Audits count from 1."""
    if audit_number == 1:
        return RISK * FIRST_AUDIT_SHARE
    return RISK * (1 - FIRST_AUDIT_SHARE) / (audit_number * (audit_number - 1))


def most_wrong(unseen: int, precision: float) -> int:
    # Rounded first, since 0.02 × 100 is a little under 2 in floating point.
    return math.floor(round((1 - precision) * unseen, 6))


@functools.lru_cache(maxsize=1024)
def sample_size(band: int, precision: float, audit_number: int, wrong: int) -> int | None:
    """The fewest that vouch for the rest, with so many wrong among them."""
    from scipy.special import gammaln

    def log_ways(total: np.ndarray | int, chosen: np.ndarray) -> np.ndarray:
        return np.asarray(gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1))

    sizes = np.arange(wrong + 1, int(band * (1 - MIN_UNSEEN_SHARE)) + 1)
    too_many = np.array([most_wrong(band - size, precision) + 1 for size in sizes.tolist()])
    if_too_many = log_ways(band - sizes, too_many) - log_ways(band, wrong + too_many)
    expected = EXPECTED_SHARE * (1 - precision)
    forecast = wrong * math.log(expected) + (sizes - wrong) * math.log1p(-expected)
    # Then any larger W makes the sample less likely still.
    purer_than_rest = wrong * (band - sizes) <= sizes * too_many
    enough = purer_than_rest & (forecast - if_too_many >= -math.log(risk_of(audit_number)))
    return int(sizes[enough][0]) if enough.any() else None


def decide(right: Sequence[bool | None], precision: float, audit_number: int) -> Decision:
    """`right` is the whole band in its shuffled order, with None where there is no verdict yet."""
    allowed = seen = 0
    while size := sample_size(len(right), precision, audit_number, allowed):
        sample = right[:size]
        wrong, seen = sample.count(False), size - sample.count(None)
        if wrong <= allowed:
            return Decision(Outcome.ACCEPT if seen == size else Outcome.UNDECIDED, size)
        if wrong >= MIN_WRONG_TO_GIVE_UP and wrong > (1 - precision) * size:
            break
        allowed = wrong
    return Decision(Outcome.GIVE_UP, seen)
