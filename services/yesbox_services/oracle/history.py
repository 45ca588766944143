"""How the number of boxes has grown."""

import itertools
import math

from sqlalchemy import case, func

from yesbox.v1.oracle_pb2 import GetHistoryResponse
from yesbox_services.oracle.scope import Scope
from yesbox_services.oracle.tables import log, tasks
from yesbox_services.oracle.verdict_log import Kind

MAX_POINTS = 200


def report(scope: Scope) -> GetHistoryResponse:
    """A point for each stretch of the log, so that a long pause takes up none."""
    width = max(math.ceil((scope.state.log_position + 1) / MAX_POINTS), 1)
    is_box = log.c.kind == Kind.ACCEPTED
    stretch = (log.c.position // width).label("stretch")
    added = scope.select(log, stretch, func.max(log.c.time), func.sum(case((is_box, 1), else_=0)))
    rows = scope.connection.execute(added.group_by("stretch").order_by("stretch")).all()
    stretch = (log.c.withdrawn_at // width).label("stretch")
    gone = scope.select(log, stretch, func.count()).where(is_box, log.c.withdrawn_at.is_not(None))
    removed = dict(scope.connection.execute(gone.group_by("stretch")).all())

    seconds = scope.connection.scalar(scope.select(tasks, func.sum(tasks.c.seconds_spent)))
    history = GetHistoryResponse(review_seconds=seconds or 0)
    totals = itertools.accumulate(boxes - removed.get(number, 0) for number, _, boxes in rows)
    for (_, time, _), boxes in zip(rows, totals, strict=True):
        history.points.add(boxes=boxes).time.FromMilliseconds(int(time * 1000))
    return history
