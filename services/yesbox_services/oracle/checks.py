"""Crops whose answer is known, hidden in pages, by which each reviewer's accuracy is measured."""

import random
import uuid
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row

from yesbox.types import Box
from yesbox.v1 import resources_pb2 as resources
from yesbox.v1.oracle_pb2 import Page
from yesbox_services.oracle import images
from yesbox_services.oracle.geometry import box_message, box_of
from yesbox_services.oracle.scope import Scope, among, prepared
from yesbox_services.oracle.tables import checks, log
from yesbox_services.oracle.verdict_log import Kind, standing_facts
from yesbox_services.oracle.verdicts import Said
from yesbox_services.runtime.database.precompiled import Precompiled
from yesbox_services.runtime.origins import EXACT

# Most real crops get a yes, and a page should not stand out.
OBJECT_SHARE = 0.6
# Clearly no object, to anybody.
MAX_DECOY_IOU = 0.1
_POOL = 50
_WITH_IDS = Precompiled(prepared(checks).where(among(checks.c.id, "ids")))


def slip_into(scope: Scope, page: Page, reviewer: str) -> None:
    """Each takes after a neighbour in all but its box. None comes from the reviewer's own hand."""
    count = sum(random.random() < scope.project.check_share for _ in page.candidates)
    pool = _exact_boxes(scope, page.class_id, reviewer) if count else []
    for known in random.sample(pool, min(count, len(pool))):
        decoy = _decoy_beside(scope, known) if random.random() > OBJECT_SHARE else None
        # Between tiles, never inside one.
        crops = page.candidates
        place = random.choice(
            [
                i
                for i, c in enumerate(crops)
                if not (i and c.track and c.track == crops[i - 1].track)
            ]
        )
        crop = resources.Candidate()
        crop.CopyFrom(crops[place])
        crop.id, crop.image_id, crop.track = uuid.uuid4().hex, known.image_id, ""
        crop.box.CopyFrom(box_message(decoy or known))
        crops.insert(place, crop)
        scope.insert(checks, id=crop.id, reviewer=reviewer, is_object=decoy is None)


def score(scope: Scope, verdicts: Sequence[Said]) -> list[Said]:
    """Marks the answers to checks, and returns the other verdicts."""
    ids = [said.candidate.id for said in verdicts]
    truth = {row.id: row.is_object for row in scope.rows(_WITH_IDS, ids=ids)}
    marks = [
        {"key": said.candidate.id, "answered_rightly": _is_right(said, truth[said.candidate.id])}
        for said in verdicts
        if said.candidate.id in truth
    ]
    scope.update_each(checks, "id", marks)
    return [said for said in verdicts if said.candidate.id not in truth]


def _is_right(said: Said, is_object: bool) -> bool | None:
    if said.verdict == resources.VERDICT_SKIP:
        return None
    if is_object:
        return said.verdict in (resources.VERDICT_YES, resources.VERDICT_LOOSE)
    # A decoy is only known not to be of the page's class.
    return said.verdict != resources.VERDICT_YES


def _exact_boxes(scope: Scope, class_id: int, reviewer: str) -> list[Row[Any]]:
    query = prepared(log).where(
        log.c.kind == Kind.ACCEPTED,
        log.c.withdrawn_at.is_(None),
        log.c.class_id == class_id,
        log.c.origin.in_(EXACT),
        log.c.reviewer != reviewer,
        ~log.c.crowd,
        ~log.c.difficult,
    )
    start = random.randint(0, scope.state.log_position)
    later = scope.rows(query.where(log.c.position >= start).order_by(log.c.position).limit(_POOL))
    earlier = query.where(log.c.position < start).order_by(log.c.position.desc())
    return later + scope.rows(earlier.limit(_POOL - len(later)))


def _decoy_beside(scope: Scope, known: Row[Any]) -> Box | None:
    """A box of the same size elsewhere, if every object of the class in its image is boxed."""
    facts = standing_facts(scope, [known.image_id])[known.image_id]
    own = [fact for fact in facts if fact.class_id == known.class_id]
    if not any(fact.kind == Kind.COMPLETE for fact in own):
        return None
    image, size = images.get_many(scope, [known.image_id])[known.image_id], box_of(known)
    left = random.uniform(0, image.width - size.width)
    top = random.uniform(0, image.height - size.height)
    decoy = Box(left, top, left + size.width, top + size.height)
    clear = all(decoy.intersection(box_of(fact)) <= MAX_DECOY_IOU * decoy.area for fact in own)
    return decoy if clear else None
