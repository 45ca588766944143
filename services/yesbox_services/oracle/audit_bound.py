"""The arithmetic of an audit: how many crops must be seen for the unseen ones to be accepted.

A band is a fixed set in a random order, so the wrong ones among its first n are hypergeometric,
however alike its boxes are. Look number e accepts the rest if the first n(e) hold at most e wrong
ones. The chance that any look accepts too poor a rest is summed exactly, for every possible band,
and kept within the audit's risk. The risks of all audits add up to `RISK`.
"""

import functools
import math
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RISK = 0.05
# Most projects need one audit, and the bands of larger ones can bear a longer sample.
FIRST_AUDIT_SHARE = 0.9
LEVEL_STEP = 0.95
MAX_WRONG = 24
# With less of a band left unseen than this, an audit saves too little to go on with.
MIN_UNSEEN_SHARE = 0.35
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


def sample_size(band: int, precision: float, audit_number: int, wrong: int) -> int | None:
    """The fewest that vouch for the rest, with so many wrong among them."""
    sizes = _sample_sizes(band, precision, risk_of(audit_number))
    return sizes[wrong] if wrong < len(sizes) else None


@functools.lru_cache(maxsize=16)
def _sample_sizes(band: int, precision: float, risk: float) -> list[int]:
    """Every look is a test at one level: the highest at which all together keep to the risk."""
    sizes = np.arange(1, int(band * (1 - MIN_UNSEEN_SHARE)) + 1)
    too_many = np.array([most_wrong(band - size, precision) + 1 for size in sizes.tolist()], int)
    looks = range(min(MAX_WRONG, most_wrong(band, precision)) + 1)
    # (look, size): the chance of so few wrong ones, if just too many are left unseen.
    p_values = [
        _hypergeometric(np.arange(wrong + 1)[:, None], band, wrong + too_many, sizes).sum(axis=0)
        for wrong in looks
    ]
    for level in risk * LEVEL_STEP ** np.arange(100):
        chosen = [0]
        for by_size in p_values:
            passing = sizes[(by_size <= level) & (sizes > chosen[-1])]
            if not len(passing):
                break
            chosen.append(int(passing[0]))
        if worst_risk(band, precision, chosen[1:]) <= risk:
            return chosen[1:]
    return []


def worst_risk(band: int, precision: float, sample_sizes: Sequence[int]) -> float:
    """The chance of accepting too poor a rest, for the band for which that is the highest."""
    if not sample_sizes:
        return 0.0
    sizes, wrong = np.array(sample_sizes), np.arange(len(sample_sizes))
    # Of the orders with e wrong among the first n(e), those that no earlier look has accepted.
    unstopped = np.ones(len(sizes))
    for look in wrong[1:]:
        earlier = _hypergeometric(wrong[:look], sizes[look], look, sizes[:look])
        unstopped[look] -= earlier @ unstopped[:look]
    allowed = wrong + [most_wrong(band - size, precision) for size in sample_sizes]
    # Beyond these, every acceptance is a failure, and more wrong boxes only make one rarer.
    in_band = np.arange(allowed.max() + 2)[:, None]
    accepts = unstopped * _hypergeometric(wrong, band, in_band, sizes)
    return float((accepts * (in_band > allowed)).sum(axis=1).max())


def _hypergeometric(
    drawn_wrong: ArrayLike, total: ArrayLike, wrong: ArrayLike, drawn: ArrayLike
) -> NDArray[np.float64]:
    """Like SciPy's `hypergeom.pmf`, which takes seconds over this many values."""
    from scipy.special import gammaln

    def log_ways(among: ArrayLike, chosen: ArrayLike) -> NDArray[np.float64]:
        left = np.subtract(among, chosen)
        return np.asarray(
            gammaln(np.add(among, 1)) - gammaln(np.add(chosen, 1)) - gammaln(left + 1)
        )

    right = log_ways(np.subtract(total, wrong), np.subtract(drawn, drawn_wrong))
    return np.asarray(np.exp(log_ways(wrong, drawn_wrong) + right - log_ways(total, drawn)))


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
