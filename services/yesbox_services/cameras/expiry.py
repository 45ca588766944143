"""Deletes the frames that nobody has judged, once they are old or the queue is full.

The oracle lets go of a frame before the catalog deletes it, so none goes while it is being judged.
Each step can be repeated, by any replica.
"""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Row, func, select

from yesbox.errors import NotFound
from yesbox.v1.catalog_pb2 import DeleteImagesRequest, ListImagesRequest
from yesbox.v1.oracle_pb2 import ReleaseImagesRequest, ReleaseImagesResponse
from yesbox_services.cameras import registry
from yesbox_services.cameras.tables import frames
from yesbox_services.runtime.peers import get_project
from yesbox_services.runtime.service import Context

SWEEP_SECONDS = 15.0
# What a lasting change multiplies a camera's budget and its share of the queue by.
RAISED_SHARE = 2
_BATCH = 1000


def choose_surplus(
    waiting: Sequence[Row[Any]], free: Collection[str], cap: int, shares: Mapping[str, int]
) -> list[str]:
    """Takes the lowest in standing from whichever camera has most for its share, down to `cap`."""
    counts = Counter(row.camera for row in waiting)
    going_last_first: dict[str, list[str]] = {}
    for row in sorted(waiting, key=lambda row: (row.standing, row.kept_at), reverse=True):
        if row.image_id in free:
            going_last_first.setdefault(row.camera, []).append(row.image_id)
    surplus: list[str] = []
    while going_last_first and len(waiting) - len(surplus) > cap:
        camera = max(sorted(going_last_first), key=lambda name: counts[name] / shares.get(name, 1))
        surplus.append(going_last_first[camera].pop())
        counts[camera] -= 1
        if not going_last_first[camera]:
            del going_last_first[camera]
    return surplus


class Expiry:
    def __init__(self, context: Context) -> None:
        self._database, self._stubs = context.database, context.stubs
        self._cap = context.settings.camera_queue_frames
        self._lifetime = 3600 * context.settings.camera_expiry_hours

    def run(self, stopping: threading.Event) -> None:
        while not stopping.wait(SWEEP_SECONDS):
            self.sweep()

    def sweep(self) -> None:
        too_old = time.time() - self._lifetime
        is_due = (func.count() > self._cap) | (func.min(frames.c.kept_at) < too_old)
        with self._database.read() as connection:
            due = connection.scalars(
                select(frames.c.project_id).group_by(frames.c.project_id).having(is_due)
            ).all()
        for project_id in due:
            try:
                self._sweep_project(project_id, too_old)
            except NotFound:
                self._forget_if_deleted(project_id)

    def _sweep_project(self, project_id: str, too_old: float) -> None:
        with self._database.read() as connection:
            rows = connection.execute(frames.select().filter_by(project_id=project_id)).all()
            cameras = map(registry.described, registry.of_project(connection, project_id))
        shares = {camera.name: RAISED_SHARE for camera in cameras if camera.changed}
        free: set[str] = set()
        judged: set[str] = set()
        for batch in _batches([row.image_id for row in rows]):
            answer = self._release(project_id, batch, validate_only=True)
            free.update(answer.released_image_ids)
            judged.update(answer.judged_image_ids)
        self._forget(project_id, list(judged))

        unjudged = [row for row in rows if row.image_id not in judged]
        old = [row.image_id for row in unjudged if row.kept_at < too_old]
        young = [row for row in unjudged if row.kept_at >= too_old]
        for batch in _batches(old + choose_surplus(young, free, self._cap, shares)):
            self._delete(project_id, batch)

    def _delete(self, project_id: str, image_ids: Sequence[str]) -> None:
        # So that the next sweep takes up these very frames, should this one break off.
        with self._database.write() as connection:
            chosen = frames.c.project_id == project_id, frames.c.image_id.in_(image_ids)
            connection.execute(frames.update().where(*chosen, frames.c.kept_at > 0), {"kept_at": 0})
        if released := self._release(project_id, image_ids).released_image_ids:
            self._stubs.catalog.DeleteImages(
                DeleteImagesRequest(project_id=project_id, image_ids=released)
            )
        # Also gone are those that a user deleted, and those that a crash kept from being stored.
        remaining = self._stubs.catalog.ListImages(
            ListImagesRequest(project_id=project_id, image_ids=image_ids, allow_missing=True)
        )
        self._forget(project_id, list(set(image_ids) - {image.id for image in remaining.images}))

    def _release(
        self, project_id: str, image_ids: Sequence[str], *, validate_only: bool = False
    ) -> ReleaseImagesResponse:
        return self._stubs.oracle.ReleaseImages(
            ReleaseImagesRequest(
                project_id=project_id, image_ids=image_ids, validate_only=validate_only
            )
        )

    def _forget(self, project_id: str, image_ids: Sequence[str]) -> None:
        for batch in _batches(image_ids):
            with self._database.write() as connection:
                chosen = frames.c.project_id == project_id, frames.c.image_id.in_(batch)
                connection.execute(frames.delete().where(*chosen))

    def _forget_if_deleted(self, project_id: str) -> None:
        """A frame may have been noted just after the project's deletion was dealt with."""
        try:
            get_project(self._stubs, project_id)
        except NotFound:
            with self._database.write() as connection:
                registry.forget_project(connection, project_id)


def _batches(image_ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (image_ids[start : start + _BATCH] for start in range(0, len(image_ids), _BATCH))
