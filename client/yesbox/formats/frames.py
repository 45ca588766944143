"""Presents videos as JPEG files, each of which is decoded and encoded when it is read."""

import io
import math
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO, TYPE_CHECKING

from yesbox.errors import InvalidInput
from yesbox.formats.sources import BadFile, SourceFile
from yesbox.types import Moment

if TYPE_CHECKING:
    from yesbox.formats.video import Decoder, Video

DEFAULT_FPS = 10.0
EVERY_FRAME = 0.0

_JPEG_QUALITY = 92
# Containers round times, often to a millisecond.
_ROUNDING_SECONDS = 0.001


@dataclass(frozen=True)
class Clip:
    """The frames that were taken from one video."""

    frames: dict[int, SourceFile]  # By their numbers in the video, from 1.
    length: int  # In frames, taken or not.
    seconds: float
    width: int
    height: int
    stretch: tuple[float, ...]  # Across and down, to make its pixels square.
    fault: str  # Why its end is missing, if it is.


class Videos:
    """The videos among some files. Only the one that was read last is kept open."""

    def __init__(self, files: Iterable[SourceFile], fps: float = EVERY_FRAME) -> None:
        if not (math.isfinite(fps) and fps >= 0):
            raise InvalidInput(f"fps is a number of frames a second, or 0 for all; got {fps}.")
        self._fps = fps
        self._player = _Player()
        listed = list(files)
        self.files = [file for file in listed if file.is_video]
        # `clip.mov` may lie beside `clip.mp4`, or beside frames that were taken from it before.
        self._claims = Counter(_without_suffix(file) for file in self.files)
        self._claims.update(
            file.name.rpartition("_")[0]
            for file in listed
            if self.files and file.suffix == ".jpg" and file.path.stem[-6:].isdecimal()
        )

    def name_of_frames(self, video: SourceFile) -> str:
        """What comes before the number in its frames' names."""
        plain = _without_suffix(video)
        return plain if self._claims[plain] == 1 else video.name

    def open(self, file: SourceFile) -> Clip:
        """Raises `BadFile` if no frame of it can be shown."""
        from yesbox.formats.video import Video  # PyAV is slow to load.

        video, start = Video(file), self.name_of_frames(file)
        clip = clip_name(file.path.stem, video.checksum)
        frames = {}
        for index in _spaced(video.seconds, self._fps):
            name = f"{start}_{index + 1:06d}.jpg"
            opener = partial(self._player.jpeg, video, index, name)
            moment = Moment(clip, index + 1, video.seconds[index])
            frames[moment.frame] = SourceFile(name, None, opener, moment)
        length, shown = len(video.seconds), video.display
        fault = f"it is cut short or damaged after frame {length:,}" if video.cut_short else ""
        return Clip(
            frames, length, video.seconds[-1], shown.width, shown.height, shown.stretch, fault
        )


def clip_name(stem: str, checksum: int) -> str:
    """Cameras reuse file names, so the content tells apart the clips of separate imports."""
    return f"{stem[:150]}-{checksum:08x}"


def _without_suffix(file: SourceFile) -> str:
    return file.name.removesuffix(file.path.suffix)


def _spaced(seconds: Sequence[float], fps: float) -> Iterator[int]:
    """The index of the first frame in each 1/`fps` of a second."""
    taken = -1
    for index, time in enumerate(seconds):
        slot = math.floor((time + _ROUNDING_SECONDS) * fps) if fps else index
        if slot > taken:
            taken = slot
            yield index


class _Player:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._decoder: Decoder | None = None

    def jpeg(self, video: "Video", index: int, name: str) -> IO[bytes]:
        from yesbox.formats.video import Decoder

        with self._lock:
            # A decoder that an exception has interrupted is not put back.
            decoder, self._decoder = self._decoder, None
            if decoder is None or decoder.video is not video:
                decoder = Decoder(video)
            try:
                picture = decoder.picture(index)
            except BadFile as error:
                raise BadFile(name, error.cause) from error
            self._decoder = decoder
        if picture is None:
            raise BadFile(name, f"this frame of {video.file.name} is damaged")
        encoded = io.BytesIO()
        picture.save(encoded, "JPEG", quality=_JPEG_QUALITY)
        encoded.seek(0)
        return encoded
