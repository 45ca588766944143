"""When an audit is worth trying, and of which candidates. None of this bears on its bound."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from sqlalchemy import Row

from yesbox.v1.resources_pb2 import VERDICT_LOOSE, VERDICT_YES
from yesbox_services.oracle import queue
from yesbox_services.oracle.scope import Scope, prepared
from yesbox_services.oracle.tables import candidates

RECENT_VERDICTS = 200
MIN_VERDICTS = 100
DOUBT_ALLOWANCE = 2
MIN_BAND_SHARE = 0.5
MAX_BAND = 10_000
# After an audit, or a band too small for one.
PAUSE_VERDICTS = 100


class AuditStage(IntEnum):
    NONE = 0
    # A thorough training, and then mining with it.
    MINING = 1
    RANKING_DUE = 2
    # One ranking is enough, or a stream of frames or edits could put the band off for ever.
    RANKING = 3


def lowest_certainty(precision: float) -> float:
    """Certainty runs modest: candidates at this one are about as often wrong as is allowed."""
    return 1 - DOUBT_ALLOWANCE * (1 - precision)


def is_promising(recent: Sequence[tuple[float, bool]], precision: float) -> bool:
    """From the certainty that each recent crop had, and whether it got a yes."""
    in_band = [right for certainty, right in recent if certainty >= lowest_certainty(precision)]
    enough = len(in_band) >= max(MIN_VERDICTS, MIN_BAND_SHARE * len(recent))
    return enough and in_band.count(False) <= len(in_band) * (1 - precision)


def recent_verdicts(scope: Scope) -> list[tuple[float, bool]]:
    latest = prepared(candidates, candidates.c.certainty, candidates.c.verdict)
    # A loose box may or may not have passed, had no correction been invited.
    latest = latest.where(candidates.c.judged_at > 0, candidates.c.verdict != VERDICT_LOOSE)
    rows = scope.rows(latest.order_by(candidates.c.judged_at.desc()).limit(RECENT_VERDICTS))
    return [(row.certainty, row.verdict == VERDICT_YES) for row in rows]


def smallest_useful_band(precision: float) -> float:
    """About twice the sample that a flawless band needs."""
    return 12 / (1 - precision)


def band(scope: Scope) -> list[Row[Any]]:
    """Best first. A verdict on a track's crop would spread, so tracks stay out."""
    query = prepared(candidates).where(
        queue.IS_OPEN,
        candidates.c.certainty >= lowest_certainty(scope.project.precision),
        candidates.c.priority < queue.PINNED,
        candidates.c.track == "",
    )
    return scope.rows(query.order_by(candidates.c.certainty.desc()).limit(MAX_BAND))
