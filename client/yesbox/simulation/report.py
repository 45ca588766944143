"""The figures of a simulation, as `report.json` holds them. A ratio of nothing is None."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from yesbox.oversight import Audit
from yesbox.simulation.entries import CORRECTED, MODELLED_SECONDS, Entry, modelled_seconds
from yesbox.simulation.scoring import CurvePoint, ScoredLabel, found_curve, unaided_ious
from yesbox.simulation.settings import SimulationSettings
from yesbox.simulation.truth import Truth
from yesbox.types import Evaluation, Model

MODELLED_NOTE = (
    "Human time is modelled, not measured: {crop:g} s per crop shown, {relabel:g} s per tag, "
    "relabel or loose, {image:g} s per whole image shown, {draw:g} s per box drawn or corrected. "
    "The saving is {draw:g} s × correct boxes obtained ÷ modelled time."
).format(**MODELLED_SECONDS)


@dataclass(frozen=True)
class ClassFigures:
    class_name: str
    true_boxes: int
    correct_boxes: int
    found_share: float | None
    precision: float | None
    mean_iou: float | None
    crops_shown: int
    boxes_drawn: int


@dataclass(frozen=True)
class Round:
    """A model and the crops that it proposed. Without a version, the pretrained detector."""

    model_version: int | None
    training_boxes: int | None
    held_out_ap50: float | None  # The training service's own estimate, from verdicts.
    crops_shown: int
    correct_boxes: int  # Among those crops, without a correction.
    mean_iou: float | None


@dataclass(frozen=True)
class Report:
    """Correct means one to one at IoU ≥ 0.5 with the right class. Shares are of all true boxes."""

    finished: bool  # False if a budget ended the loop early.
    images: int
    true_boxes: int
    accepted_boxes: int
    boxes_by_origin: Mapping[str, int]
    correct_boxes: int
    found_share: float | None
    precision: float | None
    mean_iou: float | None  # Of the correct boxes that were neither drawn nor corrected.
    crops_shown: int
    crops_per_box: float | None  # Per correct box obtained.
    boxes_drawn: int  # Corrected ones included.
    boxes_corrected: int
    drawn_share: float | None
    answers: Mapping[str, int]  # The lines of answers.jsonl, by kind.
    modelled_seconds: float
    modelled_saving: float | None
    modelled_note: str
    wall_seconds: float
    model_version: int | None
    model_file: str  # Its name in the output folder; empty if there is no model.
    model_note: str  # How it was validated and, for hog, which negatives it learnt from.
    audits: tuple[Audit, ...]
    test: Evaluation | None  # The final model on the held-out images.
    settings: SimulationSettings
    refused: Mapping[str, str]
    classes: tuple[ClassFigures, ...]
    rounds: tuple[Round, ...]
    curve: tuple[CurvePoint, ...]


@dataclass(frozen=True)
class Outcome:
    """What a run left behind."""

    finished: bool
    scored: Sequence[ScoredLabel]
    entries: Sequence[Entry]
    models: Sequence[Model]
    audits: Sequence[Audit]
    test: Evaluation | None
    refused: Mapping[str, str]
    wall_seconds: float


def build_report(truth: Truth, settings: SimulationSettings, outcome: Outcome) -> Report:
    scored, entries = outcome.scored, outcome.entries
    true_boxes = Counter(box.class_name for image in truth.images.values() for box in image.boxes)
    total = _figures("", true_boxes.total(), scored, entries)
    seconds = modelled_seconds(entries)
    model = next((model for model in outcome.models if model.in_use), None)
    return Report(
        finished=outcome.finished,
        images=len(truth.images),
        true_boxes=total.true_boxes,
        accepted_boxes=len(scored),
        boxes_by_origin=dict(Counter(each.label.origin.value for each in scored)),
        correct_boxes=total.correct_boxes,
        found_share=total.found_share,
        precision=total.precision,
        mean_iou=total.mean_iou,
        crops_shown=total.crops_shown,
        crops_per_box=_ratio(total.crops_shown, total.correct_boxes),
        boxes_drawn=total.boxes_drawn,
        boxes_corrected=sum(entry.answer == CORRECTED for entry in entries),
        drawn_share=_ratio(total.boxes_drawn, total.true_boxes),
        answers={kind: _count(entries, kind) for kind in MODELLED_SECONDS},
        modelled_seconds=seconds,
        modelled_saving=_ratio(MODELLED_SECONDS["draw"] * total.correct_boxes, seconds),
        modelled_note=MODELLED_NOTE,
        wall_seconds=round(outcome.wall_seconds, 1),
        model_version=model.version if model else None,
        model_file=model_file_name(model) if model else "",
        model_note=model.note if model else "",
        audits=tuple(outcome.audits),
        test=outcome.test,
        settings=settings,
        refused=outcome.refused,
        classes=tuple(
            _figures(
                name,
                true_boxes[name],
                [each for each in scored if each.label.class_name == name],
                [entry for entry in entries if entry.class_name == name],
            )
            for name in truth.class_names
        ),
        rounds=_rounds(outcome),
        curve=tuple(found_curve(truth, entries, scored)),
    )


def model_file_name(model: Model) -> str:
    return f"model{model.file_suffix}"


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _count(entries: Sequence[Entry], kind: str) -> int:
    return sum(entry.kind == kind for entry in entries)


def _figures(
    class_name: str, true_boxes: int, scored: Sequence[ScoredLabel], entries: Sequence[Entry]
) -> ClassFigures:
    correct, ious = sum(each.correct for each in scored), unaided_ious(scored)
    return ClassFigures(
        class_name=class_name,
        true_boxes=true_boxes,
        correct_boxes=correct,
        found_share=_ratio(correct, true_boxes),
        precision=_ratio(correct, len(scored)),
        mean_iou=_ratio(sum(ious), len(ious)),
        crops_shown=_count(entries, "crop"),
        boxes_drawn=_count(entries, "draw"),
    )


def _rounds(outcome: Outcome) -> tuple[Round, ...]:
    shown = Counter(entry.model_version for entry in outcome.entries if entry.kind == "crop")

    def round_of(model: Model | None) -> Round:
        version = model.version if model else None
        ious = unaided_ious(each for each in outcome.scored if each.label.model_version == version)
        return Round(
            model_version=version,
            training_boxes=model.training_boxes if model else None,
            held_out_ap50=model.held_out_ap50 if model else None,
            crops_shown=shown[version],
            correct_boxes=len(ious),
            mean_iou=_ratio(sum(ious), len(ious)),
        )

    trained = map(round_of, sorted(outcome.models, key=lambda model: model.version))
    return (round_of(None), *trained) if shown[None] else tuple(trained)


def show(value: float | None, format: str, unit: str = "") -> str:
    return "–" if value is None else f"{value:{format}}{unit}"


def headline_figures(report: Report) -> dict[str, str]:
    """The main figures in words, for the terminal and the HTML page alike."""
    found = f"{report.correct_boxes:,} of {report.true_boxes:,} in {report.images:,} images"
    drawn = f"{report.boxes_drawn:,}, of which {report.boxes_corrected:,} corrected"
    figures = {
        "Objects found": f"{show(report.found_share, '.1%')} ({found})",
        "Precision": show(report.precision, ".1%"),
        "Mean IoU, boxes not drawn": show(report.mean_iou, ".3f"),
        "Crops shown per box": f"{show(report.crops_per_box, '.2f')} ({report.crops_shown:,})",
        "Drawn or corrected": f"{show(report.drawn_share, '.1%')} ({drawn})",
        "Modelled human time": f"{report.modelled_seconds:,.0f} s",
        "Modelled saving": show(report.modelled_saving, ".1f", "×"),
        "Wall time": f"{report.wall_seconds:,.0f} s",
    }
    for origin in ("audited", "tracked"):
        if unseen := report.boxes_by_origin.get(origin):
            figures[f"Accepted unseen, {origin}"] = f"{unseen:,}"
    if test := report.test:
        figures["Held-out AP / AP50"] = f"{test.ap:.1f} / {test.ap50:.1f} ({test.images:,} images)"
    return figures
