"""What the SDK returns about the labels as a whole: doubts, history, reviewers and audits."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from yesbox.types import Label


@dataclass(frozen=True)
class BrowsedLabel:
    label: Label
    image_id: str
    image_width: int
    image_height: int
    doubt: float  # 0 if the model finds that very box, 1 if it finds nothing of the class there.


@dataclass(frozen=True)
class LabelPage:
    labels: tuple[BrowsedLabel, ...]
    next_page_token: str  # Empty on the last page.
    images_unchecked: int  # Until the model has looked at these, the order may change.


@dataclass(frozen=True)
class HistoryPoint:
    time: datetime
    boxes: int


@dataclass(frozen=True)
class History:
    points: tuple[HistoryPoint, ...]  # Oldest first.
    review_seconds: float  # As reviewers' pages and scripts have reported it.


@dataclass(frozen=True)
class Reviewer:
    name: str
    tasks: int
    seconds: float
    checks: int  # Known-answer crops that were answered.
    checks_right: int

    @property
    def accuracy(self) -> float | None:
        return self.checks_right / self.checks if self.checks else None


class AuditState(StrEnum):
    SAMPLING = "sampling"
    ACCEPTED = "accepted"
    FAILED = "failed"  # The rest of the band went back to ordinary review.
    REVOKED = "revoked"


@dataclass(frozen=True)
class AuditCounts:
    class_name: str
    band: int
    seen: int
    wrong: int


@dataclass(frozen=True)
class Audit:
    number: int
    state: AuditState
    precision: float
    model_version: int | None
    sample_size: int  # How many must be seen before the next decision, or were before the last.
    accepted: int  # Boxes accepted unseen.
    most_wrong: int  # The most of those that can be wrong, by the bound.
    classes: tuple[AuditCounts, ...]  # The bound is on all of them together.


@dataclass(frozen=True)
class TagSummary:
    changed: int
    # Images that have an accepted box of a class said to be absent. The box stands.
    contradicted_image_ids: tuple[str, ...] = ()
