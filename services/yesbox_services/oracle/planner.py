"""Steers the loop: looks at where a project stands and asks other services for what is due.

It runs after every answer and event and keeps nothing between runs, so a restart loses no step.
"""

import hashlib
import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement

from yesbox.v1 import events_pb2 as events
from yesbox.v1.oracle_pb2 import Task
from yesbox.v1.resources_pb2 import START_TAGS
from yesbox_services.oracle import audit_policy, audits, known_misses, policy, queue
from yesbox_services.oracle.audit_policy import AuditStage
from yesbox_services.oracle.mining_requests import MiningRequests
from yesbox_services.oracle.scope import Scope, prepared
from yesbox_services.oracle.standing import Step, count, image_to_draw_on
from yesbox_services.oracle.tables import TaskState, candidates, images, tasks

QUEUE_COUNT_LIMIT = 2000
# A team answers more often than a ranking is worth, while there are this many likely candidates.
LONG_QUEUE, RANKING_PAUSE_SECONDS = 1000, 5
_BACKGROUND = (Step.MINING, Step.TRAINING, Step.PREPARING_AUDIT)


@dataclass(frozen=True)
class Plan:
    step: Step
    counts: policy.Counts
    # Open candidates that reach the bar, counted as far as the planner cares.
    ready: int
    bar: float
    mining: bool
    has_loose: bool
    has_voting: bool


def plan(scope: Scope, *, act: bool) -> Plan:
    """Says what is needed next. With `act`, also starts it, if anybody wants tasks."""
    if act and scope.state.auditing:
        audits.advance(scope)
    return _Planner(scope, act and scope.state.is_wanted).run()


