"""Turns the answer to a task into entries of the log, and takes it back on request."""

import math
from typing import Any

from sqlalchemy import Row

from yesbox.errors import InvalidInput, NotReady
from yesbox.types import Box
from yesbox.v1 import resources_pb2 as resources
from yesbox.v1.oracle_pb2 import AnswerTaskRequest, CorrectionAnswer, PageAnswer, Task
from yesbox.v1.resources_pb2 import (
    VERDICT_LOOSE,
    VERDICT_NO,
    VERDICT_RELABEL,
    VERDICT_SKIP,
    VERDICT_YES,
)
from yesbox_services.oracle import (
    checks,
    images,
    leases,
    queue,
    retractions,
    tiles,
    verdicts,
    voting,
)
from yesbox_services.oracle.edits import apply_edit, holds_box
from yesbox_services.oracle.geometry import box_of, checked_box
from yesbox_services.oracle.scope import Scope, prepared
from yesbox_services.oracle.tables import TaskState, candidates, log, tasks
from yesbox_services.oracle.verdict_log import Kind, Writer, recording, standing_facts
from yesbox_services.oracle.verdicts import Said

SAME_OBJECT_IOU = 0.65
_PAGE_VERDICTS = (VERDICT_YES, VERDICT_NO, VERDICT_RELABEL, VERDICT_LOOSE, VERDICT_SKIP)


def answer(scope: Scope, request: AnswerTaskRequest) -> None:
    """An answer that comes after its lease has ended still counts, unless another came first."""
    row = leases.get(scope, request.task_id)
    if row.state in (TaskState.ANSWERED, TaskState.UNDONE):
        return
    task = Task.FromString(row.body)
    if request.WhichOneof("answer") != (kind := task.WhichOneof("kind")):
        raise InvalidInput(f"Task {task.id} is a {kind}, and needs that kind of answer.")
    still_held = images.held(scope, task.image_sizes)
    given: list[Said] = []
    with recording(scope, task.id, row.reviewer) as writer:
        if kind == "page":
            given = _verdicts_given(scope, task, request.page, row.reviewer)
            _answer_page(
                scope, writer, task, [s for s in given if s.candidate.image_id in still_held]
            )
        elif still_held and kind == "correction":
            _answer_correction(scope, writer, task, request.correction)
        elif still_held:
            asked = [id_ for id_ in task.drawing.class_ids if id_ in scope.class_ids]
            apply_edit(scope, writer, task.drawing.image_id, request.drawing, asked)
    queue.drop_settled_by(scope, writer)
    # These wait again with no entry of their own, and were passed over while they were out.
    returned = {said.candidate.image_id for said in given if said.verdict == VERDICT_SKIP}
    if any(said.candidate.track for said in given):
        returned |= writer.image_ids
    if returned:
        queue.drop_settled(scope, returned)
    seconds = request.seconds_spent if math.isfinite(request.seconds_spent) else 0
    answered = {"state": TaskState.ANSWERED, "seconds_spent": max(seconds, 0)}
    scope.update_each(tasks, "id", [{"key": task.id} | answered])


def undo(scope: Scope, task_id: str) -> Task:
    """Returns the same question under a new id."""
    row = leases.get(scope, task_id)
    if row.state == TaskState.UNDONE:
        return Task.FromString(leases.get(scope, row.successor_id).body)
    if row.state != TaskState.ANSWERED:
        raise NotReady(f"Task {task_id} has no answer to take back.")
    task = Task.FromString(row.body)
    if len(images.held(scope, task.image_sizes)) < len(task.image_sizes):
        raise NotReady("An image of that task has been deleted, so it cannot be asked again.")
    entries = scope.rows(prepared(log).where(log.c.task_id == task_id))
    # A verdict that came second did not decide its crop.
    positions = {entry.position for entry in entries}
    own = [
        crop
        for crop in queue.with_ids(scope, [candidate.id for candidate in task.page.candidates])
        if crop.votes or crop.task_id == task_id or crop.judged_at in positions
    ]
    entries += _take_back_corrections(scope, task_id, own)
    with recording(scope, f"undo of {task_id}", row.reviewer) as writer:
        retractions.take_back(scope, writer, entries)
        retractions.reopen(scope, writer, [crop.id for crop in own])
    leases.hand_out(scope, leases.with_current_boxes(scope, task), row.reviewer)
    scope.update(tasks, tasks.c.id == task_id, state=TaskState.UNDONE, successor_id=task.id)
    return task


