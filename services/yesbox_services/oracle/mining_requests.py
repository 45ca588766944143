"""Which images go to the detection service next, and in which requests."""

import math
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, bindparam, func

from yesbox.v1.events_pb2 import CandidatesWanted
from yesbox_services.oracle import policy
from yesbox_services.oracle.images import STRETCH_BITS
from yesbox_services.oracle.scope import Scope, among, prepared
from yesbox_services.oracle.standing import is_incomplete
from yesbox_services.oracle.tables import images
from yesbox_services.runtime.database.precompiled import Precompiled

# Requests stay small, so that they spread over the workers and the first page comes early.
MAX_IMAGES_A_REQUEST = 8
MAX_IMAGES_MINING = 128
MAX_STRETCH_FRAMES = 400
_IS_IDLE = images.c.mining_ticket == 0
_COUNT_OUT = Precompiled(prepared(images, func.count()).where(images.c.mining_ticket > 0))
# Written for the index by completeness. By the other, it would pass over every complete image.
_unmined = prepared(images, images.c.turn).where(
    among(images.c.complete_class_count, "incomplete"),
    images.c.mined_generation < bindparam("generation"),
    images.c.mining_ticket + 0 == 0,
    ~images.c.released,
)
_ANY_UNMINED = Precompiled(_unmined.limit(1))


class MiningRequests:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.images_out = int(scope.value(_COUNT_OUT))

    def has_stale(self) -> bool:
        """Whether any image is still to be mined by the latest model."""
        return self._has_any_before(self._scope.state.generation)

    def has_fresh(self) -> bool:
        return self._has_any_before(1)

    def count_fresh_photos(self) -> int:
        return self._scope.count(images, *self._fresh(), ~images.c.in_video)

    def send(self, shortfall: int, *, thorough: bool) -> None:
        """Asks for about enough images to yield `shortfall` likely candidates."""
        scope = self._scope
        query = prepared(images).where(*self._stale())
        query = query.order_by(images.c.mined_generation, images.c.turn)
        next_up = scope.rows(query.limit(MAX_IMAGES_MINING))
        wanted = math.ceil(shortfall / max(scope.state.mining_yield, policy.SPARSE_YIELD))
        wanted = min(wanted, MAX_IMAGES_MINING)
        # Even, since a worker takes two images at a time.
        size = min(max(wanted // 8 * 2, 2), MAX_IMAGES_A_REQUEST)
        while next_up and not (self.images_out and self.images_out + size > wanted):
            if next_up[0].in_video:
                batch = self._stretch_of(next_up[0])
            else:
                batch = [row for row in next_up if not row.in_video][:size]
            self._emit(batch, thorough=thorough, stretch=next_up[0].in_video)
            sent = {row.id for row in batch}
            next_up = [row for row in next_up if row.id not in sent]

    def send_negatives(self) -> None:
        """Step s2 of Vázquez et al.: images known to be empty are searched for false alarms."""
        unmined = (_IS_IDLE, images.c.mined_generation == 0)
        query = prepared(images).where(*unmined, images.c.box_count == 0)
        query = query.where(~is_incomplete(self._scope), ~images.c.released).order_by(images.c.turn)
        if batch := self._scope.rows(query.limit(MAX_IMAGES_A_REQUEST)):
            self._emit(batch, thorough=True, negatives=True)

    def _has_any_before(self, generation: int) -> bool:
        counts = list(range(len(self._scope.project.classes)))
        return self._scope.value(_ANY_UNMINED, incomplete=counts, generation=generation) is not None

    def _stale(self) -> tuple[ColumnElement[bool], ...]:
        older = images.c.mined_generation < self._scope.state.generation
        return _IS_IDLE, older, is_incomplete(self._scope)

    def _fresh(self) -> tuple[ColumnElement[bool], ...]:
        return _IS_IDLE, images.c.mined_generation == 0, is_incomplete(self._scope)

    def _stretch_of(self, frame: Row[Any]) -> list[Row[Any]]:
        last_turn = frame.turn | (2**STRETCH_BITS - 1)
        query = prepared(images).where(
            _IS_IDLE,
            images.c.mined_generation == frame.mined_generation,
            images.c.turn.between(frame.turn, last_turn),
            is_incomplete(self._scope),
        )
        return self._scope.rows(query.order_by(images.c.turn).limit(MAX_STRETCH_FRAMES))

    def _emit(self, batch: Sequence[Row[Any]], **kind: bool) -> None:
        scope, state = self._scope, self._scope.state
        wanted = CandidatesWanted(
            project_id=scope.project.id,
            image_ids=[row.id for row in batch],
            model_version=state.model_version,
            ticket=scope.new_ticket(),
            generation=state.generation,
            **kind,
        )
        scope.update(images, images.c.id.in_(wanted.image_ids), mining_ticket=wanted.ticket)
        scope.emit(wanted, key=str(wanted.ticket))
        self.images_out += len(batch)
