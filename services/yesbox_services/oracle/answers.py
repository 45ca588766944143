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
    Candidate,
)
from yesbox_services.oracle import images, leases, queue
from yesbox_services.oracle.edits import apply_edit, holds_box
from yesbox_services.oracle.geometry import box_of, checked_box
from yesbox_services.oracle.leases import TaskState
from yesbox_services.oracle.scope import Scope
from yesbox_services.oracle.tables import candidates, log, tasks
from yesbox_services.oracle.verdict_log import Kind, Writer, recording, standing_facts

SAME_OBJECT_IOU = 0.65
# A page fetched ahead may show an object that has got its box since.
REPEATS_IOU = 0.6
_STATE_AFTER = {VERDICT_LOOSE: queue.State.LOOSE, VERDICT_SKIP: queue.State.SKIPPED}
_PAGE_VERDICTS = (VERDICT_YES, VERDICT_NO, VERDICT_RELABEL, VERDICT_LOOSE, VERDICT_SKIP)


def answer(scope: Scope, request: AnswerTaskRequest) -> None:
    """An answer that comes after its lease has ended still counts, unless another came first."""
    row = leases.get(scope, request.task_id)
    if row.state in (TaskState.ANSWERED, TaskState.UNDONE):
        return
    task = Task.FromString(row.body)
    if request.WhichOneof("answer") != (kind := task.WhichOneof("kind")):
        raise InvalidInput(f"Task {task.id} is a {kind}, and needs that kind of answer.")
    with recording(scope, task.id, row.reviewer) as writer:
        if kind == "page":
            _answer_page(scope, writer, task, request.page)
        elif kind == "correction":
            _answer_correction(scope, writer, task, request.correction)
        else:
            apply_edit(
                scope, writer, task.drawing.image_id, request.drawing, task.drawing.class_ids
            )
    queue.drop_settled(scope, writer.image_ids)
    seconds = request.seconds_spent if math.isfinite(request.seconds_spent) else 0
    scope.update(
        tasks, tasks.c.id == task.id, state=TaskState.ANSWERED, seconds_spent=max(seconds, 0)
    )


def undo(scope: Scope, task_id: str) -> Task:
    """Returns the same question under a new id."""
    row = leases.get(scope, task_id)
    if row.state == TaskState.UNDONE:
        return Task.FromString(leases.get(scope, row.successor_id).body)
    if row.state != TaskState.ANSWERED:
        raise NotReady(f"Task {task_id} has no answer to take back.")
    task = Task.FromString(row.body)
    asked = [candidate.id for candidate in leases.candidates_of(task)]
    entries = scope.rows(scope.select(log).where(log.c.task_id == task_id))
    if task.HasField("page"):
        entries += _take_back_corrections(scope, task)
        reopened = {"verdict": 0, "accepted_class_id": 0, "judged_at": None}
        judged = (candidates.c.id.in_(asked), candidates.c.judged_at.is_not(None))
        scope.state.crops_judged -= scope.update(candidates, *judged, **reopened)

    with recording(scope, f"undo of {task_id}", row.reviewer) as writer:
        for entry in entries:
            if entry.kind == Kind.WITHDRAWAL:
                (earlier,) = scope.rows(scope.select(log).where(log.c.position == entry.withdraws))
                if earlier not in entries:
                    writer.restore(earlier)
            elif entry.withdrawn_at is None:
                writer.withdraw(entry)
    if task.HasField("drawing"):
        del task.drawing.labels[:]
        task.drawing.labels.extend(images.describe(scope, [task.drawing.image_id])[0].labels)
    leases.hand_out(scope, task, row.reviewer)
    scope.update(tasks, tasks.c.id == task_id, state=TaskState.UNDONE, successor_id=task.id)
    return task


def _take_back_corrections(scope: Scope, page: Task) -> list[Row[Any]]:
    """Ends the tasks that followed from a page's loose boxes, and returns their entries."""
    these = candidates.c.id.in_([candidate.id for candidate in page.page.candidates])
    rows = scope.rows(
        scope.select(candidates, candidates.c.task_id, candidates.c.verdict).where(these)
    )
    followers = {row.task_id for row in rows if row.verdict == VERDICT_LOOSE} - {page.id}
    scope.update(tasks, tasks.c.id.in_(followers), state=TaskState.UNDONE, successor_id=page.id)
    return scope.rows(scope.select(log).where(log.c.task_id.in_(followers)))


