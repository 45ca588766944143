"""Keeps a job's state in the object store, so that another worker can go on with it."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sqlalchemy import Row

from yesbox.errors import NotFound
from yesbox_services.runtime.objects import ObjectStore

# Longer than a round of the loop, which is sooner done again.
INTERVAL_SECONDS = 30
# A large model is saved less often, so that saving takes no more than this share of the time.
MAX_TIME_SHARE = 0.03


def checkpoint_key(job: Row[Any]) -> str:
    return f"{job.project_id}/checkpoints/{job.id}"


class StoredCheckpoints:
    """A checkpoint is a line of JSON that names its course, and then the detector's own bytes."""

    def __init__(self, objects: ObjectStore, job: Row[Any]) -> None:
        self._objects, self._key = objects, checkpoint_key(job)
        self._due = time.monotonic() + INTERVAL_SECONDS
        self._course: dict[str, Any] = {}
        self._state: bytes | None = None
        with suppress(NotFound):
            header, _, self._state = objects.get(self._key).partition(b"\n")
            self._course = json.loads(header)

    @property
    def log_position(self) -> int:
        """Of the snapshot that an earlier attempt learnt from; 0 if there is no checkpoint."""
        return int(self._course.get("log_position", 0))

    def begin(self, **course: Any) -> None:
        """Drops the checkpoint if the course has changed, as when an image has been deleted."""
        if course != self._course:
            self._course, self._state = course, None

    def load(self) -> bytes | None:
        return self._state

    def save_if_due(self, state: Callable[[], bytes]) -> None:
        if (started := time.monotonic()) >= self._due:
            self._objects.put(self._key, json.dumps(self._course).encode() + b"\n" + state())
            now = time.monotonic()
            self._due = now + max(INTERVAL_SECONDS, (now - started) / MAX_TIME_SHARE)
