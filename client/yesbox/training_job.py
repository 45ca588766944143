"""A handle on a training job."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import cast

from yesbox import from_wire
from yesbox.errors import NotReady, Unavailable
from yesbox.transport import Stubs
from yesbox.types import Job, JobState
from yesbox.v1 import training_pb2

_REWATCH_SECONDS = 0.2


class TrainingJob:
    """The job lives in the training service, so it outlasts this handle."""

    def __init__(self, stubs: Stubs, project_id: str, job_id: str) -> None:
        self.id = job_id
        self._stubs = stubs
        self._project_id = project_id

    def progress(self) -> Job:
        """The job as it stands now."""
        with closing(self._watch(None)) as updates:
            return from_wire.job(next(updates).job)

    def cancel(self) -> Job:
        request = training_pb2.CancelJobRequest(project_id=self._project_id, job_id=self.id)
        return from_wire.job(self._stubs.training.CancelJob(request).job)

    def wait(
        self, on_progress: Callable[[Job], object] | None = None, *, timeout: float | None = None
    ) -> Job:
        """Returns the job once it has succeeded.

        Raises `NotReady` if it failed or was cancelled, and `Unavailable` after `timeout` seconds,
        which leaves the job running.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        while (job := self._follow(deadline, on_progress)) is None:
            time.sleep(_REWATCH_SECONDS)
        if job.state is JobState.FAILED:
            raise NotReady(f"Training failed: {job.error}")
        if job.state is JobState.CANCELLED:
            raise NotReady("Training was cancelled.")
        return job

    def _follow(
        self, deadline: float | None, on_progress: Callable[[Job], object] | None
    ) -> Job | None:
        """None if the stream broke first, as it does when the service restarts."""
        heard = False
        try:
            seconds_left = None if deadline is None else deadline - time.monotonic()
            with closing(self._watch(seconds_left)) as updates:
                for update in updates:
                    heard, job = True, from_wire.job(update.job)
                    if on_progress:
                        on_progress(job)
                    if job.ended:
                        return job
        except Unavailable:
            if deadline is not None and time.monotonic() >= deadline:
                raise Unavailable("Training has not ended yet. Wait again, or cancel it.") from None
            if not heard:
                raise
        return None

    def _watch(self, timeout: float | None) -> Generator[training_pb2.WatchJobResponse]:
        request = training_pb2.WatchJobRequest(project_id=self._project_id, job_id=self.id)
        updates = self._stubs.training.WatchJob(request, timeout=timeout)
        return cast("Generator[training_pb2.WatchJobResponse]", updates)
