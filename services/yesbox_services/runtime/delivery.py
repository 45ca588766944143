"""Hands a group's events to its handlers, and decides what a failure leads to."""

import logging
import threading
from collections.abc import Callable
from functools import partial

from google.protobuf.message import DecodeError

from yesbox.errors import Unavailable, YesboxError
from yesbox_services.runtime.bus import Consumer, Envelope, topic_of
from yesbox_services.runtime.logs import new_request
from yesbox_services.runtime.metrics import EVENT_SECONDS
from yesbox_services.runtime.service import Subscription
from yesbox_services.runtime.settings import Settings

logger = logging.getLogger(__name__)

_POLL_SECONDS = 5.0
_LONGEST_PAUSE_SECONDS = 5.0


class _Interrupted(Exception):
    """The process is stopping. The event stays unacknowledged, for the next start."""


class Delivery:
    def __init__(self, subscription: Subscription, consumer: Consumer, settings: Settings) -> None:
        self._subscription = subscription
        self._consumer = consumer
        self._settings = settings
        self._types = {topic_of(kind): kind for kind in subscription.handlers}

    def run(self, stopping: threading.Event) -> None:
        try:
            while not stopping.is_set():
                envelope = self._consumer.poll(_POLL_SECONDS)
                if envelope is not None and not stopping.is_set():
                    name = envelope.topic.rpartition(".")[2]
                    with new_request(), EVENT_SECONDS.labels(name).time():
                        self._deliver(envelope, stopping)
        except _Interrupted:
            return

    def _deliver(self, envelope: Envelope, stopping: threading.Event) -> None:
        kind = self._types[envelope.topic]
        try:
            event = kind.FromString(envelope.payload)
        except DecodeError as error:
            self._give_up(envelope, error)
            return
        failure = self._try(partial(self._subscription.handlers[kind], event), stopping)
        if failure is None:
            self._consumer.acknowledge()
            return
        # The hook goes first: after a crash between the two, the loop still hears of the failure.
        if hook := self._subscription.on_failure:
            hook_failure = self._try(partial(hook, event, failure), stopping)
            if hook_failure is not None:
                logger.error("on_failure failed too", exc_info=hook_failure)
        self._give_up(envelope, failure)

    def _try(self, work: Callable[[], None], stopping: threading.Event) -> Exception | None:
        """Repeats `work` for as long as that may help, and returns the error that ended it."""
        attempts_left = self._settings.event_attempts
        pause = self._settings.event_retry_seconds
        while True:
            try:
                work()
                return None
            except Exception as error:
                if stopping.is_set():
                    raise _Interrupted from error
                if not isinstance(error, Unavailable):
                    attempts_left -= 1
                    if isinstance(error, YesboxError) or not attempts_left:
                        return error
                logger.warning("%s will try again after %r", self._subscription.name, error)
            if stopping.wait(pause):
                raise _Interrupted
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _give_up(self, envelope: Envelope, error: Exception) -> None:
        logger.error("%s gave up on %s", self._subscription.name, envelope.topic, exc_info=error)
        self._consumer.dead_letter(f"{type(error).__name__}: {error}")
