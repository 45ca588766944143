"""Who has reviewed, for how long and how well, and taking back all that one of them said."""

from collections import defaultdict

from sqlalchemy import func

from yesbox.errors import NotFound
from yesbox.v1.oracle_pb2 import Reviewer
from yesbox_services.oracle import audits, leases, queue, retractions, tables
from yesbox_services.oracle.scope import Scope, in_batches, prepared
from yesbox_services.oracle.tables import TaskState, candidates, checks, log, tasks
from yesbox_services.oracle.verdict_log import FACTS, Kind, person_of, recording, said_by

_RETRACTING = ("undo of ", "withdrawal of ")


def list_all(scope: Scope) -> list[Reviewer]:
    work = (func.count().label("tasks"), func.sum(tasks.c.seconds_spent).label("seconds"))
    answered = prepared(tasks, tasks.c.reviewer.label("name"), *work)
    answered = answered.where(tasks.c.state == TaskState.ANSWERED).group_by(tasks.c.reviewer)
    found = {row.name: Reviewer(**row._asdict()) for row in scope.rows(answered)}
    mark = checks.c.answered_rightly
    marks = (func.count(mark).label("checks"), func.count().filter(mark).label("right"))
    checked = prepared(checks, checks.c.reviewer, *marks).group_by(checks.c.reviewer)
    for row in scope.rows(checked):
        if reviewer := found.get(row.reviewer):
            reviewer.checks, reviewer.checks_right = row.checks, row.right
    return [found[name] for name in sorted(found)]


def withdraw(scope: Scope, name: str) -> int:
    """Returns how many boxes, noes, votes and tags were taken back."""
    own = said_by(name)
    if not name or name == audits.REVIEWER or not scope.exists(log, own):
        raise NotFound(f"Nobody called {name!r} has said anything in this project.")
    for row in leases.outstanding(scope):
        if name in (row.reviewer, person_of(row.reviewer)):
            leases.release(scope, row)
    withdrawn = 0
    image_ids = scope.column(prepared(log, log.c.image_id).where(own).distinct())
    for batch in in_batches(image_ids, 100):
        withdrawn += _withdraw_on(scope, name, batch)
    # What is left of the log may be far less than the model has learnt from.
    scope.state.trained_thoroughly = scope.state.trained_thoroughly and not withdrawn
    return withdrawn


def _withdraw_on(scope: Scope, name: str, image_ids: list[str]) -> int:
    by_task = defaultdict(list)
    for entry in scope.rows(prepared(log).where(log.c.image_id.in_(image_ids))):
        by_task[entry.task_id].append(entry)
    task_id = f"withdrawal of {name}"
    done_until = max((entry.position for entry in by_task[task_id]), default=0)
    entries = [
        entry
        for id_, of_task in by_task.items()
        # An answer that was undone has been taken back already, and so has the undo's work.
        if not id_.startswith(_RETRACTING) and f"undo of {id_}" not in by_task
        for entry in of_task
        if name in (entry.reviewer, person_of(entry.reviewer)) and entry.position > done_until
    ]
    standing = [e for e in entries if e.withdrawn_at is None and e.kind != Kind.WITHDRAWAL]
    # A verdict that came second did not decide its crop.
    judged_at = {entry.position for entry in standing}
    voted_on = {entry.candidate_id for entry in standing if entry.kind == Kind.VOTE}
    rows = queue.with_ids(scope, {entry.candidate_id for entry in standing if entry.verdict})
    crop_ids = [row.id for row in rows if row.id in voted_on or row.judged_at in judged_at]
    with recording(scope, task_id, "") as writer:
        retractions.take_back(scope, writer, entries)
        retractions.reopen(scope, writer, crop_ids)
        writer.withdraw_completeness()
    unvoted = queue.matching(scope, candidates.c.id.in_(crop_ids), queue.IS_OPEN)
    queue.dissolve_tiles(scope, {row.tile for row in unvoted if row.shown})
    audits.return_to_band(scope)
    queue.drop_settled(scope, writer.image_ids)
    # A drawing of theirs had ended the search of an image.
    these = tables.images.c.id.in_(writer.image_ids)
    scope.update(tables.images, these, offered_for_sweep=False, offered_for_drawing=False)
    return sum(entry.kind in (*FACTS, Kind.VOTE) for entry in standing)
