"""How the number of boxes has grown."""

import math

from sqlalchemy import func

from yesbox.v1.oracle_pb2 import GetHistoryResponse
from yesbox_services.oracle.scope import Scope, prepared
from yesbox_services.oracle.tables import log, tasks
from yesbox_services.oracle.verdict_log import Kind

MAX_POINTS = 200


def report(scope: Scope) -> GetHistoryResponse:
    """A point for each stretch of the log, so that a long pause takes up none."""
    width = max(math.ceil((scope.state.log_position + 1) / MAX_POINTS), 1)
    is_box = log.c.kind == Kind.ACCEPTED
    added = prepared(
        log,
        (log.c.position // width).label("stretch"),
        func.max(log.c.time).label("time"),
        func.count().filter(is_box).label("boxes"),
    )
    gone = prepared(
        log, (log.c.withdrawn_at // width).label("stretch"), func.count().label("boxes")
    ).where(is_box, log.c.withdrawn_at.is_not(None))
    removed = {row.stretch: row.boxes for row in scope.rows(gone.group_by("stretch"))}

    seconds = scope.value(prepared(tasks, func.sum(tasks.c.seconds_spent)))
    history, boxes = GetHistoryResponse(review_seconds=seconds or 0), 0
    for row in scope.rows(added.group_by("stretch").order_by("stretch")):
        boxes += row.boxes - removed.get(row.stretch, 0)
        history.points.add(boxes=boxes).time.FromMilliseconds(int(row.time * 1000))
    return history
