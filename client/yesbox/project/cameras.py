"""A project's cameras, and what is found in their frames."""

import os
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar, cast
from uuid import uuid4

from yesbox import from_wire, to_wire
from yesbox.cameras import MAX_FRAME_BYTES, Camera, CameraState, CameraView, LiveBox, LiveDetections
from yesbox.errors import InvalidInput, NotFound, Unavailable
from yesbox.project.base import ProjectBase
from yesbox.v1 import cameras_pb2 as pb

_REWATCH_SECONDS = 0.2
# How long a watch that has once been answered waits for the service to come back.
_OUTAGE_SECONDS = 120.0

_Response = TypeVar("_Response")


class ProjectCameras(ProjectBase):
    def add_camera(
        self,
        name: str,
        url: str | os.PathLike[str] = "",
        *,
        password: str | None = None,
        keep_per_minute: float | None = None,
    ) -> Camera:
        """Has a camera read from now on. It returns at once; `cameras` tells how reading goes.

        `url` is rtsp://, rtsps://, http:// or https://; in a workspace also a video file,
        /dev/videoN or device:NAME; or empty for `push_frames`. `password` replaces the URL's.
        It keeps at most `keep_per_minute` frames for review, by default 15.
        """
        url = os.fspath(url)
        # The services may have been started in another folder.
        if "://" not in url and os.path.exists(url):  # noqa: PTH110 (Path.exists may raise)
            url = str(Path(url).absolute())
        try:
            request = pb.AddCameraRequest(
                project_id=self.id,
                request_id=uuid4().hex,
                name=name,
                url=url,
                password=password or "",
                keep_per_minute=keep_per_minute,
            )
        except UnicodeError:
            raise InvalidInput("The name, the address or the password is not UTF-8.") from None
        return _camera(self._stubs.cameras.AddCamera(request).camera)

    def cameras(self) -> list[Camera]:
        """Every camera with its health, by name."""
        listed = self._stubs.cameras.ListCameras(pb.ListCamerasRequest(project_id=self.id))
        return [_camera(camera) for camera in listed.cameras]

    def remove_camera(self, name: str) -> None:
        """Stops reading a camera. The frames that it kept stay, and expire as before."""
        request = pb.RemoveCameraRequest(project_id=self.id, name=name)
        if not self._stubs.cameras.RemoveCamera(request).removed:
            raise NotFound(f"There is no camera {name!r}. See `yesbox camera list`.")

    def camera_view(self, name: str) -> CameraView:
        """The frame last detected on, with its boxes. `NotReady` if there is none yet."""
        request = pb.GetCameraViewRequest(project_id=self.id, name=name)
        view = self._stubs.cameras.GetCameraView(request)
        return CameraView(view.jpeg, _live(view.detections))

    def watch_cameras(
        self, names: Sequence[str] | None = None, *, seconds: float | None = None
    ) -> Generator[LiveDetections]:
        """Yields what is found from the first `next` on, for `seconds` or until it is closed.

        It outlasts a restart of the service. A caller that reads too slowly misses the oldest.
        """
        wanted = [] if names is None else to_wire.names(names)
        request = pb.WatchCamerasRequest(project_id=self.id, names=wanted)
        deadline = None if seconds is None else time.monotonic() + seconds
        heard: float | None = None
        while deadline is None or time.monotonic() < deadline:
            left = None if deadline is None else deadline - time.monotonic()
            try:
                with _closing(self._stubs.cameras.WatchCameras(request, timeout=left)) as responses:
                    for response in responses:
                        if response.HasField("detections"):
                            yield _live(response.detections)
                        heard = time.monotonic()
            except Unavailable:
                if heard is None or time.monotonic() - heard > _OUTAGE_SECONDS:
                    raise
            time.sleep(_REWATCH_SECONDS)

    def push_frames(self, name: str, frames: Iterable[bytes]) -> Generator[LiveDetections]:
        """Sends image files as a camera's frames, and yields what is found in each, in order.

        The camera is added if need be. Frames that are worth judging are kept, as any camera's.
        """

        def requests() -> Iterator[pb.PushFramesRequest]:
            for frame in frames:
                if not isinstance(frame, bytes | bytearray | memoryview):
                    kind = type(frame).__name__
                    raise InvalidInput(f"A frame is the bytes of a JPEG or PNG file, not {kind}.")
                # One byte past the limit is enough to be refused in its turn.
                picture = bytes(frame[: MAX_FRAME_BYTES + 1])
                yield pb.PushFramesRequest(project_id=self.id, name=name, picture=picture)

        with _closing(self._stubs.cameras.PushFrames(requests())) as responses:
            for response in responses:
                if response.refusal:
                    yield LiveDetections(name, 0, datetime.now(UTC), refusal=response.refusal)
                else:
                    yield _live(response.detections)


def _closing(responses: Iterator[_Response]) -> closing[Generator[_Response]]:
    return closing(cast("Generator[_Response]", responses))


def _camera(message: pb.Camera) -> Camera:
    seen = message.HasField("last_frame_time")
    return Camera(
        name=message.name,
        address=message.address,
        state=CameraState(pb.CameraState.Name(message.state).removeprefix("CAMERA_STATE_").lower()),
        cause=message.cause,
        fps=message.fps,
        frames_seen=message.frames_seen,
        frames_dropped=message.frames_dropped,
        frames_still=message.frames_still,
        frames_detected=message.frames_detected,
        frames_kept=message.frames_kept,
        last_frame=message.last_frame_time.ToDatetime(UTC) if seen else None,
        keep_per_minute=message.keep_per_minute,
        changed=message.changed,
        width=message.width,
        height=message.height,
        lag_seconds=message.lag_seconds,
    )


def _live(message: pb.LiveDetections) -> LiveDetections:
    return LiveDetections(
        camera=message.camera,
        frame=message.frame,
        time=message.time.ToDatetime(UTC),
        width=message.width,
        height=message.height,
        detections=tuple(
            LiveBox(each.class_name, from_wire.box(each.box), each.score, each.track)
            for each in message.boxes
        ),
        model_version=message.model_version or None,
        image_id=message.image_id or None,
    )
