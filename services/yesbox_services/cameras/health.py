"""What a camera's threads tell of it, and the place where its newest frame waits."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from yesbox.v1 import cameras_pb2 as pb

_FPS_SECONDS = 5.0

Item = TypeVar("Item")


class Health:
    """Goes on from the counts in `camera`. Safe to share between threads."""

    def __init__(self, camera: pb.Camera) -> None:
        self._camera = camera
        self._arrivals: deque[float] = deque(maxlen=1000)
        self._lock = threading.Lock()
        # Why frames are not detected on, and why they are not stored.
        self.detecting_problem = self.storing_problem = ""

    @contextmanager
    def changing(self) -> Iterator[pb.Camera]:
        with self._lock:
            yield self._camera

    def saw_frame(self, *, lag_seconds: float = 0, dropped: bool = False) -> None:
        with self.changing() as camera:
            self._arrivals.append(time.monotonic())
            camera.state, camera.cause, camera.lag_seconds = pb.CAMERA_STATE_LIVE, "", lag_seconds
            camera.frames_seen += 1
            camera.frames_dropped += dropped
            camera.last_frame_time.GetCurrentTime()

    def dropped_frame(self) -> None:
        with self.changing() as camera:
            camera.frames_dropped += 1

    def set_state(self, state: pb.CameraState.ValueType, cause: str = "") -> None:
        with self.changing() as camera:
            self._arrivals.clear()
            camera.state, camera.cause, camera.lag_seconds = state, cause, 0

    def report(self) -> pb.Camera:
        report, now = pb.Camera(), time.monotonic()
        with self._lock:
            report.CopyFrom(self._camera)
            recent = [at for at in self._arrivals if now - at < _FPS_SECONDS]
        if len(recent) > 1 and recent[-1] > recent[0]:
            report.fps = (len(recent) - 1) / (recent[-1] - recent[0])
        report.cause = report.cause or self.detecting_problem or self.storing_problem
        return report


class Newest(Generic[Item]):
    """Holds one item at most, so that nothing queues behind a slow detector."""

    def __init__(self) -> None:
        self._item: Item | None = None
        self._filled = threading.Condition()

    def put(self, item: Item) -> bool:
        """True if it displaced another."""
        with self._filled:
            displaced, self._item = self._item is not None, item
            self._filled.notify()
            return displaced

    def take(self, timeout: float = 0) -> Item | None:
        with self._filled:
            self._filled.wait_for(lambda: self._item is not None, timeout)
            item, self._item = self._item, None
            return item
