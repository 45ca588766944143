"""The cameras service's gRPC face. Nothing that decodes is imported until there is a camera."""

import itertools
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import grpc
from sqlalchemy import Row

from yesbox.errors import AlreadyExists, InvalidInput, NotReady, Unavailable
from yesbox.v1 import cameras_pb2 as pb
from yesbox.v1.cameras_pb2_grpc import CamerasServiceServicer
from yesbox.v1.events_pb2 import ProjectDeleted
from yesbox_services.cameras import registry
from yesbox_services.cameras.address import parse_address, require_presence
from yesbox_services.cameras.expiry import Expiry
from yesbox_services.cameras.feeds import Feeds
from yesbox_services.cameras.live import LiveResults
from yesbox_services.cameras.views import Views
from yesbox_services.runtime.access import ROOT, current_caller
from yesbox_services.runtime.peers import get_project
from yesbox_services.runtime.service import Context, Gauge, Service, Subscription

# Each holds one of the server's threads, and some must be left for other calls.
MAX_STREAMS = 96
# Proxies end a stream that is silent for long, and a revoked token is noticed only at a response.
_SIGN_OF_LIFE_SECONDS = 5.0
_STOPPING = "The cameras service is stopping. Try again."


def create(context: Context) -> Service:
    live, views = LiveResults(context.bus), Views(context)
    feeds = Feeds(context, live, views)
    servicer = CamerasServicer(context, feeds, live, views)
    workers = [feeds.run, live.send, live.receive, Expiry(context).run]
    return Service(
        servicer,
        subscriptions=[Subscription("projects", {ProjectDeleted: servicer.on_project_deleted})],
        workers=workers if context.embedded else [*workers, partial(views.share, feeds.held)],
        gauges=_gauges(context),
    )


class CamerasServicer(CamerasServiceServicer):
    def __init__(self, context: Context, feeds: Feeds, live: LiveResults, views: Views) -> None:
        self._context, self._database = context, context.database
        self._feeds, self._live, self._views = feeds, live, views
        self._streams = threading.Semaphore(MAX_STREAMS)

    def AddCamera(
        self, request: pb.AddCameraRequest, context: grpc.ServicerContext
    ) -> pb.AddCameraResponse:
        address = None
        if request.url.strip():
            # Only the workspace's owner could read this machine's files anyway.
            local = self._context.embedded and current_caller.get() is ROOT
            address = parse_address(request.url, request.password, local=local)
            require_presence(address)
        get_project(self._context.stubs, request.project_id)
        with self._database.write() as connection:
            row = registry.add(connection, request, address)
        self._feeds.wake()
        return pb.AddCameraResponse(camera=registry.described(row))

    def ListCameras(
        self, request: pb.ListCamerasRequest, context: grpc.ServicerContext
    ) -> pb.ListCamerasResponse:
        with self._database.read() as connection:
            rows = registry.of_project(connection, request.project_id)
        return pb.ListCamerasResponse(cameras=map(self._feeds.describe, rows))

    def RemoveCamera(
        self, request: pb.RemoveCameraRequest, context: grpc.ServicerContext
    ) -> pb.RemoveCameraResponse:
        with self._database.write() as connection:
            if row := registry.find(connection, request.project_id, request.name):
                registry.remove(connection, row)
        if row:
            if feed := self._feeds.holding(row):
                feed.stopped.set()
            self._feeds.wake()
            self._views.delete(row)
        return pb.RemoveCameraResponse(removed=row is not None)

    def GetCameraView(
        self, request: pb.GetCameraViewRequest, context: grpc.ServicerContext
    ) -> pb.GetCameraViewResponse:
        with self._database.read() as connection:
            row = registry.get(connection, request.project_id, request.name)
        feed = self._feeds.holding(row)
        # Replicas all give the stored one, or a page that asks each in turn would jump in time.
        view = feed.view() if feed and self._context.embedded else self._views.fetch(row)
        if view is None and feed:
            view = feed.view()
        if view:
            return view
        cause = self._feeds.describe(row).cause
        raise NotReady(f"No frame of {row.name!r} has been detected on yet. {cause}".strip())

    def WatchCameras(
        self, request: pb.WatchCamerasRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.WatchCamerasResponse]:
        get_project(self._context.stubs, request.project_id)
        with self._database.read() as connection:
            names = {registry.get(connection, request.project_id, n).name for n in request.names}
        with self._stream(), self._live.watching(request.project_id, names) as news:
            sent_at = -_SIGN_OF_LIFE_SECONDS
            while context.is_active():
                if time.monotonic() - sent_at >= _SIGN_OF_LIFE_SECONDS:
                    yield pb.WatchCamerasResponse()
                    sent_at = time.monotonic()
                if self._context.stopping.is_set():
                    raise Unavailable(_STOPPING)
                for live in news():
                    yield pb.WatchCamerasResponse(detections=live)

    def PushFrames(
        self, requests: Iterator[pb.PushFramesRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.PushFramesResponse]:
        first = next(requests, None)
        if first is None:
            return
        with self._stream(), self._feeds.taking_over(self._pushed_camera(first)) as feed:
            for request in itertools.chain([first], requests):
                if self._context.stopping.is_set():
                    raise Unavailable(_STOPPING)
                if feed.stopped.is_set():
                    raise NotReady(
                        f"The camera {first.name!r} was removed, or taken over by another stream."
                    )
                yield feed.push(request.picture)

    def on_project_deleted(self, event: ProjectDeleted) -> None:
        with self._database.write() as connection:
            registry.forget_project(connection, event.project_id)
        self._feeds.wake()

    def _pushed_camera(self, request: pb.PushFramesRequest) -> Row[Any]:
        get_project(self._context.stubs, request.project_id)
        wanted = pb.AddCameraRequest(project_id=request.project_id, name=request.name)
        with self._database.write() as connection:
            with suppress(AlreadyExists):
                registry.add(connection, wanted, None)
            row = registry.get(connection, request.project_id, request.name)
        if row.url:
            raise InvalidInput(f"The camera {row.name!r} has an address. Push under another name.")
        return row

    @contextmanager
    def _stream(self) -> Iterator[None]:
        if not self._streams.acquire(blocking=False):
            raise Unavailable(f"A replica serves at most {MAX_STREAMS} streams. Close some.")
        try:
            yield
        finally:
            self._streams.release()


def _gauges(context: Context) -> list[Gauge]:
    def cameras() -> dict[str, pb.Camera]:
        with context.database.read() as connection:
            rows = registry.every(connection)
        return {f"{row.project_id}/{row.name}": registry.described(row) for row in rows}

    def by_state() -> dict[str, float]:
        counts = Counter(camera.state for camera in cameras().values())
        return {
            name.removeprefix("CAMERA_STATE_").lower(): counts[state]
            for name, state in pb.CameraState.items()
            if state
        }

    def by_camera(field: str) -> dict[str, float]:
        return {label: getattr(camera, field) for label, camera in cameras().items()}

    fields = {
        "fps": "Frames that arrive in a second.",
        "lag_seconds": "How far reading is behind the camera.",
        "frames_seen": "Frames that have arrived.",
        "frames_dropped": "Frames that a newer one displaced.",
        "frames_kept": "Frames that were stored for review.",
    }
    return [
        Gauge("yesbox_cameras", "Cameras.", "state", by_state),
        *(
            Gauge(f"yesbox_camera_{field}", meaning, "camera", partial(by_camera, field))
            for field, meaning in fields.items()
        ),
    ]
