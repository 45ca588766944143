"""A track is judged by a few of its crops, and a yes spreads to the frames between two of them."""

import bisect
import itertools
import math
import uuid
from collections.abc import Collection
from typing import Any

from sqlalchemy import Row

from yesbox.v1.resources_pb2 import ORIGIN_TRACKED, VERDICT_YES
from yesbox_services.oracle import queue, verdicts
from yesbox_services.oracle.geometry import box_of
from yesbox_services.oracle.scope import Scope
from yesbox_services.oracle.tables import candidates
from yesbox_services.oracle.verdict_log import Kind, Writer, standing_facts

# No box is accepted unseen further than half this many frames from one that was seen.
MAX_GAP = 30
# A track begins and ends where its object is half in view. The outer crops are this far inside.
INSET = 3
# After a no, a part of a track that is this long is asked about again, once.
MIN_RETRIED = 8
_WAITING = (queue.State.LEASED, queue.State.VOTING)


def gather(scope: Scope, row: Row[Any], max_crops: int) -> list[Row[Any]]:
    """Makes a tile of a candidate's track, and returns the crops to show, evenly spread."""
    on_track = queue.matching(scope, candidates.c.track == row.track)
    members = [m for m in on_track if m.state == queue.State.OPEN and m.class_id == row.class_id]
    members = sorted(members, key=lambda member: member.frame)[: (max_crops - 1) * MAX_GAP + 1]
    gaps = math.ceil((len(members) - 1) / MAX_GAP)
    inset = min(INSET, len(members) // 4)
    span = len(members) - 1 - 2 * inset
    places = {inset + round(step * span / max(gaps, 1)) for step in range(gaps + 1)}
    tile = {"tile": uuid.uuid4().hex, "state": queue.State.FOLLOWING}
    changes = [tile | {"key": m.id, "shown": i in places} for i, m in enumerate(members)]
    scope.update_each(candidates, "id", changes)
    return [members[place] for place in sorted(places)]


def of(scope: Scope, candidate_ids: Collection[str]) -> set[str]:
    return {row.tile for row in queue.with_ids(scope, candidate_ids) if row.shown}


def spread(scope: Scope, writer: Writer, tiles: Collection[str]) -> None:
    """Settles the unseen boxes of those tiles whose crops all have a verdict."""
    for tile in tiles:
        members = sorted(queue.matching(scope, candidates.c.tile == tile), key=lambda m: m.frame)
        shown = [member for member in members if member.shown]
        if any(member.state in _WAITING for member in shown):
            continue
        unseen = [member for member in members if member.state == queue.State.FOLLOWING]
        # The few frames beyond the outer crops go with their neighbours.
        borders = [member.frame for member in shown[1:-1]]
        for part, (before, after) in enumerate(itertools.pairwise(shown)):
            between = [m for m in unseen if bisect.bisect(borders, m.frame) == part]
            if before.accepted_class_id and before.accepted_class_id == after.accepted_class_id:
                _accept(scope, writer, between, before.accepted_class_id)
            else:
                _set_aside(scope, between)
        # Some are left if the tile has lost a crop, with its frame.
        queue.dissolve_tiles(scope, [tile])


def _accept(scope: Scope, writer: Writer, members: list[Row[Any]], class_id: int) -> None:
    facts = standing_facts(scope, {member.image_id for member in members})
    for member in members:
        if not queue.is_settled(box_of(member), class_id, facts[member.image_id]):
            said = verdicts.Said(queue.as_message(member), VERDICT_YES, class_id, writer.reviewer)
            verdicts.record(writer, Kind.ACCEPTED, said, origin=ORIGIN_TRACKED)
    scope.update(candidates, candidates.c.id.in_([m.id for m in members]), state=queue.State.JUDGED)


def _set_aside(scope: Scope, members: list[Row[Any]]) -> None:
    """A no at one end says little of the rest, so they get no verdict."""
    these = candidates.c.id.in_([member.id for member in members])
    if len(members) >= MIN_RETRIED and not any(member.skips for member in members):
        scope.update(candidates, these, state=queue.State.OPEN, track=uuid.uuid4().hex, skips=1)
    else:
        scope.update(candidates, these, state=queue.State.SKIPPED, skips=queue.MAX_SKIPS)
