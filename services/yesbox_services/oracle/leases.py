"""Chooses the next task and lends it to one reviewer."""

import time
import uuid
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, bindparam

from yesbox.errors import InvalidInput, NotFound
from yesbox.v1.oracle_pb2 import Correction, LeaseTaskRequest, Page, Task
from yesbox.v1.resources_pb2 import Candidate
from yesbox_services.oracle import (
    audits,
    checks,
    drawings,
    images,
    pages,
    policy,
    queue,
    voting,
)
from yesbox_services.oracle.planner import QUEUE_COUNT_LIMIT, Plan, plan
from yesbox_services.oracle.scope import Scope, among, prepared, prepared_update
from yesbox_services.oracle.standing import Step
from yesbox_services.oracle.tables import TaskState, candidates, tasks
from yesbox_services.runtime.access import current_caller
from yesbox_services.runtime.database.precompiled import Precompiled

LEASE_SECONDS = 600
# The loop goes on preparing tasks for this long after the last request for one.
WANTED_SECONDS = 600
MAX_PAGE_CROPS = 500
_WITH_ID = Precompiled(prepared(tasks).where(tasks.c.id == bindparam("id")))
_FOR_REQUEST = Precompiled(prepared(tasks).where(tasks.c.request_id == bindparam("request_id")))
_LEASED = Precompiled(prepared(tasks).where(tasks.c.state == TaskState.LEASED))
_crops = prepared_update(candidates, among(candidates.c.id, "ids"))
_CROPS = Precompiled(_crops)
_UNJUDGED_CROPS = Precompiled(_crops.where(candidates.c.judged_at.is_(None)))


def get(scope: Scope, task_id: str) -> Row[Any]:
    if rows := scope.rows(_WITH_ID, id=task_id):
        current_caller.get().require_reviewer(rows[0].reviewer)
        return rows[0]
    raise NotFound(f"Project {scope.project.name!r} has no task {task_id!r}.")


def outstanding(scope: Scope) -> list[Row[Any]]:
    """The tasks that are out with reviewers, the longest first."""
    return sorted(scope.rows(_LEASED), key=lambda row: row.leased_at)


def candidates_of(task: Task) -> Sequence[Candidate]:
    return [task.correction.candidate] if task.HasField("correction") else task.page.candidates


def lease(scope: Scope, request: LeaseTaskRequest) -> Task | Plan:
    """Without a task, returns the plan that says why."""
    if not 0 <= request.max_crops <= MAX_PAGE_CROPS:
        raise InvalidInput(f"A page has 1 to {MAX_PAGE_CROPS} crops, not {request.max_crops}.")
    state, now = scope.state, time.time()
    state.reviewer_waits = request.wait_for_learning
    # Not on every request: an unchanged state needs no write to disk.
    if state.wanted_until < now + WANTED_SECONDS / 2:
        state.wanted_until = now + WANTED_SECONDS

    out = outstanding(scope)
    if own := _own_task(scope, request, out):
        scope.update(tasks, tasks.c.id == own.id, leased_at=now)
        return with_current_boxes(scope, Task.FromString(own.body))
    if request.held_task_ids:
        scope.update(tasks, tasks.c.id.in_(request.held_task_ids), leased_at=now)
    for row in out:
        if row.leased_at < now - LEASE_SECONDS and row.id not in request.held_task_ids:
            release(scope, row)
    current = plan(scope, act=True)
    task = _choose(scope, current, request)
    if task is None:
        return current
    if task.HasField("page") and scope.project.check_share:
        checks.slip_into(scope, task.page, request.reviewer)
    hand_out(scope, task, request.reviewer, request.request_id)
    if not request.wait_for_learning and current.ready < 2 * policy.queue_target(current.counts):
        plan(scope, act=True)  # While a person looks at this task, the next is prepared.
    return task


def with_current_boxes(scope: Scope, task: Task) -> Task:
    """A drawing's boxes may have changed, and with them their ids, since it was handed out."""
    if task.HasField("drawing"):
        del task.drawing.labels[:]
        task.drawing.labels.extend(images.describe(scope, [task.drawing.image_id])[0].labels)
    return task


