"""The boxes that an export may hold."""

from collections.abc import Iterator

from sqlalchemy import bindparam

from yesbox.v1.oracle_pb2 import ExportLabelsResponse
from yesbox_services.oracle import census
from yesbox_services.oracle.scope import Scope, in_batches, prepared
from yesbox_services.oracle.tables import images, log
from yesbox_services.oracle.verdict_log import Kind
from yesbox_services.runtime.database.precompiled import Precompiled

ROWS_A_MESSAGE = 10_000
_COLUMNS = {
    "class_ids": log.c.class_id,
    **{corner: log.c[corner] for corner in ("x1", "y1", "x2", "y2")},
    "origins": log.c.origin,
    "crowd": log.c.crowd,
    "difficult": log.c.difficult,
}
_NEXT_BOXES = Precompiled(
    prepared(log, log.c.position, log.c.image_id, *_COLUMNS.values())
    .where(log.c.kind == Kind.ACCEPTED, log.c.withdrawn_at.is_(None))
    .where(log.c.position > bindparam("after"))
    .order_by(log.c.position)
    .limit(bindparam("most"))
)


def stream(scope: Scope, *, only_complete: bool) -> Iterator[ExportLabelsResponse]:
    complete = census.is_complete(scope)
    wanted = complete if only_complete else complete | census.is_reviewed(scope)
    rows = scope.rows(prepared(images, images.c.id, complete).where(wanted, census.IN_STORED_ORDER))
    for batch in in_batches(rows, ROWS_A_MESSAGE):
        image_ids, flags = zip(*batch, strict=True)
        yield ExportLabelsResponse(image_ids=image_ids, complete=flags)

    index_of = {row[0]: index for index, row in enumerate(rows)}
    position = 0
    while boxes := scope.rows(_NEXT_BOXES, after=position, most=ROWS_A_MESSAGE):
        position = boxes[-1].position
        if exported := [box for box in boxes if box.image_id in index_of]:
            _, image_ids, *columns = zip(*exported, strict=True)
            yield ExportLabelsResponse(
                image_indices=map(index_of.__getitem__, image_ids),
                **dict(zip(_COLUMNS, columns, strict=True)),
            )
