"""The counts that take a pass over all of a project's images and candidates."""

import threading
import time
from dataclasses import dataclass

from cachetools import LRUCache
from sqlalchemy import ColumnElement, case, func

from yesbox_services.oracle import queue
from yesbox_services.oracle.policy import LIKELY
from yesbox_services.oracle.scope import Scope, prepared
from yesbox_services.oracle.tables import candidates, images

# From this size on, a census is reused for a second for each `IMAGES_A_SECOND` images.
LARGE_PROJECT_IMAGES, IMAGES_A_SECOND = 5000, 10_000

# "+ 0" and the inequality keep SQLite on the index by image.
_IS_HELD_OPEN = (
    prepared(candidates, candidates.c.id)
    .where(
        candidates.c.image_id == images.c.id,
        candidates.c.state != queue.State.JUDGED,
        candidates.c.priority + 0 >= LIKELY,
        candidates.c.skips < queue.MAX_SKIPS,
    )
    .exists()
)
# Always true. It puts SQLite on an index that follows the table, rather than on a shuffled one.
IN_STORED_ORDER = images.c.missed_count >= 0


@dataclass(frozen=True)
class Census:
    complete: int
    searched: int
    reviewed: int
    # Searched, or with a box or a likely candidate from elsewhere.
    seen: int
    known_misses: int
    # By class.
    likely: dict[int, int]
    # The boxes that the waiting candidates are expected to give.
    expected: float


def is_complete(scope: Scope) -> ColumnElement[bool]:
    return images.c.complete_class_count >= max(len(scope.class_ids), 1)


def is_reviewed(scope: Scope) -> ColumnElement[bool]:
    boxed = (images.c.box_count > 0) & (images.c.missed_count == 0)
    return ~is_complete(scope) & boxed & ~_IS_HELD_OPEN


def take(scope: Scope) -> Census:
    searched = is_complete(scope) | (images.c.mined_generation > 0)
    seen = searched | (images.c.box_count > 0) | _IS_HELD_OPEN
    counts = (
        func.count().filter(c) for c in (is_complete(scope), searched, is_reviewed(scope), seen)
    )
    misses = func.coalesce(func.sum(images.c.missed_count), 0)
    (of_images,) = scope.rows(prepared(images, *counts, misses).where(IN_STORED_ORDER))

    # From the priority, so that the index holds all that is read.
    priority = candidates.c.priority
    chance = case((priority > queue.PINNED, priority - queue.PINNED), else_=priority)
    waiting = candidates.c.state.in_([queue.State.OPEN, *queue.UNDECIDED])
    groups = candidates.c["state", "class_id"]
    sums = (
        func.count().filter(priority >= LIKELY).label("likely"),
        func.sum(chance).label("chances"),
    )
    rows = scope.rows(prepared(candidates, *groups, *sums).where(waiting).group_by(*groups))
    likely = {row.class_id: row.likely for row in rows if row.state == queue.State.OPEN}
    complete, searched_count, reviewed, seen_count, known_misses = map(int, of_images)
    expected = sum(row.chances for row in rows)
    return Census(complete, searched_count, reviewed, seen_count, known_misses, likely, expected)


class Censuses:
    """Every open page asks after every answer, which a large project could not keep up with."""

    def __init__(self) -> None:
        self._taken: LRUCache[str, tuple[float, Census]] = LRUCache(64)
        self._lock = threading.Lock()

    def of(self, scope: Scope) -> Census:
        project = scope.project
        if project.image_count < LARGE_PROJECT_IMAGES:
            return take(scope)
        with self._lock:
            if time.monotonic() >= self._taken.get(project.id, (0, None))[0]:
                census = take(scope)
                good_until = time.monotonic() + project.image_count / IMAGES_A_SECOND
                self._taken[project.id] = good_until, census
            return self._taken[project.id][1]
