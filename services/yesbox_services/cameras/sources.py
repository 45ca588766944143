"""Opens an address with FFmpeg, within limits, and says in our own words why that failed."""

import errno
import sys
import time

import av
import av.logging
from av.container import InputContainer

from yesbox_services.cameras.address import DEVICE_PREFIX, Address, Kind

# FFmpeg's log repeats the URL with its password, and PyAV copies the log into exceptions.
av.logging.set_level(None)

# Neither a redirect nor a playlist may lead to a file. Formats that name other files are left out.
_OPTIONS: dict[Kind, dict[str, str]] = {
    Kind.RTSP: {
        "protocol_whitelist": "rtsp,rtsps,tcp,tls",
        # UDP loses packets on a busy machine, and its ports are seldom open to a container.
        "rtsp_transport": "tcp",
        "allowed_media_types": "video",
    },
    Kind.HTTP: {
        "protocol_whitelist": "http,https,tcp,tls",
        "format_whitelist": "mpjpeg,mjpeg,jpeg_pipe,mpegts,flv,mov,matroska,avi,h264,hevc",
        # A proxy from the environment would see the password.
        "http_proxy": "",
    },
    Kind.FILE: {"protocol_whitelist": "file"},
    Kind.DEVICE: {},
}
_ANALYSIS_MICROSECONDS = 1_000_000

_REFUSED_PASSWORD = "The camera refused the user or the password. Add it again with the right ones."
_NO_ANSWER = "The camera did not answer in time. It may be frozen or switched off."
_NO_VIDEO = "The address gives no video that can be read. A playlist or a web page will not do."
_CAUSES_BY_TYPE: dict[type[Exception], str] = {
    av.error.HTTPUnauthorizedError: _REFUSED_PASSWORD,
    av.error.HTTPForbiddenError: _REFUSED_PASSWORD,
    av.error.HTTPNotFoundError: "The camera has no stream at that path.",
    av.error.HTTPBadRequestError: "The camera refused the request. Check the path.",
    av.error.InvalidDataError: _NO_VIDEO,
}
_CAUSES_BY_NUMBER: dict[int | None, str] = {
    errno.ECONNREFUSED: "The connection was refused. Check the host and the port.",
    errno.ECONNRESET: "The camera broke off the connection.",
    errno.ETIMEDOUT: _NO_ANSWER,
    errno.EPIPE: "The camera broke off the connection.",
    errno.EHOSTUNREACH: "The host cannot be reached.",
    errno.ENETUNREACH: "The host cannot be reached.",
    errno.EIO: "The host was not found, or the connection failed.",
    errno.EINVAL: _NO_VIDEO,
    errno.ENOENT: "There is no such file or device.",
    errno.EACCES: "There is no permission to read it.",
    errno.EBUSY: "Another program is using the device.",
}


class FeedFault(Exception):
    """Its message is a line for the camera's status."""


def open_source(address: Address, timeout: float) -> InputContainer:
    """The container has a video stream with a decoder."""
    options = _OPTIONS[address.kind] | {"analyzeduration": str(_ANALYSIS_MICROSECONDS)}
    target, format_name = address.url, None
    if address.kind is Kind.FILE:
        target = f"file:{target}"
    elif address.kind is Kind.DEVICE:
        target, format_name, options = _device(target.removeprefix(DEVICE_PREFIX))
    # Some cameras put off refusing a password, to slow down guessing.
    patience, began = 2 * timeout, time.monotonic()
    try:
        container = av.open(
            target, "r", format_name, container_options=options, timeout=(patience, timeout)
        )
    except av.FFmpegError:
        # FFmpeg names a timeout after whatever it was in the middle of.
        if time.monotonic() - began < patience:
            raise
        raise FeedFault(_NO_ANSWER) from None
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise FeedFault(_NO_VIDEO)
    return container


def cause_of(error: Exception) -> str:
    """Never takes the error's own text, which holds the URL."""
    if isinstance(error, FeedFault):
        return str(error)
    if not isinstance(error, av.FFmpegError):
        return f"Reading failed with {type(error).__name__}."
    known = _CAUSES_BY_TYPE.get(type(error)) or _CAUSES_BY_NUMBER.get(error.errno)
    return known or f"Reading failed: {error.strerror}."


def _device(name: str) -> tuple[str, str, dict[str, str]]:
    if sys.platform == "darwin":
        # Its default of 29.97 is a rate that few cameras offer.
        return name, "avfoundation", {"framerate": "30"}
    if sys.platform == "win32":
        return f"video={name}", "dshow", {}
    return f"/dev/video{name}" if name.isdecimal() else name, "v4l2", {}
