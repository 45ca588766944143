"""Chooses the next task and lends it to one reviewer."""

import time
import uuid
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Row

from yesbox.errors import InvalidInput, NotFound
from yesbox.v1.oracle_pb2 import Correction, Drawing, LeaseTaskRequest, Page, Task
from yesbox.v1.resources_pb2 import Candidate
from yesbox_services.oracle import images, policy, queue, tables
from yesbox_services.oracle.geometry import box_of
from yesbox_services.oracle.planner import Plan, plan
from yesbox_services.oracle.scope import Scope
from yesbox_services.oracle.standing import Step, image_to_draw_on
from yesbox_services.oracle.tables import candidates, tasks
from yesbox_services.runtime.access import current_caller

LEASE_SECONDS = 600
# The loop goes on preparing tasks for this long after the last request for one.
WANTED_SECONDS = 600
MAX_PAGE_CROPS = 500


class TaskState(StrEnum):
    LEASED = "leased"
    RELEASED = "released"
    ANSWERED = "answered"
    UNDONE = "undone"


def get(scope: Scope, task_id: str) -> Row[Any]:
    if rows := scope.rows(scope.select(tasks).where(tasks.c.id == task_id)):
        current_caller.get().require_reviewer(rows[0].reviewer)
        return rows[0]
    raise NotFound(f"Project {scope.project.name!r} has no task {task_id!r}.")


def candidates_of(task: Task) -> Sequence[Candidate]:
    return [task.correction.candidate] if task.HasField("correction") else task.page.candidates


def lease(scope: Scope, request: LeaseTaskRequest) -> Task | None:
    if not 0 <= request.max_crops <= MAX_PAGE_CROPS:
        raise InvalidInput(f"A page has 1 to {MAX_PAGE_CROPS} crops, not {request.max_crops}.")
    state, now = scope.state, time.time()
    state.reviewer_waits = request.wait_for_learning
    # Not on every request: an unchanged state needs no write to disk.
    if state.wanted_until < now + WANTED_SECONDS / 2:
        state.wanted_until = now + WANTED_SECONDS

    if own := _own_task(scope, request):
        return own
    scope.update(tasks, tasks.c.id.in_(request.held_task_ids), leased_at=now)
    expired = (tasks.c.state == TaskState.LEASED, tasks.c.leased_at < now - LEASE_SECONDS)
    for row in scope.rows(scope.select(tasks).where(*expired)):
        release(scope, row)
    task = _choose(scope, plan(scope, act=True), request)
    if task is not None:
        hand_out(scope, task, request.reviewer, request.request_id)
        if not request.wait_for_learning:
            plan(scope, act=True)  # While a person looks at this task, the next is prepared.
    return task


def hand_out(scope: Scope, task: Task, reviewer: str, request_id: str = "") -> None:
    task.id = uuid.uuid4().hex
    asked = candidates_of(task)
    image_ids = {candidate.image_id for candidate in asked} or {task.drawing.image_id}
    for image_id, row in images.get_many(scope, image_ids).items():
        task.image_sizes[image_id].width, task.image_sizes[image_id].height = row.width, row.height
    these = candidates.c.id.in_([candidate.id for candidate in asked])
    scope.update(candidates, these, state=queue.State.LEASED, task_id=task.id)
    scope.connection.execute(
        tasks.insert().values(
            project_id=scope.project.id,
            id=task.id,
            request_id=request_id,
            reviewer=reviewer,
            state=TaskState.LEASED,
            leased_at=time.time(),
            body=task.SerializeToString(),
        )
    )


