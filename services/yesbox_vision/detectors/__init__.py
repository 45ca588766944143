"""The detectors that a project can train.

Each is a folder with three modules, imported only when needed since training loads torch:
`options.Options`, `model.read(data) -> TrainedModel` and `training.train(course) -> TrainedModel`.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from pydantic import BaseModel, ConfigDict, ValidationError

if TYPE_CHECKING:
    from yesbox_vision.detectors.course import Course

_FOLDERS = {"quick": "quick", "hog": "hog", "faster-rcnn": "faster_rcnn"}
DETECTOR_NAMES = tuple(_FOLDERS)


class CannotLearn(ValueError):
    """The labels are not enough for this detector. The message says what to add."""


class TrainedModel(Protocol):
    @property
    def class_ids(self) -> tuple[int, ...]:
        """The class of each label, in order."""

    @property
    def file_suffix(self) -> str:
        """Of what `export` returns."""

    def to_bytes(self) -> bytes: ...

    def export(self, class_names: Sequence[str]) -> bytes:
        """The one file that users get, and that `inference.open_exported` runs."""


class DetectorOptions(BaseModel):
    """What `yesbox train --set NAME=VALUE` may change. Every field has a default."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def read_options(detector: str, given: Mapping[str, str]) -> DetectorOptions:
    """Raises ValueError with one line that says what to type instead."""
    kind: type[DetectorOptions] = _module(detector, "options").Options
    try:
        return kind.model_validate({name.replace("-", "_"): given[name] for name in given})
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            known = ", ".join(kind.model_fields) or "none"
            raise ValueError(f"{detector} has no setting {name!r}. It has: {known}.") from None
        raise ValueError(f"The setting {name} of {detector}: {first['msg']}.") from None


def read_model(detector: str, data: bytes) -> TrainedModel:
    """Raises ValueError for one that a newer yesbox has stored."""
    model: TrainedModel = _module(detector, "model").read(data)
    return model


def train(detector: str, course: "Course") -> TrainedModel:
    model: TrainedModel = _module(detector, "training").train(course)
    return model


def _module(detector: str, name: str) -> Any:
    if detector not in _FOLDERS:
        raise ValueError(f"There is no detector {detector!r}. Use {', '.join(DETECTOR_NAMES)}.")
    return import_module(f"{__name__}.{_FOLDERS[detector]}.{name}")
