"""The runs of Figure 4 and Table 4."""

from collections.abc import Iterator, Sequence

from yesbox_vision.detectors.faster_rcnn.team import join_team
from yesbox_vision.studies.meethal.photos import Photo, split_by_photo, without_repeats
from yesbox_vision.studies.meethal.proposal_recall import measure_proposals
from yesbox_vision.studies.meethal.report import Findings, write_report
from yesbox_vision.studies.meethal.runs import BOXES_ONLY, Arm, Study


def run_protocol(
    study: Study, voc2007: Sequence[Photo], voc2012: Sequence[Photo], percents: Sequence[float]
) -> Findings | None:
    """Takes the two trainval sets. Under torchrun, only the leader gets the findings."""
    first = without_repeats(voc2007, of=study.test)
    second = without_repeats(voc2012, of=[*study.test, *first])
    if not any(photo.counted.any() for photo in first):
        raise ValueError("No training photo has a box and differs from the test photos.")
    findings = Findings(study.detector, dict(study.settings), study.seed)
    for percent in sorted(set(percents)):
        for column, arm in figure_4_arms(study, first, percent):
            findings.figure_4.setdefault(percent, {})[column] = study.run(arm)
    for row, arm in table_4_arms(study, first, second):
        findings.table_4[row] = study.run(arm)
    if not join_team().leads:
        return None
    if study.learns_from_tags:
        for name, cam in (("Selective search", False), ("Filtered by CAM", True)):
            findings.proposals[name] = measure_proposals(study, first, cam=cam)
    write_report(study.out, findings)
    return findings


def figure_4_arms(
    study: Study, photos: Sequence[Photo], percent: float
) -> Iterator[tuple[str, Arm]]:
    boxed, rest = split_by_photo(photos, percent / 100, study.seed)
    if any(photo.counted.any() for photo in boxed):
        yield "Boxes only", _boxes_only(study, f"{percent:g}-percent-boxes-only", boxed, rest)
    if rest and study.learns_from_tags:
        yield "With tags", Arm(f"{percent:g}-percent-with-tags", boxed, rest)


def table_4_arms(
    study: Study, first: Sequence[Photo], second: Sequence[Photo]
) -> Iterator[tuple[str, Arm]]:
    if not second:
        return
    yield "VOC07 boxed (lower bound)", _boxes_only(study, "lower-bound", first, second)
    if study.learns_from_tags:
        yield "VOC07 boxed, VOC12 tagged", Arm("tags", first, second)
        guessing = Arm("no-tags", first, untouched=second, settings={"guess_tags": "true"})
        yield "VOC07 boxed, VOC12 with no tags", guessing
    yield "VOC07 and VOC12 boxed (upper bound)", Arm("upper-bound", [*first, *second])


def _boxes_only(study: Study, name: str, boxed: Sequence[Photo], rest: Sequence[Photo]) -> Arm:
    return (
        Arm(name, boxed, rest, settings=BOXES_ONLY) if study.learns_from_tags else Arm(name, boxed)
    )