def _take_back_corrections(scope: Scope, page_id: str, crops: list[Row[Any]]) -> list[Row[Any]]:
    """Ends the tasks that followed from a page's loose boxes, and returns their entries."""
    followers = {crop.task_id for crop in crops if crop.verdict == VERDICT_LOOSE} - {page_id}
    bodies = scope.rows(prepared(tasks).where(tasks.c.id.in_(followers)))
    # With votes, a crop's last task may be another reviewer's page.
    followers = {row.id for row in bodies if Task.FromString(row.body).HasField("correction")}
    scope.update(tasks, tasks.c.id.in_(followers), state=TaskState.UNDONE, successor_id=page_id)
    return scope.rows(prepared(log).where(log.c.task_id.in_(followers)))


def _verdicts_given(scope: Scope, task: Task, page: PageAnswer, reviewer: str) -> list[Said]:
    given = {crop.candidate_id: crop for crop in page.answers}
    if strangers := given.keys() - {candidate.id for candidate in task.page.candidates}:
        raise InvalidInput(f"Crop {min(strangers)!r} is not on this page.")
    said = []
    for candidate in task.page.candidates:
        crop = given.get(candidate.id)
        verdict = crop.verdict if crop else VERDICT_SKIP
        if verdict not in _PAGE_VERDICTS:
            raise InvalidInput(f"Crop {candidate.id!r} has no valid verdict.")
        class_id = scope.class_now(candidate.class_id)
        if verdict == VERDICT_NO and class_id != candidate.class_id:
            verdict = VERDICT_SKIP  # It may be of the class that this one has joined since.
        if crop and verdict == VERDICT_RELABEL:
            class_id = scope.check_class(crop.class_id)
        said.append(Said(candidate, verdict, class_id, reviewer))
    return said


def _answer_page(scope: Scope, writer: Writer, task: Task, given: list[Said]) -> None:
    given = checks.score(scope, given)
    if task.page.corrections_invited:
        scope.state.crops_invited += len(given)
        scope.state.crops_loose += sum(said.verdict == VERDICT_LOOSE for said in given)
    rows = queue.for_verdicts(scope, [said.candidate.id for said in given])
    final = voting.cast(scope, writer, given, rows, audit=task.page.audit)
    verdicts.settle(scope, writer, final, rows)
    if on_tracks := [said.candidate.id for said in given if said.candidate.track]:
        tiles.spread(scope, writer, tiles.of(scope, on_tracks))


def _answer_correction(scope: Scope, writer: Writer, task: Task, given: CorrectionAnswer) -> None:
    candidate, state = task.correction.candidate, queue.State.JUDGED
    this_one = candidates.c.id == candidate.id
    late = scope.exists(candidates, this_one, candidates.c.state == queue.State.JUDGED)
    if given.verdict == VERDICT_YES:
        class_id = scope.check_class(given.class_id or candidate.class_id)
        box = checked_box(given.box, task.image_sizes[candidate.image_id])
        known = standing_facts(scope, [candidate.image_id])[candidate.image_id]
        if not late and (rougher := _verified_box_on_same_object(known, box, class_id)):
            writer.withdraw(rougher)
            known.remove(rougher)
        kind = Kind.NOTED if late or holds_box(known, box, class_id) else Kind.ACCEPTED
        said = Said(candidate, VERDICT_YES, class_id, writer.reviewer)
        verdicts.record(writer, kind, said, box, resources.ORIGIN_CORRECTED)
    elif given.verdict == VERDICT_NO:
        kind = Kind.NOTED if late else Kind.REJECTED
        verdicts.record(
            writer, kind, Said(candidate, VERDICT_NO, candidate.class_id, writer.reviewer)
        )
    elif given.verdict == VERDICT_SKIP:
        state = state if late else queue.State.SKIPPED
    else:
        raise InvalidInput("A correction is answered with a box, a no or a skip.")
    # A box that nobody wants to correct is not put on a page again either.
    scope.update(candidates, this_one, state=state, skips=queue.MAX_SKIPS)


def _verified_box_on_same_object(facts: list[Row[Any]], box: Box, class_id: int) -> Row[Any] | None:
    """A loose box may turn out, once corrected, to be on an object that has a box already."""
    verified = (
        f for f in facts if f.origin == resources.ORIGIN_VERIFIED and f.class_id == class_id
    )
    closest = max(verified, key=lambda fact: box.iou(box_of(fact)), default=None)
    return closest if closest and box.iou(box_of(closest)) >= SAME_OBJECT_IOU else None
