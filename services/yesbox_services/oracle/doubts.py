"""Lists accepted boxes with the most doubtful first, and has the model look at them again."""

import time

from sqlalchemy import ColumnElement, tuple_

from yesbox.v1 import oracle_pb2 as pb
from yesbox.v1.events_pb2 import DoubtsFound, DoubtsWanted
from yesbox_services.oracle import images, tables
from yesbox_services.oracle.scope import Scope, prepared
from yesbox_services.oracle.tables import log
from yesbox_services.runtime import paging

# The model goes on checking for this long after the last look at the list.
WANTED_SECONDS = 120
IMAGES_A_REQUEST = 8
_images = tables.images


def browse(scope: Scope, request: pb.BrowseLabelsRequest) -> pb.BrowseLabelsResponse:
    size = paging.page_size(request.page_size, default=100, maximum=1000)
    after = paging.decode_token(request.page_token, 1001, 0)
    query = prepared(log).where(tuple_(log.c.doubt, log.c.position) < after, log.c.doubt >= 0)
    if request.class_id:
        query = query.where(log.c.class_id == scope.check_class(request.class_id))
    if request.origin:
        query = query.where(log.c.origin == request.origin)
    fetched = scope.rows(query.order_by(log.c.doubt.desc(), log.c.position.desc()).limit(size + 1))
    rows, token = paging.split_page(fetched, size, lambda row: [row.doubt, row.position])
    sizes = images.get_many(scope, {row.image_id for row in rows})
    labels = [
        pb.BrowsedLabel(
            label=images.as_label(row),
            image_id=row.image_id,
            image_size=pb.ImageSize(
                width=sizes[row.image_id].width, height=sizes[row.image_id].height
            ),
            doubt=row.doubt / 1000,
        )
        for row in rows
    ]
    unchecked = scope.count(_images, *_unchecked(scope)) if scope.state.model_version else 0
    if unchecked:
        scope.state.doubts_wanted_until = time.time() + WANTED_SECONDS
        _ask_for_more(scope)
    return pb.BrowseLabelsResponse(labels=labels, next_page_token=token, images_unchecked=unchecked)


def on_found(scope: Scope, event: DoubtsFound) -> None:
    if event.request.ticket != scope.state.doubts_ticket:
        return
    scope.state.doubts_ticket = 0
    on_images = log.c.image_id.in_(event.request.image_ids)
    boxes = scope.rows(prepared(log).where(on_images, log.c.withdrawn_at.is_(None)))
    changes = [
        {"key": box.position, "doubt": round(1000 * event.doubts[str(box.position)])}
        for box in boxes
        if str(box.position) in event.doubts
    ]
    scope.update_each(log, "position", changes)
    checked = _images.c.id.in_(event.request.image_ids)
    scope.update(_images, checked, checked_version=event.request.model_version)
    _ask_for_more(scope)


def _unchecked(scope: Scope) -> tuple[ColumnElement[bool], ...]:
    return _images.c.box_count > 0, _images.c.checked_version != scope.state.model_version


def _ask_for_more(scope: Scope) -> None:
    state = scope.state
    if state.doubts_ticket or not state.model_version or time.time() > state.doubts_wanted_until:
        return
    query = prepared(_images, _images.c.id).where(*_unchecked(scope))
    if rows := scope.rows(query.order_by(_images.c.checked_version).limit(IMAGES_A_REQUEST)):
        state.doubts_ticket = scope.new_ticket()
        scope.emit(
            DoubtsWanted(
                project_id=scope.project.id,
                ticket=state.doubts_ticket,
                image_ids=[row.id for row in rows],
                model_version=state.model_version,
            )
        )
