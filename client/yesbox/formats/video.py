"""Finds the frames of a video without decoding them, and decodes the ones that are asked for."""

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import dropwhile, islice
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image

from yesbox.formats.sources import BadFile, SourceFile
from yesbox.formats.video_picture import Display

MAX_VIDEO_BYTES = 100 * 10**9
MAX_FRAMES = 999_999
MAX_FRAME_PIXELS = 64_000_000

# FFmpeg also knows playlists, which would make it open other files and URLs.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,h264,hevc,m4v"
_STATING_THEIR_LENGTH = ("mov", "matroska")
# The others keep only the order of decoding, which is not the order of showing if B-frames occur.
_STATING_TIMES = (*_STATING_THEIR_LENGTH, "mpegts", "flv")
_ASSUMED_RATE = 25
# A key frame that is fewer frames ahead is reached sooner by decoding than by seeking.
_WORTH_A_JUMP = 50
_BROKEN = "not a video, or a damaged one"


class _Key(NamedTuple):
    """A frame at which decoding can begin."""

    pts: int
    seek_to: int


@dataclass
class _Packets:
    """What the container says of the frames, in the order of decoding."""

    stamps: list[int | None] = field(default_factory=list)
    keys: list[_Key] = field(default_factory=list)
    checksum: int = 0
    cut_short: bool = False


class Video:
    """Frames are indexed from 0 in the order of showing. Raises `BadFile` if none can be shown."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        with _opened(file) as (container, stream):
            if (first := next(_decoded(container.demux(stream)), None)) is None:
                raise BadFile(file.name, _BROKEN)
            self.display = Display(first, stream.sample_aspect_ratio)
            tick, rate = float(stream.time_base or 0), float(stream.guessed_rate or _ASSUMED_RATE)
            # An interlaced frame may come as two packets.
            stamped = not first.interlaced_frame and (
                _kind(container) in _STATING_TIMES or not stream.codec_context.has_b_frames
            )
        self._check_size(self.display.width, self.display.height)
        with _opened(file) as (container, stream):
            packets = _list_packets(container, stream)
        self.checksum, self.cut_short = packets.checksum, packets.cut_short

        stamps, self._keys = _in_order(packets.stamps), packets.keys
        self._stamps: list[int] | None = None
        if stamped and stamps and first.pts in stamps and self._keys == sorted(self._keys):
            # What comes before the first frame lacks the key frame that it needs.
            self._stamps = stamps = stamps[stamps.index(first.pts) :]
            count = len(stamps)
        else:
            too_many = len(packets.stamps) > MAX_FRAMES
            counted = packets.stamps if too_many else self._stamps_by_decoding()
            stamps, self._keys, count = _in_order(counted), [], len(counted)
        if count > MAX_FRAMES:
            raise BadFile(file.name, f"longer than the limit of {MAX_FRAMES:,} frames; split it")
        self.seconds = [
            round((stamps[index] - stamps[0]) * tick if stamps and tick else index / rate, 6)
            for index in range(count)
        ]

    def key_before(self, index: int) -> int:
        """The index of the last frame up to this one at which decoding can begin."""
        key = self._key_for(index)
        return bisect_left(self._stamps or (), key.pts) if key else 0

    def frames_from(self, index: int) -> Generator[tuple[int, av.VideoFrame], None, None]:
        """Begins at that frame's key frame. Those that cannot be decoded are missing."""
        with _opened(self.file) as (container, stream):
            stream.codec_context.thread_type = "AUTO"
            packets = container.demux(stream)
            if self.key_before(index) and (key := self._key_for(index)):
                with suppress(av.FFmpegError):  # The packets before it are then read, not decoded.
                    container.seek(key.seek_to, stream=stream)
                packets = dropwhile(lambda packet: packet.pts != key.pts, packets)
            if self._stamps is None:
                yield from enumerate(_decoded(packets))
                return
            for frame in _decoded(packets):
                place = bisect_left(self._stamps, frame.pts or 0)
                if self._stamps[place : place + 1] == [frame.pts]:
                    yield place, frame

    def _key_for(self, index: int) -> _Key | None:
        if not self._stamps:
            return None
        passed = bisect_right(self._keys, self._stamps[index], key=lambda key: key.pts)
        return self._keys[passed - 1] if passed else None

    def _stamps_by_decoding(self) -> list[int | None]:
        with closing(self.frames_from(0)) as frames:
            return [frame.pts for _, frame in islice(frames, MAX_FRAMES + 1)]

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_FRAME_PIXELS:
            raise _too_large(self.file)


