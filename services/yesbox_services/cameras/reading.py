"""Drains a feed for as long as it is held, and connects again whenever that fails."""

# PyAV's classes take type parameters only in its stubs.
from __future__ import annotations

import logging
import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import av
from av.container import InputContainer
from av.packet import Packet
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from yesbox.v1 import cameras_pb2 as pb
from yesbox_services.cameras.address import Address, Kind
from yesbox_services.cameras.health import Health, Newest
from yesbox_services.cameras.pictures import FeedPicture, Picture, Screen, decode_mjpeg
from yesbox_services.cameras.sources import FeedFault, cause_of, open_source

logger = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30.0
MAX_LAG_SECONDS = 1.0
# Passing over packets costs next to nothing, so no backlog outlasts this.
_DRAINED_SECONDS = 1.0
# Some cameras never mark a key frame.
_LONGEST_SKIP_SECONDS = 10.0
# A camera may take this many timeouts to send a key frame.
_UNDECODABLE_TIMEOUTS = 6
_USUAL_FPS = 25


class Backlog:
    """Tells how far reading is behind the camera, and which packets to pass over to catch up.

    Without this, a machine that decodes too slowly would show ever older frames as the newest.
    """

    def __init__(self) -> None:
        self.lag = 0.0
        self._least_delay = math.inf
        self._skipping_since: float | None = None

    def should_skip(self, stamp: float, now: float, is_key_frame: bool) -> bool:
        """`stamp` is the packet's time by the camera's clock."""
        delay = now - stamp
        self._least_delay = min(self._least_delay, delay)
        self.lag = delay - self._least_delay
        if self._skipping_since is None:
            if self.lag > MAX_LAG_SECONDS:
                self._skipping_since = now
            return self._skipping_since is not None
        skipped_for = now - self._skipping_since
        if not is_key_frame and skipped_for < _LONGEST_SKIP_SECONDS:
            return True
        if self.lag > MAX_LAG_SECONDS / 2:
            if skipped_for < _DRAINED_SECONDS:
                return True
            # It was no backlog: the camera's clock is slow, or has jumped.
            self._least_delay, self.lag = delay, 0.0
        self._skipping_since = None
        return False


class Reader:
    def __init__(
        self, name: str, address: Address, timeout: float, health: Health, newest: Newest[Picture]
    ) -> None:
        self._name, self._address, self._timeout = name, address, timeout
        self._health, self._newest = health, newest

    def run(self, stopping: threading.Event) -> None:
        """Returns by itself only when a video has been played to its end."""
        pause, last_cause = FIRST_PAUSE_SECONDS, ""
        while not stopping.is_set():
            began = time.monotonic()
            try:
                with open_source(self._address, self._timeout) as container:
                    self._drain(container, stopping)
                return
            except Exception as error:
                # Not logged as it is, and not raised further: it holds the password.
                cause = cause_of(error)
            if self._health.report().state == pb.CAMERA_STATE_LIVE:
                last_cause = ""
                if time.monotonic() - began > pause + 3 * self._timeout:
                    pause = FIRST_PAUSE_SECONDS
            self._health.set_state(pb.CAMERA_STATE_DOWN, cause)
            if cause != last_cause:
                logger.warning("camera %s is down: %s", self._name, last_cause := cause)
            # Cameras behind one recorder fail together, and should not come back together.
            stopping.wait(pause * random.uniform(0.75, 1))
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    def _drain(self, container: InputContainer, stopping: threading.Event) -> None:
        stream = container.streams.video[0]
        # Cameras are decoded side by side already, and each further thread holds further frames.
        stream.codec_context.thread_count = 1
        is_video = self._address.kind is Kind.FILE or (
            self._address.kind is Kind.HTTP and bool(container.duration)
        )
        packets = self._packets(container, stream, stopping)
        screen = Screen(stream.sample_aspect_ratio)
        if is_video:
            packets = _at_their_own_pace(packets, stream, stopping)
        if stream.codec_context.name == "mjpeg":
            # Each picture stands alone, so only those that are looked at need decoding.
            for packet in filter(lambda packet: packet.size, packets):
                self._offer(screen, partial(decode_mjpeg, bytes(packet)), 0)
        else:
            self._decode(packets, stream, screen)
        if not (is_video or stopping.is_set()):
            raise FeedFault("The camera ended the stream.")

    def _packets(
        self, container: InputContainer, stream: VideoStream, stopping: threading.Event
    ) -> Iterator[Packet[VideoStream]]:
        frozen = FeedFault(f"The camera sent no picture for {self._timeout:g} s. It may be frozen.")
        waiting_since = time.monotonic()
        # All streams, or sound that goes on would hide that the pictures have stopped.
        with suppress(av.error.ExitError):
            for packet in container.demux():
                if stopping.is_set():
                    return
                # After a timeout, FFmpeg may hand over what it had left as if nothing were amiss.
                if time.monotonic() - waiting_since > self._timeout:
                    raise frozen
                if packet.stream is stream:
                    yield packet  # type: ignore[misc]
                    waiting_since = time.monotonic()
            return
        raise frozen

    def _decode(
        self, packets: Iterator[Packet[VideoStream]], stream: VideoStream, screen: Screen
    ) -> None:
        backlog, decoded_at, skipped = Backlog(), time.monotonic(), False
        for packet in packets:
            stamp, now = _stamp(packet), time.monotonic()
            if stamp is not None and backlog.should_skip(stamp, now, packet.is_keyframe):
                self._health.saw_frame(lag_seconds=backlog.lag, dropped=True)
                decoded_at, skipped = now, True
                continue
            if skipped:
                stream.codec_context.flush_buffers()
                skipped = False
            # The next key frame mends a damaged one.
            with suppress(av.error.InvalidDataError):
                for frame in packet.decode():
                    self._offer(screen, partial(_itself, frame), backlog.lag)
                    decoded_at = now
            if now - decoded_at > _UNDECODABLE_TIMEOUTS * self._timeout:
                raise FeedFault("The camera sends data, but no picture can be decoded from it.")

    def _offer(self, screen: Screen, decode: Callable[[], VideoFrame], lag: float) -> None:
        self._health.saw_frame(lag_seconds=lag)
        if self._newest.put(FeedPicture(self._name, screen, decode)):
            self._health.dropped_frame()


def _itself(frame: VideoFrame) -> VideoFrame:
    return frame


def _stamp(packet: Packet[VideoStream]) -> float | None:
    ticks = packet.pts if packet.dts is None else packet.dts
    return None if ticks is None or not packet.time_base else float(ticks * packet.time_base)


def _at_their_own_pace(
    packets: Iterator[Packet[VideoStream]], stream: VideoStream, stopping: threading.Event
) -> Iterator[Packet[VideoStream]]:
    step = 1 / float(stream.guessed_rate or _USUAL_FPS)
    due, last_stamp = time.monotonic() - step, None
    for packet in packets:
        stamp = _stamp(packet)
        due += step if stamp is None or last_stamp is None else max(0, stamp - last_stamp)
        last_stamp = stamp
        stopping.wait(max(0, due - time.monotonic()))
        yield packet
