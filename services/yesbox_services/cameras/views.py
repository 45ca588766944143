"""A camera's newest frame, for replicas that do not hold it.

It goes through the object store, and only while somebody looks.
"""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row

from yesbox.errors import NotFound
from yesbox.v1 import cameras_pb2 as pb
from yesbox_services.cameras import registry
from yesbox_services.runtime.service import Context

if TYPE_CHECKING:
    from yesbox_services.cameras.feed import Feed

SHARE_SECONDS = 0.5
_WISH_SECONDS = 60.0
# For the holder to hear of a first wish, and to grant it.
_PATIENCE_SECONDS = 4.0


class Views:
    def __init__(self, context: Context) -> None:
        self._context, self._objects = context, context.objects
        self._wished_for: set[str] = set()

    def fetch(self, row: Row[Any]) -> pb.GetCameraViewResponse | None:
        stored = self._read(row)
        if self._context.embedded or not registry.is_leased(row):
            return stored
        if row.viewed_until < time.time() + _WISH_SECONDS / 2:
            with self._context.database.write() as connection:
                registry.change(connection, row, viewed_until=time.time() + _WISH_SECONDS)
        if row.viewed_until > time.time() or not registry.described(row).frames_detected:
            return stored
        # What is stored dates from when somebody last looked.
        deadline, fresh = time.monotonic() + _PATIENCE_SECONDS, stored
        while fresh == stored and time.monotonic() < deadline:
            time.sleep(SHARE_SECONDS / 2)
            fresh = self._read(row)
        return fresh

    def note_wishes(self, rows: Sequence[Row[Any]]) -> None:
        self._wished_for = {row.id for row in rows if row.viewed_until > time.time()}

    def share(self, held: Callable[[], Sequence["Feed"]], stopping: threading.Event) -> None:
        stored: dict[str, int] = {}
        while not stopping.wait(SHARE_SECONDS):
            wanted = [feed for feed in held() if feed.row.id in self._wished_for]
            latest = {feed.row.id: feed.latest_frame for feed in wanted}
            for feed in wanted:
                if latest[feed.row.id] != stored.get(feed.row.id) and not feed.stopped.is_set():
                    self.store(feed)
            stored = latest

    def store(self, feed: "Feed") -> None:
        if view := feed.view():
            self._objects.put(registry.view_key(feed.row), view.SerializeToString())

    def delete(self, row: Row[Any]) -> None:
        self._objects.delete(registry.view_key(row))

    def _read(self, row: Row[Any]) -> pb.GetCameraViewResponse | None:
        with suppress(NotFound):
            return pb.GetCameraViewResponse.FromString(self._objects.get(registry.view_key(row)))
        return None
