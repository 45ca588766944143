"""Compares what the loop accepted with the truth."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from yesbox.formats import Annotation
from yesbox.simulation.entries import MODELLED_SECONDS, Entry
from yesbox.simulation.matching import is_excused, match_boxes
from yesbox.simulation.truth import Truth
from yesbox.types import Box, Label, Origin


@dataclass(frozen=True)
class ScoredLabel:
    image_id: str
    label: Label
    iou: float | None  # With the true box that it matches; None if it is wrong.

    @property
    def correct(self) -> bool:
        return self.iou is not None

    @property
    def by_hand(self) -> bool:
        return self.label.origin in (Origin.DRAWN, Origin.CORRECTED)


@dataclass(frozen=True)
class CurvePoint:
    modelled_seconds: float
    found: int


def score_labels(truth: Truth, labels: Mapping[str, Sequence[Label]]) -> Iterator[ScoredLabel]:
    """`labels` is by image id. Those that fit only an ignored box are left out."""
    for image_id, image in truth.images.items():
        accepted = labels.get(image_id, ())
        matches = match_boxes(accepted, image.boxes)
        true_box_of = {index: image.boxes[true].box for true, index in matches.items()}
        for index, label in enumerate(accepted):
            if index in true_box_of:
                yield ScoredLabel(image_id, label, label.box.iou(true_box_of[index]))
            elif not is_excused(label, image.ignored):
                yield ScoredLabel(image_id, label, None)


def unaided_ious(scored: Iterable[ScoredLabel]) -> list[float]:
    """Of the correct boxes that were neither drawn nor corrected, as those are exact."""
    return [each.iou for each in scored if each.iou is not None and not each.by_hand]


def found_curve(
    truth: Truth, entries: Sequence[Entry], scored: Sequence[ScoredLabel]
) -> list[CurvePoint]:
    """Replays the answers: the true boxes found after each task, against modelled time."""
    accepted: defaultdict[str, list[Annotation]] = defaultdict(list)
    found_in: defaultdict[str, int] = defaultdict(int)
    points: dict[str, CurvePoint] = {}
    unseen = _unseen_by_last_seen(scored)
    seconds, found = 0.0, 0
    for entry in entries:
        seconds += MODELLED_SECONDS[entry.kind]
        if entry.accepts_box and entry.box:
            gained = [(entry.image_id, Annotation(entry.class_name, entry.box))]
            for image_id, box in gained + unseen.pop((entry.image_id, entry.box), []):
                accepted[image_id].append(box)
                matched = len(match_boxes(accepted[image_id], truth.images[image_id].boxes))
                found += matched - found_in[image_id]
                found_in[image_id] = matched
        points[entry.task_id] = CurvePoint(seconds, found)
    return [CurvePoint(0.0, 0), *points.values()]


def _unseen_by_last_seen(
    scored: Sequence[ScoredLabel],
) -> dict[tuple[str, Box], list[tuple[str, Annotation]]]:
    """Audited and tracked boxes are no answers. Each came with the last box accepted before it."""
    unseen = defaultdict(list)
    last_seen = ("", Box(0, 0, 0, 0))
    # Ids are places in the verdict log.
    for each in sorted(scored, key=lambda each: (len(each.label.id), each.label.id)):
        if each.label.origin in (Origin.AUDITED, Origin.TRACKED):
            box = Annotation(each.label.class_name, each.label.box)
            unseen[last_seen].append((each.image_id, box))
        else:
            last_seen = (each.image_id, each.label.box)
    return unseen
