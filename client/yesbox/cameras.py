"""What the SDK tells of cameras."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from yesbox.types import ScoredBox

MAX_FRAME_BYTES = 12_000_000


class CameraState(StrEnum):
    CONNECTING = "connecting"
    LIVE = "live"
    DOWN = "down"  # It is tried again and again; see `Camera.cause`.
    ENDED = "ended"  # A video has been played to its end, or nobody is pushing frames.


@dataclass(frozen=True)
class Camera:
    """A camera and its health. The counts are since it was added."""

    name: str
    address: str  # Without its password. Empty if its frames are pushed.
    state: CameraState
    cause: str  # One line on why it is down, or its frames are not detected on or stored.
    fps: float  # Frames that arrive in a second, of late.
    frames_seen: int
    frames_dropped: int  # A newer one came before the detector was free.
    frames_still: int  # Passed over, because nothing had moved.
    frames_detected: int
    frames_kept: int  # Stored for review.
    last_frame: datetime | None
    keep_per_minute: float  # Its budget.
    changed: bool  # A lasting change in its scene or scores has doubled its share of the review.
    width: int
    height: int
    lag_seconds: float  # How far reading is behind the camera's own clock.


@dataclass(frozen=True)
class LiveBox(ScoredBox):
    track: str  # Shared by the boxes of one object in neighbouring frames.


@dataclass(frozen=True)
class LiveDetections:
    """What was found in one frame, likeliest first."""

    camera: str
    frame: int  # Rises with time.
    time: datetime  # When the frame arrived.
    width: int = 0
    height: int = 0
    detections: tuple[LiveBox, ...] = ()
    model_version: int | None = None  # None if no trained model was used.
    image_id: str | None = None  # Set if the frame was kept for review.
    refusal: str = ""  # Why a pushed file was refused, if it was. Its `frame` is then 0.


@dataclass(frozen=True)
class CameraView:
    """A frame, with the boxes that were found in that very frame."""

    jpeg: bytes = field(repr=False)
    found: LiveDetections
