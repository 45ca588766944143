"""Steers the loop: looks at where a project stands and asks other services for what is due.

It runs after every answer and event and keeps nothing between runs, so a restart loses no step.
"""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row

from yesbox.v1 import events_pb2 as events
from yesbox_services.oracle import policy, queue
from yesbox_services.oracle.images import MAX_SKIPS
from yesbox_services.oracle.scope import Scope
from yesbox_services.oracle.standing import Step, count, image_to_draw_on, is_incomplete
from yesbox_services.oracle.tables import candidates, images, tasks

# Requests stay small, so that they spread over the workers and the first page comes early.
MAX_IMAGES_A_REQUEST = 8
MAX_IMAGES_MINING = 128
QUEUE_COUNT_LIMIT = 2000


@dataclass(frozen=True)
class Plan:
    step: Step
    counts: policy.Counts
    # Open candidates that reach the bar, by class.
    likely: dict[int, int]
    bar: float
    mining: bool


def plan(scope: Scope, *, act: bool) -> Plan:
    """Says what is needed next. With `act`, also starts it, if anybody wants tasks."""
    return _Planner(scope, act and scope.state.is_wanted).run()


class _Planner:
    def __init__(self, scope: Scope, act: bool) -> None:
        self._scope, self._state, self._act = scope, scope.state, act
        self._note_new_classes()
        self._counts = count(scope)
        self._images_mining = scope.count(images, images.c.mining_ticket > 0)
        self._note_generation()
        self._look_at_queue()

    def run(self) -> Plan:
        state = self._state
        state.ranking_due = state.ranking_due and self._scope.exists(candidates, queue.IS_OPEN)
        step = self._next_step()
        nothing_runs = not (self._images_mining or state.training_ticket or state.ranking_ticket)
        if step in (Step.MINING, Step.TRAINING) and nothing_runs and not state.is_wanted:
            step = Step.PAUSED
        if step not in (Step.BLOCKED, Step.NOTHING_TO_WORK_ON):
            self._rank_if_due()
        return Plan(step, self._counts, self._likely, self._bar, self._images_mining > 0)

    def _note_new_classes(self) -> None:
        scope, state = self._scope, self._state
        if state.class_count != len(scope.class_ids):
            state.drawings_offered = state.blind_spots_offered = 0
            if self._act:
                state.class_count = len(scope.class_ids)
                scope.update(images, images.c.offered_for_drawing, offered_for_drawing=False)

    def _note_generation(self) -> None:
        project, state = self._scope.project, self._state
        classes = [(each.id, each.pretrained_label) for each in project.classes]
        sources = (state.model_version, state.thorough_trainings, project.pretrained_model, classes)
        if (key := hashlib.sha256(repr(sources).encode()).hexdigest()) != state.generation_key:
            state.generation, state.generation_key = state.generation + 1, key

    def _look_at_queue(self) -> None:
        settled = self._state.trained_thoroughly and not self._state.training_ticket
        self._bar = policy.LIKELY if settled else policy.LIKELY_WHILE_LEARNING
        self._likely = queue.likely_by_class(self._scope, self._bar, QUEUE_COUNT_LIMIT)

    def _next_step(self) -> Step:
        scope, state = self._scope, self._state
        if not (scope.project.classes and scope.project.image_count):
            return Step.NOTHING_TO_WORK_ON
        if state.problem:
            return Step.BLOCKED
        if scope.exists(candidates, candidates.c.state == queue.State.LOOSE):
            return Step.VERDICTS
        images_on_their_way = state.image_count < scope.project.image_count
        if images_on_their_way and (state.reviewer_waits or not state.image_count):
            return Step.IMAGES
        if policy.needs_examples(self._counts) and image_to_draw_on(scope, Step.EXAMPLES):
            if not state.reviewer_waits:
                self._mine_if_low()  # For the pretrained classes, while the person draws.
            pinned = scope.exists(candidates, queue.IS_OPEN, candidates.c.priority >= queue.PINNED)
            return Step.VERDICTS if pinned else Step.EXAMPLES

        if self._round_is_due():
            self._train(thorough=False)
        if (
            not (self._likely or state.ranking_ticket or state.training_ticket)
            and self._is_sparse()
        ):
            if self._has_blind_spot():
                return Step.BLIND_SPOTS
            if len(queue.best_open(scope, 2 * policy.PROBE_CROPS)) == 2 * policy.PROBE_CROPS:
                self._probe()
        more_to_mine = self._mine_if_low()
        if self._likely:
            return Step.VERDICTS
        if state.training_ticket:
            return Step.TRAINING
        if more_to_mine or self._images_mining or state.ranking_ticket or state.ranking_due:
            return Step.MINING
        if scope.exists(tasks, tasks.c.state == "leased"):
            return Step.OTHER_REVIEWERS
        return Step.IMAGES if images_on_their_way else self._step_when_dry()

    def _round_is_due(self) -> bool:
        if self._counts.new_class_boxes:
            return True
        # Once every image has been mined the queue soon runs dry, which starts a longer training.
        enough_is_new = policy.round_is_due(self._counts, self._state.trained_lessons)
        return enough_is_new and self._has_fresh_images()

    def _has_fresh_images(self) -> bool:
        unmined = (images.c.mining_ticket == 0, images.c.mined_generation == 0)
        return self._scope.exists(images, *unmined, is_incomplete(self._scope))

    def _is_sparse(self) -> bool:
        return self._state.mining_yield < policy.SPARSE_YIELD and self._has_fresh_images()

    def _has_blind_spot(self) -> bool:
        may_look = policy.may_look_for_blind_spots(self._counts, self._state.blind_spots_offered)
        return may_look and image_to_draw_on(self._scope, Step.BLIND_SPOTS) is not None

    def _step_when_dry(self) -> Step:
        """Every image is mined by the latest model, and nothing likely is left."""
        state, counts = self._state, self._counts
        if self._has_blind_spot():
            return Step.BLIND_SPOTS
        if counts.boxes and (
            not state.trained_thoroughly
            or counts.filled_classes > state.trained_filled_classes
            or policy.retraining_would_pay(counts, state.trained_lessons)
        ):
            self._train(thorough=True)
            return Step.TRAINING
        if self._probe() or self._reopen_skipped():
            return Step.VERDICTS
        return Step.FINISHED if counts.boxes else Step.NOTHING_FOUND

    def _train(self, *, thorough: bool) -> None:
        state = self._state
        if self._act and not state.training_ticket:
            state.training_ticket = self._scope.new_ticket()
            state.trained_lessons, state.trained_thoroughly = self._counts.lessons, thorough
            state.trained_class_ids = self._scope.class_ids
            state.trained_filled_classes = self._counts.filled_classes
            self._scope.emit(
                events.TrainingWanted(
                    project_id=self._scope.project.id,
                    ticket=state.training_ticket,
                    thorough=thorough,
                )
            )

    def _mine_if_low(self) -> bool:
        """Returns whether any image is still to be mined by the latest model."""
        scope, state, counts = self._scope, self._state, self._counts
        if not state.model_version and counts.example_classes == counts.classes:
            return False
        stale = (
            images.c.mining_ticket == 0,
            images.c.mined_generation < state.generation,
            is_incomplete(scope),
        )
        target, ready = policy.queue_target(counts), sum(self._likely.values())
        if self._is_sparse():
            target = policy.MIN_PAGE_CROPS
        # A better model is on its way, so mine only what keeps a person from waiting.
        if state.training_ticket:
            target = 0 if state.reviewer_waits else policy.PAGE_CROPS
        if self._act and ready < (target if self._images_mining else target * 2 / 3):
            query = scope.select(images, images.c.id).where(*stale)
            query = query.order_by(images.c.mined_generation, images.c.turn)
            self._request_mining(scope.rows(query.limit(MAX_IMAGES_MINING)), target - ready)
        return scope.exists(images, *stale)

    def _request_mining(self, next_up: list[Row[Any]], shortfall: int) -> None:
        wanted = min(
            math.ceil(shortfall / max(self._state.mining_yield, policy.SPARSE_YIELD)),
            MAX_IMAGES_MINING,
        )
        # Even, since a worker takes two images at a time.
        size = min(max(wanted // 8 * 2, 2), MAX_IMAGES_A_REQUEST)
        for start in range(0, len(next_up), size):
            if self._images_mining and self._images_mining + size > wanted:
                return
            self._send_to_mining([row.id for row in next_up[start : start + size]])

    def _send_to_mining(self, image_ids: list[str]) -> None:
        scope, state = self._scope, self._state
        wanted = events.CandidatesWanted(
            project_id=scope.project.id,
            image_ids=image_ids,
            model_version=state.model_version,
            ticket=scope.new_ticket(),
            generation=state.generation,
            thorough=state.trained_thoroughly or self._is_sparse(),
        )
        scope.update(images, images.c.id.in_(image_ids), mining_ticket=wanted.ticket)
        scope.emit(wanted, key=str(wanted.ticket))
        self._images_mining += len(image_ids)

    def _rank_if_due(self) -> None:
        state = self._state
        can_wait = state.reviewer_waits and (self._images_mining or state.training_ticket)
        if self._act and state.ranking_due and not state.ranking_ticket and not can_wait:
            state.ranking_due, state.ranking_ticket = False, self._scope.new_ticket()
            self._scope.emit(
                events.RankingWanted(project_id=self._scope.project.id, ticket=state.ranking_ticket)
            )

    def _probe(self) -> bool:
        """Pins the best that are left, unless that was just tried in vain."""
        state, boxes = self._state, self._counts.boxes
        just_tried = state.probed_generation == state.generation
        if just_tried and not policy.probe_paid(boxes - state.boxes_before_probe):
            return False
        best = [row.id for row in queue.best_open(self._scope, policy.PROBE_CROPS)]
        if best and self._act:
            state.probed_generation, state.boxes_before_probe = state.generation, boxes
            self._pin(candidates.c.id.in_(best))
        return bool(best)

    def _reopen_skipped(self) -> bool:
        skipped = (candidates.c.state == queue.State.SKIPPED, candidates.c.skips < MAX_SKIPS)
        found = self._scope.exists(candidates, *skipped)
        if found and self._act:
            self._pin(*skipped)
        return found

    def _pin(self, *where: ColumnElement[bool]) -> None:
        """Has these candidates asked about, whatever their probability."""
        pinned = candidates.c.probability + queue.PINNED
        self._scope.update(candidates, *where, state=queue.State.OPEN, priority=pinned)
        self._look_at_queue()
