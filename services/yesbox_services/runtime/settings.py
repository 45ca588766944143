"""What an operator may set, each as a YESBOX_* variable."""

from typing import Any, TypeVar

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from yesbox.errors import InvalidInput

Kind = TypeVar("Kind", bound=BaseSettings)


def from_variables(prefix: str) -> SettingsConfigDict:
    return SettingsConfigDict(
        env_prefix=prefix, env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )


def load(kind: type[Kind], **overrides: Any) -> Kind:
    """Names the variable that is wrong, and never its value, which may be a secret."""
    try:
        return kind(**overrides)
    except ValidationError as error:
        first = error.errors()[0]
        variable = f"{kind.model_config['env_prefix']}{first['loc'][0]}".upper()
        raise InvalidInput(f"{variable}: {first['msg'].removeprefix('Value error, ')}.") from None


class Settings(BaseSettings):
    model_config = from_variables("YESBOX_")

    # On loopback; 0 takes a free one.
    port: int = Field(default=0, ge=0, le=65535)
    log_level: str = Field(default="INFO", pattern="(?i)^(debug|info|warning|error)$")
    # How long calls and handlers in progress may go on once the process is told to stop.
    drain_seconds: float = Field(default=10, ge=0)
    # How long a call waits for another service that is not running to appear.
    peer_patience_seconds: float = Field(default=15, ge=0)
    # Tries of a handler that fails unexpectedly. The pause between them doubles.
    event_attempts: int = Field(default=4, ge=1)
    event_retry_seconds: float = Field(default=0.25, gt=0)
    max_file_bytes: int = Field(default=200_000_000, gt=0)
    # For each project. Features beyond it are computed again when they are needed.
    feature_cache_bytes: int = Field(default=4_000_000_000, ge=0)

    # How long a camera may go without a picture. It has twice as long to answer a connection.
    camera_timeout_seconds: float = Field(default=5, gt=0)
    # The most for one camera. Frames in between are dropped.
    camera_detections_per_second: float = Field(default=5, gt=0)
    # Frames that one replica of `cameras` has with the detector at once.
    camera_concurrent_detections: int = Field(default=1, ge=1)
    # For each project, the most frames that wait unjudged, and how long each may.
    camera_queue_frames: int = Field(default=2000, ge=1)
    camera_expiry_hours: float = Field(default=168, gt=0)