def hand_out(scope: Scope, task: Task, reviewer: str, request_id: str = "") -> None:
    task.id = uuid.uuid4().hex
    asked = candidates_of(task)
    image_ids = {candidate.image_id for candidate in asked} or {task.drawing.image_id}
    for image_id, row in images.get_many(scope, image_ids).items():
        task.image_sizes[image_id].width, task.image_sizes[image_id].height = row.width, row.height
    # After an undo, others may have decided some of a page.
    crops = _UNJUDGED_CROPS if task.HasField("page") else _CROPS
    ids = [candidate.id for candidate in asked]
    scope.change(crops, ids=ids, state=queue.State.LEASED, task_id=task.id)
    scope.insert(
        tasks,
        id=task.id,
        request_id=request_id,
        reviewer=reviewer,
        state=TaskState.LEASED,
        leased_at=time.time(),
        body=task.SerializeToString(),
    )


def release(scope: Scope, row: Row[Any]) -> None:
    if row.state != TaskState.LEASED:
        return
    task = Task.FromString(row.body)
    scope.update(tasks, tasks.c.id == task.id, state=TaskState.RELEASED)
    if task.HasField("drawing"):
        drawings.give_back(scope, task.drawing)
        return
    ids = [candidate.id for candidate in candidates_of(task)]
    still_its = (candidates.c.id.in_(ids), candidates.c.task_id == task.id)
    still_out = candidates.c.state == queue.State.LEASED
    if task.HasField("correction"):
        scope.update(candidates, *still_its, still_out, state=queue.State.LOOSE)
    else:
        unvoted = queue.matching(scope, *still_its, still_out, candidates.c.votes == 0)
        queue.dissolve_tiles(scope, {each.tile for each in unvoted if each.shown})
        scope.update(candidates, *still_its, still_out, state=queue.ASKABLE)
        audits.return_to_band(scope)
    queue.drop_settled(scope, task.image_sizes)


def _own_task(scope: Scope, request: LeaseTaskRequest, out: list[Row[Any]]) -> Row[Any] | None:
    """The answer to a repeated request, or a task that the reviewer lost sight of."""
    if request.request_id:
        for row in scope.rows(_FOR_REQUEST, request_id=request.request_id):
            return row
    lost = (r for r in out if r.reviewer == request.reviewer and r.id not in request.held_task_ids)
    return next((r for r in lost if Task.FromString(r.body).drawing.sweep == request.sweep), None)


def _choose(scope: Scope, current: Plan, request: LeaseTaskRequest) -> Task | None:
    state = scope.state
    if request.sweep:
        drawing = drawings.for_sweep(scope)
        return Task(drawing=drawing) if drawing else None
    if current.has_loose:
        loose = queue.matching(scope, candidates.c.state == queue.State.LOOSE)
        first = min(loose, key=lambda row: row.judged_at)
        return Task(correction=Correction(candidate=queue.as_message(first)))
    if current.step in (Step.EXAMPLES, Step.BLIND_SPOTS):
        return Task(drawing=drawings.for_learning(scope, current.step))
    learning = current.mining or state.training_ticket or state.ranking_ticket
    if request.wait_for_learning and (learning or current.step == Step.IMAGES):
        return None
    page = _choose_page(scope, current, request)
    return Task(page=page) if page else None


def _choose_page(scope: Scope, current: Plan, request: LeaseTaskRequest) -> Page | None:
    max_crops = request.max_crops or policy.PAGE_CROPS
    invited = policy.corrections_invited(current.counts)
    if current.has_voting and (rows := voting.awaiting(scope, request.reviewer, max_crops)):
        if scope.state.auditing and rows[0].audit == scope.state.audits_begun:
            return pages.page_of(sorted(rows, key=lambda row: row.draw), audit=True)
        in_tiles = sorted(rows, key=lambda row: (row.tile, row.frame) if row.shown else ("", 0))
        return pages.page_of(in_tiles, invited=invited)
    if scope.state.auditing and (rows := audits.sample_to_show(scope, max_crops)):
        return pages.page_of(rows, audit=True)
    if current.step == Step.PREPARING_AUDIT:
        return None

    likely, bar = queue.likely_by_class(scope, current.bar, QUEUE_COUNT_LIMIT), current.bar
    if not likely and request.include_unlikely and current.step != Step.MINING:
        likely, bar = {row.class_id: 1 for row in queue.best_open(scope, 1)}, 0
    if current.mining and bar:
        # While more are being mined, a very short page is not worth turning to.
        likely = {id_: count for id_, count in likely.items() if count >= policy.MIN_PAGE_CROPS}
    if not likely:
        return None
    class_id = pages.next_class(likely, current.counts.boxes_by_class)
    return pages.page_of(pages.best_rows(scope, class_id, bar, max_crops), invited=invited)