def _answer_page(scope: Scope, writer: Writer, task: Task, page: PageAnswer) -> None:
    asked = {candidate.id: candidate for candidate in task.page.candidates}
    given = {crop.candidate_id: crop for crop in page.answers}
    if strangers := given.keys() - asked.keys():
        raise InvalidInput(f"Crop {min(strangers)!r} is not on this page.")
    facts = standing_facts(scope, {candidate.image_id for candidate in asked.values()})
    query = scope.select(candidates, *queue.WITHOUT_EVIDENCE).where(candidates.c.id.in_(asked))
    rows = {row.id: row for row in scope.rows(query)}
    changes = []
    for candidate in asked.values():
        crop, row = given.get(candidate.id), rows.get(candidate.id)
        verdict = crop.verdict if crop else VERDICT_SKIP
        if verdict not in _PAGE_VERDICTS:
            raise InvalidInput(f"Crop {candidate.id!r} has no valid verdict.")
        class_id = candidate.class_id
        if crop and verdict == VERDICT_RELABEL:
            class_id = scope.check_class(crop.class_id)
        late = row is not None and row.judged_at is not None
        accepted = verdict in (VERDICT_YES, VERDICT_RELABEL)
        position = None
        if verdict != VERDICT_SKIP:
            box, known = box_of(candidate.box), facts[candidate.image_id]
            adds_nothing = late or verdict == VERDICT_LOOSE
            if adds_nothing or (accepted and holds_box(known, box, class_id, REPEATS_IOU)):
                kind = Kind.NOTED
            else:
                kind = Kind.ACCEPTED if accepted else Kind.REJECTED
            position = _record(writer, kind, candidate, verdict, class_id, box)
        if row is not None and not late and (position or row.task_id == task.id):
            scope.state.crops_judged += position is not None
            changes.append(
                {
                    "candidate_id": candidate.id,
                    "state": _STATE_AFTER.get(verdict, queue.State.JUDGED),
                    "task_id": task.id,
                    "skips": row.skips + (verdict == VERDICT_SKIP),
                    "verdict": verdict,
                    "accepted_class_id": class_id if accepted else 0,
                    "judged_at": position,
                }
            )
    queue.update_each(scope, changes)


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
        _record(writer, kind, candidate, VERDICT_YES, class_id, box, resources.ORIGIN_CORRECTED)
    elif given.verdict == VERDICT_NO:
        kind = Kind.NOTED if late else Kind.REJECTED
        _record(writer, kind, candidate, VERDICT_NO, candidate.class_id, box_of(candidate.box))
    elif given.verdict == VERDICT_SKIP:
        state = state if late else queue.State.SKIPPED
    else:
        raise InvalidInput("A correction is answered with a box, a no or a skip.")
    # A box that nobody wants to correct is not put on a page again either.
    scope.update(candidates, this_one, state=state, skips=images.MAX_SKIPS)


def _verified_box_on_same_object(facts: list[Row[Any]], box: Box, class_id: int) -> Row[Any] | None:
    """A loose box may turn out, once corrected, to be on an object that has a box already."""
    verified = (
        f for f in facts if f.origin == resources.ORIGIN_VERIFIED and f.class_id == class_id
    )
    closest = max(verified, key=lambda fact: box.iou(box_of(fact)), default=None)
    return closest if closest and box.iou(box_of(closest)) >= SAME_OBJECT_IOU else None


def _record(
    writer: Writer,
    kind: Kind,
    candidate: Candidate,
    verdict: int,
    class_id: int,
    box: Box,
    origin: int = resources.ORIGIN_VERIFIED,
) -> int:
    return writer.add(
        kind,
        candidate.image_id,
        class_id=class_id,
        verdict=verdict,
        origin=origin if kind == Kind.ACCEPTED else 0,
        source=candidate.source,
        model_version=candidate.model_version,
        candidate_id=candidate.id,
        **box._asdict(),
    )
