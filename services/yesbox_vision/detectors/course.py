"""All that one training is given, whatever the detector."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from yesbox_vision.boxes import Floats
from yesbox_vision.detectors import DetectorOptions, TrainedModel
from yesbox_vision.detectors.lessons import LabelledImage, ReportProgress
from yesbox_vision.detectors.quick.extractor import Features
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec

LoadFeatures = Callable[[LabelledImage, FeatureSpec], Features]


class Effort(StrEnum):
    # Seconds, however large the project.
    ROUND = "round"
    # On every image, for the loop's last model.
    THOROUGH = "thorough"
    # Longer still, when a user asks for it.
    FULL = "full"


class LoadRegions(Protocol):
    def __call__(
        self, image: LabelledImage, *, selective_search: bool, pretrained: bool, near: Floats | None
    ) -> Floats:
        """Boxes that may hold any object, in fractions of the image and always in one order.

        With `near`, only those that overlap one of these areas. Threads may call it side by side.
        """


class Checkpoints(Protocol):
    """Lets another worker go on with a job. It is given the same course."""

    def load(self) -> bytes | None: ...

    def save_if_due(self, state: Callable[[], bytes]) -> None:
        """Call it often. `state` is called only when the last checkpoint is old."""


class NoCheckpoints:
    def load(self) -> bytes | None:
        return None

    def save_if_due(self, state: Callable[[], bytes]) -> None:
        pass


@dataclass(frozen=True)
class Course:
    # Those with a box, a no or a tag. At least one has a box or is tagged with a class.
    images: Sequence[LabelledImage]
    # What the images' labels index.
    class_ids: Sequence[int]
    options: DetectorOptions
    load_features: LoadFeatures
    load_regions: LoadRegions
    effort: Effort = Effort.FULL
    seed: int = 0
    # The model in use, to start from, if it is of this detector.
    previous: TrainedModel | None = None
    # Lists the images about which nothing has been said.
    list_untouched: Callable[[], Sequence[LabelledImage]] = tuple
    report: ReportProgress = lambda stage, done: None
    checkpoints: Checkpoints = field(default_factory=NoCheckpoints)
    # Training adds sentences here that users should see beside the model.
    notes: list[str] = field(default_factory=list)