class _Planner:
    def __init__(self, scope: Scope, act: bool) -> None:
        self._scope, self._state, self._act = scope, scope.state, act
        self._note_new_classes()
        self._counts = count(scope)
        self._mining = MiningRequests(scope)
        self._has_loose = queue.has_any(scope, queue.State.LOOSE)
        self._has_voting = queue.has_any(scope, queue.State.VOTING)
        # Until real boxes have been learnt from, the synthetic set's model does the mining.
        self._on_source = bool(scope.source_class_ids) and not scope.state.trained_lessons
        # As in its paper, HOG goes through all the images before it is trained again.
        self._one_pass = self._on_source and scope.project.detector == "hog"
        self._note_generation()
        self._look_at_queue()

    def run(self) -> Plan:
        state = self._state
        state.ranking_due = state.ranking_due and (
            bool(self._ready) or queue.has_any(self._scope, queue.State.OPEN)
        )
        step = self._next_step()
        if step in _BACKGROUND and not (self._is_learning() or state.is_wanted):
            step = Step.PAUSED
        if step not in (Step.BLOCKED, Step.NOTHING_TO_WORK_ON):
            self._rank_if_due()
        mining = self._mining.images_out > 0
        return Plan(
            step, self._counts, self._ready, self._bar, mining, self._has_loose, self._has_voting
        )

    def _is_learning(self) -> bool:
        state = self._state
        return bool(self._mining.images_out or state.training_ticket or state.ranking_ticket)

    def _note_new_classes(self) -> None:
        scope, state = self._scope, self._state
        if state.class_count != len(scope.class_ids):
            state.drawings_offered = state.blind_spots_offered = 0
            # This reads every image, and none can have been offered before there were classes.
            if self._act and state.class_count:
                offered = images.c.offered_for_drawing | images.c.offered_for_sweep
                scope.update(images, offered, offered_for_drawing=False, offered_for_sweep=False)
            if self._act:
                state.class_count = len(scope.class_ids)

    def _note_generation(self) -> None:
        project, state = self._scope.project, self._state
        classes = [(each.id, each.pretrained_label) for each in project.classes]
        sources = (state.model_version, state.thorough_trainings, project.pretrained_model, classes)
        if (key := hashlib.sha256(repr(sources).encode()).hexdigest()) != state.generation_key:
            state.generation, state.generation_key = state.generation + 1, key

    def _look_at_queue(self) -> None:
        settled = self._state.trained_thoroughly and not self._state.training_ticket
        self._bar = policy.LIKELY if settled or self._one_pass else policy.LIKELY_WHILE_LEARNING
        enough = max(LONG_QUEUE, 2 * policy.queue_target(self._counts))
        limit = QUEUE_COUNT_LIMIT if self._scope.project.precision else enough
        self._ready = queue.count_likely(self._scope, self._bar, min(limit, QUEUE_COUNT_LIMIT))

    def _next_step(self) -> Step:
        scope, state = self._scope, self._state
        if not (scope.project.classes and scope.project.image_count):
            return Step.NOTHING_TO_WORK_ON
        if state.problem:
            return Step.BLOCKED
        if self._has_loose:
            return Step.VERDICTS
        images_on_their_way = state.image_count < scope.project.image_count
        if images_on_their_way and (state.reviewer_waits or not state.image_count):
            return Step.IMAGES
        if step := self._step_to_start() or self._step_to_audit():
            return step

        if self._round_is_due():
            self._train(thorough=False)
        if not (self._ready or state.ranking_ticket or state.training_ticket) and self._is_sparse():
            if self._has_blind_spot():
                return Step.BLIND_SPOTS
            if len(queue.best_open(scope, 2 * policy.PROBE_CROPS)) == 2 * policy.PROBE_CROPS:
                self._probe()
        self._mine_if_low(policy.queue_target(self._counts))
        if self._ready:
            return Step.VERDICTS
        if state.training_ticket:
            return Step.TRAINING
        if self._is_learning() or state.ranking_due or self._has_more_to_mine():
            return Step.MINING
        if self._has_voting:
            return Step.VOTES
        out = scope.rows(prepared(tasks, tasks.c.body).where(tasks.c.state == TaskState.LEASED))
        if not all(Task.FromString(row.body).drawing.sweep for row in out):
            return Step.OTHER_REVIEWERS
        return Step.IMAGES if images_on_their_way else self._step_when_dry()

    def _step_to_start(self) -> Step | None:
        """What is needed before there is a model for every class."""
        scope, state = self._scope, self._state
        from_tags = scope.project.start == START_TAGS
        if not state.model_version and (from_tags or self._on_source):
            if from_tags and not (state.tag_count or self._counts.boxes):
                return Step.NO_TAGS
            self._train(thorough=False, from_source=self._on_source)
            return Step.TRAINING
        if self._on_source or not policy.needs_examples(self._counts):
            return None
        if not image_to_draw_on(scope, Step.EXAMPLES):
            return None
        if not state.reviewer_waits:
            # For the pretrained classes, while the person draws.
            self._mine_if_low(policy.queue_target(self._counts))
        pinned = scope.exists(candidates, queue.IS_OPEN, candidates.c.priority >= queue.PINNED)
        return Step.VERDICTS if pinned else Step.EXAMPLES

    def _step_to_audit(self) -> Step | None:
        """While a band is prepared nothing is asked, as the audit may well take those crops."""
        scope, state = self._scope, self._state
        if state.auditing:
            state.audit_not_before = state.crops_judged + audit_policy.PAUSE_VERDICTS
            return Step.AUDIT
        if not scope.project.precision:
            state.audit_stage = AuditStage.NONE
            return None
        if state.audit_stage == AuditStage.NONE and not self._begin_audit():
            return None
        if state.audit_stage == AuditStage.MINING and not state.training_ticket:
            wanted = audit_policy.MAX_BAND - scope.count(candidates, queue.IS_OPEN)
            if wanted > 0 and self._mining.has_stale():
                if self._act:
                    self._mining.send(wanted, thorough=True)
            elif not self._is_learning():
                state.audit_stage, state.ranking_due = AuditStage.RANKING_DUE, True
        unranked = state.audit_stage == AuditStage.RANKING_DUE and state.ranking_due
        if state.audit_stage == AuditStage.MINING or unranked or state.ranking_ticket:
            return Step.PREPARING_AUDIT
        if not self._act:
            return Step.PREPARING_AUDIT
        audits.freeze(scope, audit_policy.band(scope))
        state.audit_stage = AuditStage.NONE
        state.audit_not_before = state.crops_judged + audit_policy.PAUSE_VERDICTS
        self._look_at_queue()
        return Step.AUDIT if state.auditing else None

    def _begin_audit(self) -> bool:
        scope, state = self._scope, self._state
        if not self._act or state.training_ticket or state.crops_judged < state.audit_not_before:
            return False
        if not audit_policy.is_promising(
            audit_policy.recent_verdicts(scope), scope.project.precision
        ):
            return False
        expected = self._ready + state.mining_yield * self._mining.count_fresh_photos()
        if expected < audit_policy.smallest_useful_band(scope.project.precision):
            return False
        state.audit_stage = AuditStage.MINING
        outdated = not state.trained_thoroughly or policy.round_is_due(
            self._counts, state.trained_lessons
        )
        if self._counts.example_classes and outdated:
            self._train(thorough=True)
        return True

    def _round_is_due(self) -> bool:
        state = self._state
        if self._one_pass:
            return False
        if self._counts.new_class_boxes and not self._on_source:
            return True
        enough_is_new = policy.round_is_due(self._counts, state.trained_lessons) or (
            state.model_version and policy.tags_are_new(state.tag_count, state.trained_tags)
        )
        # Once every image has been mined the queue soon runs dry, which starts a longer training.
        return bool(enough_is_new) and self._mining.has_fresh()

    def _is_sparse(self) -> bool:
        return self._state.mining_yield < policy.SPARSE_YIELD and self._mining.has_fresh()

    def _has_blind_spot(self) -> bool:
        scope, counts = self._scope, self._counts
        may_look = policy.may_look_for_blind_spots(counts, self._state.blind_spots_offered) or (
            policy.may_look_for_known_misses(counts)
            and scope.exists(images, images.c.missed_count > 0, ~images.c.offered_for_drawing)
        )
        return may_look and image_to_draw_on(scope, Step.BLIND_SPOTS) is not None

    def _thorough_training_is_due(self) -> bool:
        state, counts = self._state, self._counts
        return counts.boxes > 0 and (
            not state.trained_thoroughly
            or counts.filled_classes > state.trained_filled_classes
            or policy.retraining_would_pay(counts, state.trained_lessons, state.trained_boxes)
            or policy.tags_are_new(state.tag_count, state.trained_tags)
        )

    def _step_when_dry(self) -> Step:
        """Every image is mined by the latest model, and nothing likely is left."""
        if self._state.trained_thoroughly and (guesses := known_misses.next_guesses(self._scope)):
            if self._act:
                self._pin(candidates.c.id.in_(guesses))
            return Step.VERDICTS
        if self._has_blind_spot():
            return Step.BLIND_SPOTS
        if self._thorough_training_is_due():
            self._train(thorough=True)
            return Step.TRAINING
        if self._probe() or self._reopen_skipped():
            return Step.VERDICTS
        return Step.FINISHED if self._counts.boxes else Step.NOTHING_FOUND

    def _train(self, *, thorough: bool, from_source: bool = False) -> None:
        scope, state = self._scope, self._state
        if not self._act or state.training_ticket:
            return
        state.training_ticket, state.trained_thoroughly = scope.new_ticket(), thorough
        if not from_source:
            state.trained_lessons, state.trained_tags = self._counts.lessons, state.tag_count
            state.trained_boxes = self._counts.boxes
            state.trained_filled_classes = self._counts.filled_classes
        # Examples of the other classes are asked for afterwards.
        state.trained_class_ids = scope.source_class_ids if self._on_source else scope.class_ids
        scope.emit(
            events.TrainingWanted(
                project_id=scope.project.id,
                ticket=state.training_ticket,
                thorough=thorough,
                from_source=from_source,
            )
        )

    def _can_mine(self) -> bool:
        counts = self._counts
        return bool(self._state.model_version) or counts.example_classes < counts.classes

    def _has_more_to_mine(self) -> bool:
        return self._can_mine() and self._mining.has_stale()

    def _mine_if_low(self, target: int) -> None:
        state, mining, ready = self._state, self._mining, self._ready
        if not (self._act and self._can_mine()):
            return
        if sparse := self._is_sparse():
            target = policy.MIN_PAGE_CROPS
        # A better model is on its way, so mine only what keeps a person from waiting.
        if state.training_ticket:
            target = 0 if state.reviewer_waits else policy.PAGE_CROPS
        if ready < (target if mining.images_out else target * 2 / 3):
            mining.send(target - ready, thorough=state.trained_thoroughly or sparse)
        if self._one_pass and not (mining.images_out or state.training_ticket):
            mining.send_negatives()

    def _rank_if_due(self) -> None:
        state = self._state
        for_band = state.audit_stage == AuditStage.RANKING_DUE
        can_wait = state.audit_stage in (AuditStage.MINING, AuditStage.RANKING) or (
            state.reviewer_waits and (self._mining.images_out or state.training_ticket)
        )
        if not (for_band or state.reviewer_waits) and self._ready >= LONG_QUEUE:
            can_wait = can_wait or 0 <= time.time() - state.ranked_at < RANKING_PAUSE_SECONDS
        if self._act and state.ranking_due and not state.ranking_ticket and not can_wait:
            state.ranking_due, state.ranking_ticket = False, self._scope.new_ticket()
            state.ranked_at = time.time()
            if for_band:
                state.audit_stage = AuditStage.RANKING
            self._scope.emit(
                events.RankingWanted(
                    project_id=self._scope.project.id,
                    ticket=state.ranking_ticket,
                    limit=audit_policy.MAX_BAND if for_band else 0,
                )
            )

    def _probe(self) -> bool:
        """Pins the best that are left, unless that was just tried in vain."""
        state, boxes = self._state, self._counts.boxes
        just_tried = state.probed_generation == state.generation
        if just_tried and not policy.probe_paid(boxes - state.boxes_before_probe):
            return False
        untracked = queue.best_open(self._scope, policy.PROBE_CROPS, candidates.c.track == "")
        if untracked and self._act:
            state.probed_generation, state.boxes_before_probe = state.generation, boxes
            self._pin(candidates.c.id.in_([row.id for row in untracked]))
        return bool(untracked)

    def _reopen_skipped(self) -> bool:
        skipped = (candidates.c.state == queue.State.SKIPPED, candidates.c.skips < queue.MAX_SKIPS)
        found = self._scope.exists(candidates, *skipped)
        if found and self._act:
            self._pin(*skipped)
        return found

    def _pin(self, *where: ColumnElement[bool]) -> None:
        """Has these candidates asked about, whatever their probability."""
        pinned = candidates.c.probability + queue.PINNED
        self._scope.update(candidates, *where, state=queue.ASKABLE, priority=pinned, audit=0)
        self._look_at_queue()
