"""What any detector learns from: images with all that has been said about them."""

from collections.abc import Callable
from dataclasses import dataclass

from yesbox_vision.boxes import Detections, Flags, Floats, Integers, Pixels


@dataclass(frozen=True)
class LabelledImage:
    """Boxes are fractions of the image, and labels count from 0."""

    key: str
    size_wh: tuple[int, int]
    # Decodes it, at no less than the given long side if it is that large.
    pixels: Callable[[int], Pixels]
    boxes: Floats
    labels: Integers
    # Boxes placed by a person, or brought by an import.
    exact: Flags
    # Verified boxes of a pretrained detector, which are nearly as tight.
    tight: Flags
    rejected: Detections
    # Where there may well be an object: crowds, and candidates with no verdict yet.
    ignored: Floats
    # Every object is boxed.
    complete: bool
    # Classes that a tag says are in it, boxed or not.
    present: frozenset[int] = frozenset()
    # Classes of which every object is boxed. Those with no box are known to be absent.
    complete_labels: frozenset[int] = frozenset()

    @property
    def is_judged(self) -> bool:
        """Whether more than tags is known of it."""
        return bool(len(self.boxes) or len(self.rejected) or self.complete)

    @property
    def unboxed(self) -> frozenset[int]:
        """Classes that are in it, and have no box."""
        return self.present - set(self.labels.tolist())

    @property
    def absent(self) -> frozenset[int]:
        return self.complete_labels - set(self.labels.tolist())


# Told the step in a few words, and how much of the whole is done. It may raise, to stop training.
ReportProgress = Callable[[str, float], None]
