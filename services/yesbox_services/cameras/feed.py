"""One camera while this replica holds it."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from sqlalchemy import Row

from yesbox.cameras import MAX_FRAME_BYTES
from yesbox.errors import YesboxError
from yesbox.v1 import cameras_pb2 as pb
from yesbox_services.cameras.address import parse_address
from yesbox_services.cameras.examining import Examiner, Shared
from yesbox_services.cameras.health import Health, Newest
from yesbox_services.cameras.pictures import Picture, PushedPicture
from yesbox_services.cameras.reading import Reader
from yesbox_services.runtime.service import Context
from yesbox_vision.images import UnreadableImage

logger = logging.getLogger(__name__)

_WAIT_SECONDS = 0.25
RETRY_SECONDS = 2.0


class Feed:
    """With an address, one thread drains it and another works on its newest frame."""

    def __init__(self, context: Context, shared: Shared, row: Row[Any]) -> None:
        self.row = row
        self.stopped = threading.Event()
        self.health = Health(pb.Camera.FromString(row.description))
        self.health.set_state(pb.CAMERA_STATE_CONNECTING)
        self._context = context
        self._examiner = Examiner(shared, row.project_id, self.health)
        self._newest = Newest[Picture]()
        self._played = threading.Event()
        # A video has been played, and its last frame dealt with.
        self.has_ended = False
        if row.url:
            for work in (self._read, self._work):
                threading.Thread(target=work, name=f"camera{work.__name__}", daemon=True).start()

    @property
    def latest_frame(self) -> int:
        return self._examiner.latest[1].frame if self._examiner.latest else 0

    def view(self) -> pb.GetCameraViewResponse | None:
        if (latest := self._examiner.latest) is None:
            return None
        return pb.GetCameraViewResponse(jpeg=latest[0].jpeg(), detections=latest[1])

    def push(self, data: bytes) -> pb.PushFramesResponse:
        try:
            if len(data) > MAX_FRAME_BYTES:
                raise UnreadableImage(f"larger than the limit of {MAX_FRAME_BYTES / 1e6:g} MB")
            picture = PushedPicture(data)
        except UnreadableImage as error:
            return pb.PushFramesResponse(refusal=str(error))
        self.health.saw_frame()
        return pb.PushFramesResponse(detections=self._examiner.examine(lambda: picture))

    def _read(self) -> None:
        try:
            address = parse_address(self.row.url, local=self._context.embedded)
        except YesboxError as error:
            self.health.set_state(pb.CAMERA_STATE_DOWN, str(error))
            return
        timeout = self._context.settings.camera_timeout_seconds
        Reader(self.row.name, address, timeout, self.health, self._newest).run(self.stopped)
        self._played.set()

    def _work(self) -> None:
        interval = 1 / self._context.settings.camera_detections_per_second
        while not self.stopped.is_set():
            played = self._played.is_set()
            picture = self._newest.take(_WAIT_SECONDS)
            if picture is not None:
                due = time.monotonic() + interval
                went_well = self._try(partial(self._look, picture))
                self.stopped.wait(due - time.monotonic() if went_well else RETRY_SECONDS)
            elif played:
                self.has_ended = not self.stopped.is_set()
                return

    def _look(self, picture: Picture) -> None:
        if not self._examiner.passes_over(picture):
            self._examiner.examine(partial(self._newer_than, picture))
            self.health.detecting_problem = ""

    def _newer_than(self, picture: Picture) -> Picture:
        if self.stopped.is_set():
            raise CancelledError
        if (newer := self._newest.take()) is None:
            return picture
        self.health.dropped_frame()
        return newer

    def _try(self, look: Callable[[], None]) -> bool:
        try:
            look()
            return True
        except Exception as error:
            self.health.dropped_frame()
            if self.stopped.is_set():
                return True
            expected = isinstance(error, YesboxError | UnreadableImage)
            problem = f"Nothing is being detected: {error if expected else type(error).__name__}"
            if problem != self.health.detecting_problem:
                trace = None if expected else error
                logger.warning("camera %s: %s", self.row.name, problem, exc_info=trace)
            self.health.detecting_problem = problem
            return isinstance(error, UnreadableImage)
