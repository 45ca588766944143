"""The cameras that this replica holds: it leases its share, reports on them, and gives them up."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row

from yesbox.errors import Unavailable
from yesbox.v1 import cameras_pb2 as pb
from yesbox_services.cameras import registry
from yesbox_services.cameras.live import LiveResults
from yesbox_services.cameras.views import Views
from yesbox_services.runtime.service import Context

if TYPE_CHECKING:
    from yesbox_services.cameras.examining import Shared
    from yesbox_services.cameras.feed import Feed

logger = logging.getLogger(__name__)

TEND_SECONDS = 2.0
_NAP_SECONDS = 0.2


class Feeds:
    def __init__(self, context: Context, live: LiveResults, views: Views) -> None:
        self._context, self._database = context, context.database
        self._live, self._views = live, views
        # A workspace has one replica at a time, which need not outwait its predecessor's leases.
        self._holder = "workspace" if context.embedded else uuid.uuid4().hex
        self._held: dict[str, Feed] = {}
        self._shared: Shared | None = None
        self._renewed_at = time.monotonic()
        self._lock = threading.Lock()
        self._woken = threading.Event()

    def held(self) -> list["Feed"]:
        return list(self._held.values())

    def holding(self, row: Row[Any]) -> "Feed | None":
        feed = self._held.get(row.id)
        return feed if feed and feed.row.claim == row.claim else None

    def wake(self) -> None:
        self._woken.set()

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self._woken.clear()
            with self._lock:
                self._tend_or_let_go()
            due = time.monotonic() + TEND_SECONDS
            while time.monotonic() < due and not stopping.is_set():
                if self._woken.wait(min(_NAP_SECONDS, TEND_SECONDS)):
                    break
        with self._lock:
            for feed in self.held():
                feed.stopped.set()
            for feed in self.held():
                self._hand_back(feed)
            if not self._context.embedded:
                with self._database.write() as connection:
                    registry.leave(connection, self._holder)

    @contextmanager
    def taking_over(self, row: Row[Any]) -> Iterator["Feed"]:
        """Holds a camera whose frames are pushed, whoever held it before."""
        with self._lock:
            if earlier := self._held.get(row.id):
                self._hand_back(earlier)
            feed = self._claim(row)
        if feed is None:
            raise Unavailable(f"Another stream has just taken the camera {row.name!r}. Try again.")
        try:
            yield feed
        finally:
            with self._lock, suppress(Unavailable):  # The lease then runs out by itself.
                if self._held.get(row.id) is feed:
                    self._hand_back(feed)

    def _tend_or_let_go(self) -> None:
        try:
            self._tend()
        except Unavailable:
            # Another replica, which can reach the database, may have taken them by now.
            if time.monotonic() - self._renewed_at > registry.LEASE_SECONDS:
                for feed in self.held():
                    self._drop(feed)
            raise

    def _tend(self) -> None:
        with self._database.read() as connection:
            rows = registry.every(connection)
        readable = [row for row in rows if row.readable]
        if not (readable or self._held):
            self._renewed_at = time.monotonic()
            return
        share = self._renew(rows, len(readable))
        reading = [feed for feed in self.held() if feed.row.url]
        for feed in reading:
            if feed.has_ended:
                self._hand_back(feed)
        # One at a time, so that few cameras are between replicas at once.
        if len(reading) > share and reading[-1].row.id in self._held:
            self._hand_back(reading[-1])
        free = [
            row
            for row in readable
            if (row.holder == self._holder or not registry.is_leased(row))
            and row.id not in {feed.row.id for feed in reading}
        ]
        for row in free[: max(0, share - len(reading))]:
            self._claim(row)

    def _renew(self, rows: Sequence[Row[Any]], readable: int) -> int:
        """In one commit, however many cameras there are. Returns this replica's share of them."""
        began, until, lost = time.monotonic(), time.time() + registry.LEASE_SECONDS, []
        with self._database.write() as connection:
            for feed in sorted(self.held(), key=lambda feed: str(feed.row.id)):
                report = feed.health.report().SerializeToString()
                if not registry.change(
                    connection, feed.row, description=report, leased_until=until
                ):
                    lost.append(feed)
            share = registry.fair_share(connection, self._holder, readable)
        self._renewed_at = began
        self._views.note_wishes(rows)
        for feed in lost:
            self._drop(feed)
            if feed.row.id not in {row.id for row in rows}:
                self._views.delete(feed.row)
        return share

    def _claim(self, row: Row[Any]) -> "Feed | None":
        # Late, so that a project with no camera never loads the decoders.
        from yesbox_services.cameras.feed import Feed

        shared = self._share()
        with self._database.write() as connection:
            claimed = registry.claim(connection, row, self._holder)
        if claimed is None:
            return None
        logger.info("camera %s of project %s is held here", row.name, row.project_id)
        self._held[row.id] = Feed(self._context, shared, claimed)
        return self._held[row.id]

    def _hand_back(self, feed: "Feed") -> None:
        self._drop(feed)
        with self._database.write() as connection:
            was_ours = registry.change(
                connection,
                feed.row,
                description=feed.health.report().SerializeToString(),
                leased_until=0,
                readable=feed.row.readable and not feed.has_ended,
            )
        if was_ours and (feed.has_ended or not feed.row.url):
            self._views.store(feed)

    def _drop(self, feed: "Feed") -> None:
        feed.stopped.set()
        del self._held[feed.row.id]

    def _share(self) -> "Shared":
        from yesbox_services.cameras.examining import Shared
        from yesbox_services.cameras.projects import Projects

        if self._shared is None:
            context = self._context
            detector = ThreadPoolExecutor(context.settings.camera_concurrent_detections, "detect")
            self._shared = Shared(context.stubs, Projects(context), detector, self._live.announce)
        return self._shared

    def describe(self, row: Row[Any]) -> pb.Camera:
        feed = self.holding(row)
        return feed.health.report() if feed else registry.described(row)
