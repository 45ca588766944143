"""Takes jobs from the queue and runs them, one at a time."""

import logging
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row

from yesbox.errors import NotFound, Unavailable, YesboxError
from yesbox.v1 import training_pb2 as pb
from yesbox_services.learning.failures import needing_models, one_line, sweep_if_deleted
from yesbox_services.runtime.service import Context
from yesbox_services.training import jobs, registry
from yesbox_services.training.checkpoints import checkpoint_key

if TYPE_CHECKING:
    from yesbox_services.training.trainer import Trained

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.5
HEARTBEAT_SECONDS = 0.5
# A job that has outlived this many workers is probably what kills them.
MAX_ATTEMPTS = 10
ATTEMPTS_AFTER_A_DELETION = 3


class _Interrupted(Exception):
    """The job was cancelled or taken over, or this process is stopping."""


class Worker:
    def __init__(self, context: Context) -> None:
        self._context = context
        # Set when a job is submitted here. Those submitted elsewhere are found by polling.
        self.woken = threading.Event()

    def __call__(self, stopping: threading.Event) -> None:
        database = self._context.database
        while not stopping.is_set():
            self.woken.clear()
            with database.read() as connection:
                due = jobs.next_due(connection)
            if due is None:
                self.woken.wait(POLL_SECONDS)
                continue
            with database.write() as connection:
                job = jobs.claim(connection, due)
            if job:
                _Attempt(self._context, job, stopping).run()
                sweep_if_deleted(self._context, job.project_id)


class _Attempt:
    def __init__(self, context: Context, job: Row[Any], stopping: threading.Event) -> None:
        self._context, self._job, self._stopping = context, job, stopping
        self._progress: dict[str, Any] = {"stage": "Starting", "fraction_done": 0}
        self._started = time.monotonic()
        self._over = threading.Event()

    def run(self) -> None:
        logger.info("job %s begins, attempt %d", self._job.id, self._job.attempt)
        heartbeat = threading.Thread(target=self._keep_lease, name="heartbeat", daemon=True)
        heartbeat.start()
        try:
            self._publish(self._train())
        except (_Interrupted, Unavailable):
            self._over.set()
            heartbeat.join()
            self._hand_back()
        except Exception as error:
            if isinstance(error, NotFound) and self._job.attempt < ATTEMPTS_AFTER_A_DELETION:
                return  # An image was deleted under it. It begins again when its lease ends.
            if not isinstance(error, YesboxError):
                logger.exception("job %s failed", self._job.id)
            with self._context.database.write() as connection:
                jobs.end(
                    connection, self._job, pb.JOB_STATE_FAILED, error=one_line(error, "Training")
                )
        finally:
            self._over.set()
            self._drop_checkpoint_if_ended()

    def _train(self) -> "Trained":
        if self._job.attempt > MAX_ATTEMPTS:
            raise YesboxError("Training keeps being killed. The machine may be short of memory.")
        # Here, so that a process with no job never pays for torch.
        from yesbox_services.training.trainer import run_job

        with needing_models():
            return run_job(self._context, self._job, self._report)

    def _report(self, stage: str, fraction_done: float) -> None:
        if self._over.is_set() or self._stopping.is_set():
            raise _Interrupted
        self._progress = {"stage": stage, "fraction_done": fraction_done}

    def _keep_lease(self) -> None:
        while not self._over.wait(HEARTBEAT_SECONDS):
            lease = {"leased_until": time.time() + jobs.LEASE_SECONDS, "seconds": self._seconds()}
            # The lease outlasts a short outage of the database, and so should the job.
            with suppress(Unavailable), self._context.database.write() as connection:
                if not jobs.change(connection, self._job, **lease, **self._progress):
                    self._over.set()

    def _publish(self, trained: "Trained") -> None:
        job = self._job
        with self._context.database.write() as connection:
            still_ours = jobs.change(connection, job, fraction_done=1, seconds=self._seconds())
            if still_ours:
                version = registry.add(connection, job.project_id, trained.description)
                if trained.promote:
                    registry.use(connection, job.project_id, version)
                jobs.end(connection, job, pb.JOB_STATE_SUCCEEDED, model_version=version)
        if not still_ours:
            self._context.objects.delete(trained.description.object_key)
        logger.info("job %s took %.1f s. %s", job.id, self._seconds(), trained.description.note)

    def _hand_back(self) -> None:
        with self._context.database.write() as connection:
            again = {"state": pb.JOB_STATE_QUEUED, "leased_until": time.time() + POLL_SECONDS}
            jobs.change(connection, self._job, attempt=self._job.attempt - 1, **again)

    def _drop_checkpoint_if_ended(self) -> None:
        with suppress(NotFound), self._context.database.read() as connection:
            state = jobs.get(connection, self._job.project_id, self._job.id).state
            if state not in jobs.UNFINISHED:
                self._context.objects.delete(checkpoint_key(self._job))

    def _seconds(self) -> float:
        return time.monotonic() - self._started
