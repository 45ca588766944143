"""What the SDK returns: frozen dataclasses that name classes, and enums that are strings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple


class Box(NamedTuple):
    """Corners in pixels of the upright (EXIF-applied) image, from its top left corner."""

    x1: float
    y1: float
    x2: float
    y2: float

    @property
    def width(self) -> float:
        return self.x2 - self.x1

    @property
    def height(self) -> float:
        return self.y2 - self.y1

    @property
    def area(self) -> float:
        """0 if the corners are swapped."""
        return max(self.width, 0.0) * max(self.height, 0.0)

    def intersection(self, other: "Box") -> float:
        """The area that both boxes cover."""
        width = min(self.x2, other.x2) - max(self.x1, other.x1)
        height = min(self.y2, other.y2) - max(self.y1, other.y1)
        return width * height if width > 0 and height > 0 else 0.0

    def iou(self, other: "Box") -> float:
        """Intersection over union; 0 for boxes with no area."""
        shared = self.intersection(other)
        return shared / (self.area + other.area - shared) if shared else 0.0

    def padded(self, share: float) -> "Box":
        """Grown on each side by a share of its own width or height."""
        across, down = self.width * share, self.height * share
        return Box(self.x1 - across, self.y1 - down, self.x2 + across, self.y2 + down)


class Start(StrEnum):
    """Where the first candidates of a class come from."""

    AUTO = "auto"
    EXAMPLES = "examples"
    PRETRAINED = "pretrained"
    VIRTUAL = "virtual"
    TAGS = "tags"


class Origin(StrEnum):
    """How a box came to be accepted."""

    DRAWN = "drawn"
    CORRECTED = "corrected"
    VERIFIED = "verified"
    IMPORTED = "imported"
    TRACKED = "tracked"
    AUDITED = "audited"


class Source(StrEnum):
    """What proposed a candidate."""

    TRAINED = "trained"
    PRETRAINED = "pretrained"
    IMPORTED = "imported"


class ImageState(StrEnum):
    UNTOUCHED = "untouched"
    PARTIAL = "partial"  # Likely candidates are still open, or nothing was accepted.
    REVIEWED = "reviewed"  # It has accepted boxes and no likely candidate is open.
    COMPLETE = "complete"  # A person or an import says that every object is boxed.


class Phase(StrEnum):
    EMPTY = "empty"  # The project has no image or no class.
    REVIEWING = "reviewing"  # Tasks are waiting or out with reviewers.
    WORKING = "working"  # Nothing to ask until mining or training has got further.
    FINISHED = "finished"  # More verifying will not pay.
    BLOCKED = "blocked"  # Background work failed; see `Progress.problem`.


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class ObjectClass:
    id: int
    name: str
    pretrained_label: str  # The pretrained detector's name for it; empty if it needs examples.
    guideline: str = ""  # What counts as one, and how to box it. Reviewers see this.
    source_label: str = ""  # The synthetic set's name for it, if it starts from one.


@dataclass(frozen=True)
class ProjectInfo:
    id: str
    name: str
    classes: tuple[ObjectClass, ...]
    start: Start
    detector: str
    pretrained_model: str
    seed: int
    image_count: int
    precision: float | None = None  # At which an audit may accept boxes unseen; None for never.
    votes: int = 1  # How many reviewers must agree on a crop.
    check_share: float = 0.0  # Of crops whose answer is known already, to measure reviewers by.
    source_project_id: str = ""  # Holds the synthetic set; empty for the rendered street.
    merged_into: Mapping[int, int] = field(default_factory=dict, hash=False)  # By class id.

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(object_class.name for object_class in self.classes)


@dataclass(frozen=True)
class Moment:
    """Where a frame belongs."""

    clip: str  # The video's or the camera's name.
    frame: int  # From 1, rising with time.
    seconds: float  # Since the video began, or for a camera since 1970.
    live: bool = False  # From a camera.

    @property
    def block(self) -> str:
        """Names a stretch of time whose frames are too alike to go into different splits."""
        return f"{self.clip} {int(self.seconds // (600 if self.live else 10))}"


@dataclass(frozen=True)
class Image:
    id: str  # SHA-256 of the original bytes, in hex.
    names: tuple[str, ...]  # Every name that these bytes were added under.
    width: int
    height: int
    split: str
    moment: Moment | None = None  # None for a photo.


@dataclass(frozen=True)
class Label:
    """An accepted box."""

    id: str
    class_name: str
    box: Box
    origin: Origin
    reviewer: str = ""
    source: Source | None = None  # None for drawn and imported boxes.
    model_version: int | None = None  # The trained model that proposed it.
    crowd: bool = False
    difficult: bool = False


@dataclass(frozen=True)
class ScoredBox:
    class_name: str
    box: Box
    score: float


@dataclass(frozen=True)
class ImageLabels:
    """All that has been said about one image."""

    image_id: str
    state: ImageState
    labels: tuple[Label, ...]
    rejected: tuple[ScoredBox, ...]  # Each means "not this box for this class".
    undecided: tuple[ScoredBox, ...]  # On a page, awaiting a correction, or skipped.
    complete_classes: tuple[str, ...]
    present_classes: tuple[str, ...] = ()  # By a tag.

    @property
    def tags(self) -> dict[str, bool]:
        """Whether each class is in it, as far as tags and boxes say."""
        present = (*self.present_classes, *(label.class_name for label in self.labels))
        return dict.fromkeys(self.complete_classes, False) | dict.fromkeys(present, True)


@dataclass(frozen=True)
class ClassProgress:
    class_name: str
    boxes: int
    likely_candidates: int


@dataclass(frozen=True)
class Progress:
    phase: Phase
    activity: str  # One sentence on what is going on.
    problem: str  # Why the project is blocked, if it is.
    images: int
    images_mined: int
    images_reviewed: int
    images_complete: int
    boxes: int
    boxes_by_origin: Mapping[str, int]
    classes: tuple[ClassProgress, ...]
    crops_judged: int
    likely_candidates: int
    estimated_remaining: float  # It cannot count objects that no model proposes.
    log_position: int
    model_version: int | None
    tags: int = 0  # Those that say "present".


@dataclass(frozen=True)
class Job:
    """A training job, as it stood when it was read."""

    id: str
    state: JobState
    detector: str
    stage: str
    fraction_done: float
    error: str
    model_version: int | None  # Set once it has succeeded.
    created: datetime
    seconds: float

    @property
    def ended(self) -> bool:
        return self.state not in (JobState.QUEUED, JobState.RUNNING)


@dataclass(frozen=True)
class Model:
    version: int
    detector: str
    in_use: bool
    class_names: tuple[str, ...]  # In the order of the exported file's labels.
    log_position: int  # The place in the verdict log that it learnt from.
    training_images: int
    training_boxes: int
    held_out_ap50: float | None  # From 0 to 100; None if too few verdicts were held out.
    note: str  # Why it was or was not put in use.
    created: datetime
    device: str
    from_source: bool = False  # It learnt from a synthetic set alone.
    file_suffix: str = ".onnx"  # Of the exported file.


@dataclass(frozen=True)
class ImageDetections:
    """What a model found in one file, best first, or why the file was refused."""

    name: str
    width: int = 0
    height: int = 0
    detections: tuple[ScoredBox, ...] = ()
    refusal: str = ""


@dataclass(frozen=True)
class MissRate:
    """In percent, against false positives an image (FPPI), by the Caltech matching rules."""

    average: float  # The mean from 0.1 to 1 FPPI, as Vázquez et al. take it.
    log_average: float  # Dollár's geometric mean from 0.01 to 1.
    reasonable: bool  # With the height filter and the aspect ratio for pedestrians.
    fppi: tuple[float, ...]
    miss_rate: tuple[float, ...]


@dataclass(frozen=True)
class ClassScore:
    class_name: str
    ap: float
    ap50: float
    true_boxes: int
    voc07_ap: float = 0.0
    voc_ap: float = 0.0
    miss_rate: MissRate | None = None  # None if the filter leaves no true box.


@dataclass(frozen=True)
class Evaluation:
    """Scores from 0 to 100, averaged over the classes that have a true box."""

    ap: float
    ap50: float
    ap75: float
    classes: tuple[ClassScore, ...]
    model_version: int
    images: int
    unknown_classes: tuple[str, ...]  # In the truth but not in the model, and so not scored.
    refused: Mapping[str, str]  # File names, with the reason that each was left out.
    voc07_ap: float = 0.0  # PASCAL VOC's 11-point AP.
    voc_ap: float = 0.0  # Its all-point AP.
    # The AP50 that mending each of TIDE's six kinds of error would gain.
    errors: Mapping[str, float] = field(default_factory=dict)
