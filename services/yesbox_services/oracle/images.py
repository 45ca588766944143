"""The oracle's own list of images, and what has been said about each."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from sqlalchemy import Row

from yesbox.errors import InvalidInput, NotFound
from yesbox.v1 import resources_pb2 as resources
from yesbox.v1.oracle_pb2 import ListLabelsRequest, ListLabelsResponse
from yesbox_services.oracle import queue
from yesbox_services.oracle.geometry import box_message
from yesbox_services.oracle.policy import LIKELY
from yesbox_services.oracle.scope import Scope, among, prepared
from yesbox_services.oracle.tables import images
from yesbox_services.oracle.verdict_log import Kind, missed_class_ids, standing_facts
from yesbox_services.runtime.database import insert_or_ignore
from yesbox_services.runtime.database.precompiled import Precompiled
from yesbox_services.runtime.paging import decode_token, encode_token, page_size

# A page of crowded images must fit one message.
MAX_PAGE_BOXES = 20_000
# A video is mined this many seconds at a time, and no track is longer.
STRETCH_SECONDS = 6
# The turns of one stretch differ only in these low bits.
STRETCH_BITS = 20
_sizes = prepared(images, *images.c["id", "width", "height", "touched"])
_HELD = Precompiled(_sizes.where(among(images.c.id, "ids"), ~images.c.released))


def register(scope: Scope, added: Iterable[resources.Image]) -> None:
    rows = [
        {
            "project_id": scope.project.id,
            "id": image.id,
            "width": image.width,
            "height": image.height,
            "turn": _turn(scope.project.seed, image),
            "frame": image.moment.frame,
            "in_video": _is_in_video(image),
            # A camera brings a frame's first candidates itself.
            "mined_generation": max(scope.state.generation, 1) if image.moment.live else 0,
        }
        for image in added
    ]
    scope.state.image_count += insert_or_ignore(scope.connection, images, rows)


def _is_in_video(image: resources.Image) -> bool:
    return image.HasField("moment") and not image.moment.live


def _turn(seed: int, image: resources.Image) -> int:
    def shuffled(key: str) -> int:
        return int(hashlib.sha256(f"{seed}{key}".encode()).hexdigest()[:15], 16)

    if not _is_in_video(image):
        return shuffled(image.id)
    stretch, offset = divmod(image.moment.seconds, STRETCH_SECONDS)
    first = shuffled(f"{image.moment.clip} {stretch}") >> STRETCH_BITS << STRETCH_BITS
    return first + int(offset / STRETCH_SECONDS * 2**STRETCH_BITS)


def held(scope: Scope, image_ids: Collection[str]) -> dict[str, Row[Any]]:
    """Those of them that have not been deleted."""
    return {row.id: row for row in scope.rows(_HELD, ids=list(image_ids))}


def get_many(scope: Scope, image_ids: Collection[str]) -> dict[str, Row[Any]]:
    rows = held(scope, image_ids)
    for image_id in image_ids:
        if image_id not in rows:
            raise NotFound(f"Project {scope.project.name!r} has no image {image_id!r}.")
    return rows


def as_label(entry: Row[Any]) -> resources.Label:
    return resources.Label(
        id=str(entry.position),
        class_id=entry.class_id,
        box=box_message(entry),
        origin=entry.origin,
        reviewer=entry.reviewer,
        source=entry.source,
        model_version=entry.model_version,
        crowd=entry.crowd,
        difficult=entry.difficult,
    )


def describe(
    scope: Scope, image_ids: Sequence[str], position: int | None = None
) -> list[resources.ImageLabels]:
    """Facts are as of `position`. Candidates have no history, so they are today's."""
    facts = standing_facts(scope, image_ids, position)
    waiting = defaultdict(list)
    for row in queue.on_images(scope, image_ids, queue.State.OPEN, *queue.UNDECIDED):
        waiting[row.image_id].append(row)
    return [_describe(scope, id_, facts[id_], waiting[id_]) for id_ in image_ids]


def _describe(
    scope: Scope, image_id: str, facts: list[Row[Any]], waiting: list[Row[Any]]
) -> resources.ImageLabels:
    image = resources.ImageLabels(image_id=image_id)
    for fact in facts:
        if fact.kind == Kind.ACCEPTED:
            image.labels.append(as_label(fact))
            image.labels[-1].class_id = scope.class_now(fact.class_id)
        elif fact.kind == Kind.PRESENT:
            image.present_class_ids.append(scope.class_now(fact.class_id))
        elif fact.class_id in scope.project.merged_into:
            continue  # As of a place in the log before the merge.
        elif fact.kind == Kind.REJECTED:
            image.rejected.add(class_id=fact.class_id, box=box_message(fact))
        else:
            image.complete_class_ids.append(fact.class_id)
    for row in waiting:
        if row.state != queue.State.OPEN:
            image.undecided.add(class_id=row.class_id, box=box_message(row), score=row.score)
        elif row.priority >= LIKELY:
            image.likely.add(class_id=row.class_id, box=box_message(row), score=row.score)

    if not facts:
        image.state = resources.IMAGE_STATE_UNTOUCHED
    elif set(scope.class_ids) <= set(image.complete_class_ids):
        image.state = resources.IMAGE_STATE_COMPLETE
    elif (
        image.labels
        and not missed_class_ids(facts)
        and not any(r.priority >= LIKELY and r.skips < queue.MAX_SKIPS for r in waiting)
    ):
        image.state = resources.IMAGE_STATE_REVIEWED
    else:
        image.state = resources.IMAGE_STATE_PARTIAL
    return image


def list_labels(scope: Scope, request: ListLabelsRequest) -> ListLabelsResponse:
    end = scope.state.log_position
    position, after = decode_token(request.page_token, request.log_position or end, "")
    if not 0 <= position <= end:
        raise InvalidInput(f"The verdict log ends at {end}, so it has no position {position}.")
    size = page_size(request.page_size)
    query = prepared(images, images.c.id, images.c.box_count).where(images.c.id > after)
    query = query.where(
        images.c.id.in_(request.image_ids) if request.image_ids else images.c.touched
    )
    rows = scope.rows(query.order_by(images.c.id).limit(size + 1))

    page, boxes = [], 0
    for row in rows[:size]:
        page.append(row.id)
        if (boxes := boxes + row.box_count) > MAX_PAGE_BOXES:
            break
    described = describe(scope, page, position)
    if not request.image_ids:
        described = [image for image in described if image.state != resources.IMAGE_STATE_UNTOUCHED]
    token = encode_token(position, page[-1]) if len(rows) > len(page) else ""
    return ListLabelsResponse(images=described, log_position=position, next_page_token=token)
