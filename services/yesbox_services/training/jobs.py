"""The queue of training jobs. A worker leases one, and another takes over if it dies."""

import json
import time
import uuid
from collections.abc import Mapping
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from yesbox.errors import NotFound
from yesbox.v1 import training_pb2 as pb
from yesbox.v1.events_pb2 import TrainingEnded, WorkFailed
from yesbox_services.runtime.database import Database, insert_or_ignore
from yesbox_services.runtime.outbox import emit
from yesbox_services.runtime.service import Gauge
from yesbox_services.training import registry
from yesbox_services.training.tables import jobs

LEASE_SECONDS = 10
UNFINISHED = (pb.JOB_STATE_QUEUED, pb.JOB_STATE_RUNNING)


def submit(
    connection: Connection,
    project_id: str,
    request_id: str,
    detector: str,
    *,
    ticket: int = 0,
    thorough: bool = True,
    from_source: bool = False,
    options: Mapping[str, str] | None = None,
) -> Row[Any]:
    request = {"project_id": project_id, "request_id": request_id or uuid.uuid4().hex}
    job = {"id": uuid.uuid4().hex, "state": pb.JOB_STATE_QUEUED, "create_time": time.time()}
    work = {"detector": detector, "ticket": ticket, "thorough": thorough}
    work |= {"from_source": from_source, "options": json.dumps(dict(options or {}))}
    insert_or_ignore(connection, jobs, request | job | work)
    return connection.execute(jobs.select().filter_by(**request)).one()


def get(connection: Connection, project_id: str, job_id: str) -> Row[Any]:
    if row := connection.execute(jobs.select().filter_by(project_id=project_id, id=job_id)).first():
        return row
    raise NotFound(f"There is no training job {job_id!r}.")


def latest(connection: Connection, project_id: str, limit: int) -> list[Row[Any]]:
    query = jobs.select().filter_by(project_id=project_id).order_by(jobs.c.create_time.desc())
    return list(connection.execute(query.limit(limit)))


def next_due(connection: Connection) -> Row[Any] | None:
    """The oldest job that nobody holds. A project's jobs run in order, each from the last model."""
    waiting = jobs.select().where(jobs.c.state.in_(UNFINISHED)).order_by(jobs.c.create_time)
    first_of_project: dict[str, Row[Any]] = {}
    for row in connection.execute(waiting):
        first_of_project.setdefault(row.project_id, row)
    return next((row for row in first_of_project.values() if row.leased_until < time.time()), None)


def claim(connection: Connection, job: Row[Any]) -> Row[Any] | None:
    """None if another worker was quicker."""
    taken = {"state": pb.JOB_STATE_RUNNING, "attempt": job.attempt + 1}
    if change(connection, job, leased_until=time.time() + LEASE_SECONDS, **taken):
        return get(connection, job.project_id, job.id)
    return None


def change(connection: Connection, job: Row[Any], **values: Any) -> bool:
    """False if the job has ended or been claimed again since `job` was read."""
    unchanged = (jobs.c.id == job.id, jobs.c.attempt == job.attempt, jobs.c.state.in_(UNFINISHED))
    return bool(connection.execute(jobs.update().where(*unchanged).values(values)).rowcount)


def end(
    connection: Connection, job: Row[Any], state: int, *, error: str = "", **values: Any
) -> None:
    """Tells the oracle, if it is waiting for this job."""
    if not change(connection, job, state=state, error=error, stage="", **values) or not job.ticket:
        return
    if error:
        emit(connection, WorkFailed(project_id=job.project_id, problem=error))
        return
    model = registry.in_use(connection, job.project_id)
    version = model.version if model else 0
    emit(
        connection,
        TrainingEnded(project_id=job.project_id, ticket=job.ticket, model_version=version),
    )


def gauges(database: Database) -> list[Gauge]:
    def by_state(total: ColumnElement[Any]) -> dict[str, float]:
        with database.read() as connection:
            totals = dict(connection.execute(select(jobs.c.state, total).group_by("state")).all())
        return {
            name.removeprefix("JOB_STATE_").lower(): totals.get(state, 0)
            for name, state in pb.JobState.items()
            if state
        }

    count, seconds = partial(by_state, func.count()), partial(by_state, func.sum(jobs.c.seconds))
    return [
        Gauge("yesbox_training_jobs", "Training jobs.", "state", count),
        Gauge("yesbox_training_seconds", "Time spent on those jobs.", "state", seconds),
    ]


def as_message(row: Row[Any]) -> pb.Job:
    shared = (
        "id",
        "state",
        "detector",
        "stage",
        "fraction_done",
        "error",
        "model_version",
        "seconds",
    )
    job = pb.Job(**{name: getattr(row, name) for name in shared})
    job.create_time.FromMilliseconds(int(row.create_time * 1000))
    return job