class Decoder:
    """Keeps its place in a video, so that frames asked for in order are decoded once."""

    def __init__(self, video: Video) -> None:
        self.video = video
        self._reformatter = VideoReformatter()
        self._may_jump = True
        self._begin(0)

    def picture(self, index: int) -> Image.Image | None:
        """None if the frame is damaged."""
        key = self.video.key_before(index) if self._may_jump else 0
        if index < self._asked or key > self._reached + _WORTH_A_JUMP:
            self._begin(key)
        frame = self._advance_to(index)
        if frame is None and self._jumped:
            # Some files seek past their target, or call frames key frames that are none.
            self._may_jump = False
            self._begin(0)
            frame = self._advance_to(index)
        try:
            return self.video.display.picture(frame, self._reformatter) if frame else None
        except av.FFmpegError:
            return None

    def _begin(self, index: int) -> None:
        self._frames, self._jumped = self.video.frames_from(index), index > 0
        self._asked, self._reached = index, -1
        self._frame: av.VideoFrame | None = None

    def _advance_to(self, index: int) -> av.VideoFrame | None:
        self._asked = index
        while self._reached < index:
            self._reached, self._frame = next(self._frames, (len(self.video.seconds), None))
        sound = self._reached == index and self._frame and not self._frame.is_corrupt
        return self._frame if sound else None


@contextmanager
def _opened(file: SourceFile) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    if file.size is not None and file.size > MAX_VIDEO_BYTES:
        raise BadFile(file.name, f"larger than the limit of {MAX_VIDEO_BYTES / 1e9:g} GB")
    with file.open(MAX_VIDEO_BYTES) as source:
        if file.size == 0:
            raise BadFile(file.name, "the file is empty")
        options = {"format_whitelist": _CONTAINERS}
        try:
            with av.open(source, "r", container_options=options) as media:
                stream = media.streams.best("video")
                if not isinstance(stream, av.VideoStream) or not stream.codec_context:
                    raise BadFile(file.name, "it holds no video in a known codec")
                if stream.codec_context.width * stream.codec_context.height > MAX_FRAME_PIXELS:
                    raise _too_large(file)
                yield media, stream
        except av.FFmpegError as error:
            raise BadFile(file.name, _BROKEN) from error


def _too_large(file: SourceFile) -> BadFile:
    limit = MAX_FRAME_PIXELS // 10**6
    return BadFile(file.name, f"its frames are larger than the limit of {limit} megapixels")


def _kind(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def _decoded(packets: "Iterator[av.Packet[av.VideoStream]]") -> Iterator[av.VideoFrame]:
    """Goes on past a damaged packet, and ends where the file can be read no further."""
    with suppress(av.FFmpegError):
        for packet in packets:
            try:
                frames = packet.decode()
            except av.FFmpegError:
                continue
            yield from frames


def _list_packets(container: InputContainer, stream: av.VideoStream) -> _Packets:
    found = _Packets()
    end = 0.0  # In seconds, of any stream: the sound may outlast the pictures.
    torn = False
    try:
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                end = max(end, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
            if not packet.size or packet.stream_index != stream.index:
                continue
            found.checksum, torn = zlib.crc32(packet, found.checksum), packet.is_corrupt
            if packet.is_keyframe and packet.pts is not None:
                seek_to = packet.pts if packet.dts is None else min(packet.pts, packet.dts)
                found.keys.append(_Key(packet.pts, seek_to))
            if not packet.is_discard:  # As are the frames that an editor has trimmed off.
                found.stamps.append(packet.pts)
            if len(found.stamps) > MAX_FRAMES:
                return found
    except av.FFmpegError:
        found.cut_short = True
    if torn:
        del found.stamps[-1:]
    stated = (container.duration or 0) / av.time_base
    # The last frame's own duration is often left out.
    slack = max(0.5, 2 * end / max(len(found.stamps), 1))
    found.cut_short |= torn or (_kind(container) in _STATING_THEIR_LENGTH and end + slack < stated)
    return found


def _in_order(stamps: list[int | None]) -> list[int] | None:
    """None unless each frame has a time of its own."""
    known = {stamp for stamp in stamps if stamp is not None}
    return sorted(known) if len(known) == len(stamps) else None
