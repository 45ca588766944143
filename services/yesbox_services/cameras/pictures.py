"""A frame as it arrived. Most are dropped, so each is converted only as far as it is needed."""

import io
import time
from collections.abc import Callable
from functools import cached_property

import av
import numpy as np
from av.packet import Packet
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter
from PIL import Image

from yesbox.formats.video import MAX_FRAME_PIXELS
from yesbox.formats.video_picture import Display
from yesbox_services.cameras.scene import THUMBNAIL_WH
from yesbox_vision.boxes import Pixels
from yesbox_vision.images import UnreadableImage, decode_image, inspect_image, render_jpeg

_JPEG_QUALITY = 90


class Picture:
    """`thumbnail`, `file` and `size_wh` raise `UnreadableImage` for a damaged frame."""

    def __init__(self) -> None:
        self.arrived = time.time()

    @property
    def thumbnail(self) -> Pixels:
        """Grey, of `THUMBNAIL_WH`."""
        raise NotImplementedError

    @property
    def file(self) -> bytes:
        """What is detected on, and stored."""
        raise NotImplementedError

    @property
    def size_wh(self) -> tuple[int, int]:
        raise NotImplementedError

    def jpeg(self) -> bytes:
        """For a browser."""
        return self.file


class Screen:
    """Shows one connection's frames as a player would, at whatever size they come."""

    def __init__(self, pixel_aspect: av.AVRational) -> None:
        self._pixel_aspect = pixel_aspect
        self._last: tuple[tuple[int, int], Display] | None = None

    def display_for(self, frame: VideoFrame) -> Display:
        if self._last is None or self._last[0] != (frame.width, frame.height):
            self._last = (frame.width, frame.height), Display(frame, self._pixel_aspect)
        return self._last[1]


class FeedPicture(Picture):
    def __init__(self, camera: str, screen: Screen, decode: Callable[[], VideoFrame]) -> None:
        super().__init__()
        self._camera, self._screen, self._decode = camera, screen, decode
        self._decoded: tuple[VideoFrame, Display] | None = None

    @cached_property
    def thumbnail(self) -> Pixels:
        frame, _ = self._frame()
        small = VideoReformatter().reformat(frame, *THUMBNAIL_WH, "gray", interpolation="AREA")
        return np.array(small.to_ndarray(), np.uint8)

    @cached_property
    def file(self) -> bytes:
        (frame, display), buffer = self._frame(), io.BytesIO()
        # Images are known by their bytes. The comment keeps two equal frames apart.
        comment = f"{self._camera} {self.arrived:.6f}".encode()
        image = display.picture(frame, VideoReformatter())
        image.save(buffer, "JPEG", quality=_JPEG_QUALITY, comment=comment)
        return buffer.getvalue()

    @property
    def size_wh(self) -> tuple[int, int]:
        _, display = self._frame()
        return display.width, display.height

    def _frame(self) -> tuple[VideoFrame, Display]:
        if self._decoded is None:
            frame = self._decode()
            if frame.width * frame.height > MAX_FRAME_PIXELS:
                limit = MAX_FRAME_PIXELS // 10**6
                raise UnreadableImage(f"the frames are larger than the limit of {limit} megapixels")
            self._decoded = frame, self._screen.display_for(frame)
        return self._decoded


class PushedPicture(Picture):
    def __init__(self, data: bytes) -> None:
        super().__init__()
        self._data = data
        self._info = inspect_image(data)

    @cached_property
    def thumbnail(self) -> Pixels:
        image = Image.fromarray(decode_image(self._data, min_long_side=2 * THUMBNAIL_WH[0]))
        return np.array(image.convert("L").resize(THUMBNAIL_WH, Image.Resampling.BOX))

    @property
    def file(self) -> bytes:
        return self._data

    @property
    def size_wh(self) -> tuple[int, int]:
        return self._info.width, self._info.height

    def jpeg(self) -> bytes:
        return render_jpeg(self._data, None, max(self.size_wh))


def decode_mjpeg(data: bytes) -> VideoFrame:
    """By FFmpeg, because many cameras leave out the tables that a JPEG file has."""
    try:
        return av.CodecContext.create("mjpeg", "r").decode(Packet(data))[0]
    except (av.FFmpegError, IndexError):
        raise UnreadableImage("the frame is damaged") from None