def release(scope: Scope, row: Row[Any]) -> None:
    if row.state != TaskState.LEASED:
        return
    task = Task.FromString(row.body)
    scope.update(tasks, tasks.c.id == task.id, state=TaskState.RELEASED)
    if task.HasField("drawing"):
        this_image = tables.images.c.id == task.drawing.image_id
        scope.update(tables.images, this_image, offered_for_drawing=False)
        scope.state.drawings_offered -= 1
        return
    asked = candidates_of(task)
    scope.update(
        candidates,
        candidates.c.id.in_([candidate.id for candidate in asked]),
        candidates.c.task_id == task.id,
        state=queue.State.OPEN if task.HasField("page") else queue.State.LOOSE,
    )
    queue.drop_settled(scope, {candidate.image_id for candidate in asked})


def _own_task(scope: Scope, request: LeaseTaskRequest) -> Task | None:
    """The answer to a repeated request, or a task that the reviewer lost sight of."""
    searches: list[tuple[ColumnElement[bool], ...]] = [
        (
            tasks.c.state == TaskState.LEASED,
            tasks.c.reviewer == request.reviewer,
            tasks.c.id.not_in(request.held_task_ids),
        )
    ]
    if request.request_id:
        searches.insert(0, (tasks.c.request_id == request.request_id,))
    for where in searches:
        for row in scope.rows(scope.select(tasks).where(*where).order_by(tasks.c.leased_at)):
            scope.update(tasks, tasks.c.id == row.id, leased_at=time.time())
            return Task.FromString(row.body)
    return None


def _choose(scope: Scope, current: Plan, request: LeaseTaskRequest) -> Task | None:
    state = scope.state
    loose = scope.select(candidates).where(candidates.c.state == queue.State.LOOSE)
    for row in scope.rows(loose.order_by(candidates.c.judged_at).limit(1)):
        return Task(correction=Correction(candidate=queue.as_message(row)))
    if current.step in (Step.EXAMPLES, Step.BLIND_SPOTS):
        return _drawing(scope, current.step)
    learning = current.mining or state.training_ticket or state.ranking_ticket
    if request.wait_for_learning and (learning or current.step == Step.IMAGES):
        return None

    likely, bar = current.likely, current.bar
    if not likely and request.include_unlikely and current.step != Step.MINING:
        likely, bar = {row.class_id: 1 for row in queue.best_open(scope, 1)}, 0
    # While more are being mined, a very short page is not worth turning to.
    if not likely or (current.mining and bar and max(likely.values()) < policy.MIN_PAGE_CROPS):
        return None
    class_id = max(sorted(likely), key=likely.__getitem__)
    rows = queue.best_open(
        scope,
        request.max_crops or policy.PAGE_CROPS,
        candidates.c.class_id == class_id,
        candidates.c.priority >= bar,
    )
    rows = _one_to_an_object(rows)
    if bar:
        rows = rows[: policy.page_length([row.priority for row in rows])]
    page = Page(
        class_id=class_id,
        candidates=[queue.as_message(row) for row in rows],
        corrections_invited=policy.corrections_invited(current.counts),
    )
    return Task(page=page)


def _drawing(scope: Scope, step: Step) -> Task:
    image = image_to_draw_on(scope, step)
    assert image is not None  # The plan has just seen one.
    scope.update(tables.images, tables.images.c.id == image.id, offered_for_drawing=True)
    scope.state.drawings_offered += 1
    scope.state.blind_spots_offered += step == Step.BLIND_SPOTS
    class_ids = scope.new_class_ids if step == Step.EXAMPLES else scope.example_class_ids
    held = images.describe(scope, [image.id])[0].labels
    return Task(drawing=Drawing(image_id=image.id, class_ids=class_ids, labels=held))


def _one_to_an_object(rows: list[Row[Any]]) -> list[Row[Any]]:
    """Of two boxes on one object the second waits, and a yes to the first then settles it."""
    kept: list[Row[Any]] = []
    for row in rows:
        rivals = (box_of(other) for other in kept if other.image_id == row.image_id)
        if all(box_of(row).iou(rival) <= queue.REPEATS_ACCEPTED_IOU for rival in rivals):
            kept.append(row)
    return kept
