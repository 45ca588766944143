"""Carries detections from whichever replica holds a camera to whoever watches, wherever.

Every queue here is bounded and drops its oldest: neither the bus nor a watcher holds up a camera.
"""

import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Generic, TypeVar

from google.protobuf.message import DecodeError

from yesbox.v1.cameras_pb2 import LiveDetections
from yesbox_services.runtime.bus import Bus, Envelope, topic_of

TOPIC = topic_of(LiveDetections)
BACKLOG = 256
_WAIT_SECONDS = 0.5

Item = TypeVar("Item")


class _Lossy(Generic[Item]):
    def __init__(self) -> None:
        self._items: deque[Item] = deque(maxlen=BACKLOG)
        self._filled = threading.Condition()

    def put(self, item: Item) -> None:
        with self._filled:
            self._items.append(item)
            self._filled.notify()

    def take_all(self) -> list[Item]:
        """Waits a moment for the first."""
        with self._filled:
            self._filled.wait_for(lambda: self._items, _WAIT_SECONDS)
            items = list(self._items)
            self._items.clear()
            return items


class LiveResults:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._outgoing = _Lossy[Envelope]()
        # Each watcher's project, and its cameras or none for all.
        self._watchers: dict[_Lossy[LiveDetections], tuple[str, Collection[str]]] = {}

    def announce(self, live: LiveDetections) -> None:
        key = f"{live.project_id}/{live.camera}"
        self._outgoing.put(Envelope(TOPIC, key, live.SerializeToString()))

    @contextmanager
    def watching(
        self, project_id: str, names: Collection[str]
    ) -> Iterator[Callable[[], list[LiveDetections]]]:
        """Gives a function that returns what is new, or nothing after a moment."""
        queue = _Lossy[LiveDetections]()
        self._watchers[queue] = project_id, names
        try:
            yield queue.take_all
        finally:
            del self._watchers[queue]

    def send(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            if envelopes := self._outgoing.take_all():
                self._bus.broadcast(envelopes)

    def receive(self, stopping: threading.Event) -> None:
        self._bus.listen(TOPIC, self._hand_out, stopping)

    def _hand_out(self, payload: bytes) -> None:
        if watchers := self._watchers.copy():
            with suppress(DecodeError):  # Others may write to the topic.
                live = LiveDetections.FromString(payload)
                for queue, (project_id, names) in watchers.items():
                    if live.project_id == project_id and (not names or live.camera in names):
                        queue.put(live)
