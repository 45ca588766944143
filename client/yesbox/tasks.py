"""The three questions that the loop asks, and the answers to them."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import InitVar, dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, TypeAlias

from yesbox.errors import NotReady
from yesbox.types import Box, Label, ScoredBox, Source

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

DEFAULT_REVIEWER = "sdk"

# Takes a region (None for the whole image) and the length of the long side; returns a JPEG.
Renderer: TypeAlias = Callable[[Box | None, int], bytes]


@dataclass(frozen=True)
class TaskImage:
    """An image that a task is about. Its pixels are fetched on request."""

    id: str
    width: int
    height: int
    renderer: InitVar[Renderer | None] = None

    def __post_init__(self, renderer: Renderer | None) -> None:
        # Not a field, so that `asdict`, `repr` and comparisons see only data.
        object.__setattr__(self, "_renderer", renderer)

    def jpeg(self, region: Box | None = None, *, long_side: int | None = None) -> bytes:
        """The upright image or a region of it, by default at the image's own scale."""
        renderer: Renderer | None = vars(self)["_renderer"]
        if renderer is None:
            raise NotReady(f"Image {self.id} was not handed out by a project, so has no pixels.")
        shown = region or Box(0, 0, self.width, self.height)
        return renderer(region, long_side or max(round(max(shown.width, shown.height)), 1))

    def pixels(
        self, region: Box | None = None, *, long_side: int | None = None
    ) -> "NDArray[np.uint8]":
        """As `jpeg`, decoded to RGB of shape (height, width, 3)."""
        import numpy as np
        from PIL import Image

        with Image.open(io.BytesIO(self.jpeg(region, long_side=long_side))) as picture:
            return np.array(picture.convert("RGB"))


@dataclass(frozen=True)
class Crop:
    """A proposed box that awaits a verdict."""

    id: str
    image: TaskImage
    class_name: str
    box: Box
    score: float  # The detector's own score.
    probability: float  # The estimated chance that it is accepted.
    source: Source | None = None
    model_version: int | None = None
    track: str = ""  # Shared by crops of one object in a video. A yes spreads between two of them.
    look: int = 0  # A hash of its appearance: the fewer bits differ, the more alike two crops are.

    def jpeg(self, *, context: float = 0.0, long_side: int | None = None) -> bytes:
        """The box, with `context` times its width or height added on each side."""
        return self.image.jpeg(self.box.padded(context), long_side=long_side)

    def pixels(self, *, context: float = 0.0, long_side: int | None = None) -> "NDArray[np.uint8]":
        """As `jpeg`, decoded to RGB of shape (height, width, 3)."""
        return self.image.pixels(self.box.padded(context), long_side=long_side)


@dataclass(frozen=True)
class Page:
    """Crops of one class, likeliest first."""

    id: str
    class_name: str
    crops: tuple[Crop, ...]
    corrections_invited: int = 0  # How many loose boxes the loop would like corrected.
    # A shuffled sample that decides about unseen boxes. Any answer but yes counts as wrong.
    audit: bool = False


@dataclass(frozen=True)
class Drawing:
    """A request to box every object of some classes in one image."""

    id: str
    image: TaskImage
    class_names: tuple[str, ...]
    labels: tuple[Label, ...] = ()  # The boxes that it has already.
    sweep: bool = False  # The boxes are probably all there, and the question is whether they are.
    hints: tuple[ScoredBox, ...] = ()  # Candidates that were too doubtful to ask about.
    missed_class_names: tuple[str, ...] = ()  # It is tagged with these, and has no box of them.


@dataclass(frozen=True)
class Correction:
    """A request to tighten a box that was called loose."""

    id: str
    crop: Crop


Task: TypeAlias = Page | Drawing | Correction


class Verdict(StrEnum):
    YES = "yes"
    NO = "no"  # Not this box for this class; it says nothing of what else is there.
    LOOSE = "loose"  # The right object; a `Correction` follows.
    SKIP = "skip"  # No opinion.


@dataclass(frozen=True)
class Relabel:
    """A good box on an object of another class."""

    class_name: str


@dataclass(frozen=True)
class DrawnBox:
    class_name: str
    box: Box
    replaces: str = ""  # The id of the label that it corrects, if any.
    crowd: bool = False
    difficult: bool = False


@dataclass(frozen=True)
class ImageEdit:
    boxes: Sequence[DrawnBox] = ()
    removed_label_ids: Sequence[str] = ()
    complete: bool | None = None  # Whether every object is now boxed; None leaves it as it was.


# True and False stand for yes and no.
CropAnswer: TypeAlias = bool | Verdict | Relabel
# One answer for each crop in order, or answers by crop id, where those left out are skipped.
PageAnswer: TypeAlias = Sequence[CropAnswer] | Mapping[str, CropAnswer]
# The tight box, a box of another class, `Verdict.NO` if it is no object, or `Verdict.SKIP`.
CorrectionAnswer: TypeAlias = Box | DrawnBox | Verdict
