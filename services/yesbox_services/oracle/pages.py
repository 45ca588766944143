"""Chooses the crops of a page: for yield, and for variety."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Row

from yesbox.v1.oracle_pb2 import Page
from yesbox_services.oracle import policy, queue, tiles
from yesbox_services.oracle.geometry import box_of
from yesbox_services.oracle.scope import Scope
from yesbox_services.oracle.tables import candidates

# Of a `look`'s 63.
NEAR_DUPLICATE_BITS = 2
MAX_NEAR_DUPLICATES = 3
# How many pages' worth of the best are chosen from.
CHOICE = 3
# So many beyond a page are read at first, and the rest only if those do not fill it.
SPARE_CROPS = 8


def next_class(likely: Mapping[int, int], boxes: Mapping[int, int]) -> int:
    """The fullest page, weighed by what one more box of its class would teach."""

    def worth(class_id: int) -> float:
        crops = min(likely[class_id], policy.PAGE_CROPS)
        return crops / math.sqrt(policy.PAGE_CROPS + boxes.get(class_id, 0))

    return max(sorted(likely), key=worth)


def best_rows(scope: Scope, class_id: int, bar: float, max_crops: int) -> list[Row[Any]]:
    enough = max_crops + SPARE_CROPS
    best = queue.best_of_class(scope, class_id, bar, CHOICE * max_crops, enough)
    first = next(best)
    if first.track:
        where = (candidates.c.class_id == class_id, candidates.c.priority >= bar)
        return _tiles(scope, where, max_crops)
    untracked = (row for row in itertools.chain([first], best) if not row.track)
    rows = _varied(_one_to_an_object(untracked), max_crops)
    return rows[: policy.page_length([row.priority for row in rows])] if bar else rows


def page_of(rows: Sequence[Row[Any]], *, invited: int = 0, audit: bool = False) -> Page:
    page = Page(class_id=rows[0].class_id, corrections_invited=invited, audit=audit)
    for row in rows:
        queue.fill(page.candidates.add(), row)
    return page


def _tiles(scope: Scope, where: Sequence[Any], max_crops: int) -> list[Row[Any]]:
    rows: list[Row[Any]] = []
    # A tile needs room for both of its ends.
    while not rows or max_crops - len(rows) >= 2:
        if not (best := queue.best_open(scope, 1, *where, candidates.c.track != "")):
            break
        rows += tiles.gather(scope, best[0], max_crops - len(rows))
    return rows


def _one_to_an_object(rows: Iterable[Row[Any]]) -> Iterator[Row[Any]]:
    """Of two boxes on one object the second waits, and a yes to the first then settles it."""
    by_image: dict[str, list[Row[Any]]] = {}
    for row in rows:
        rivals = by_image.setdefault(row.image_id, [])
        if all(box_of(row).iou(box_of(rival)) <= queue.REPEATS_ACCEPTED_IOU for rival in rivals):
            rivals.append(row)
            yield row


def _varied(rows: Iterable[Row[Any]], count: int) -> list[Row[Any]]:
    """Best first. Near-duplicates get only the room that other crops leave."""
    chosen: list[Row[Any]] = []
    passed_over: list[Row[Any]] = []
    looks: list[int] = []
    for row in rows:
        if len(chosen) == count:
            break
        look = row.look
        twins = [other for other in looks if (look ^ other).bit_count() <= NEAR_DUPLICATE_BITS]
        if look and len(twins) >= MAX_NEAR_DUPLICATES:
            passed_over.append(row)
        else:
            chosen.append(row)
            looks.append(look)
    return sorted([*chosen, *passed_over][:count], key=lambda row: -row.priority)
