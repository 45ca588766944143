"""The lines of `answers.jsonl`: one for each thing asked of the oracle, and what each costs."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from yesbox.project import Project
from yesbox.tasks import Correction, Crop, Drawing, DrawnBox, ImageEdit, Page, Relabel, Verdict
from yesbox.types import Box

# A model of a person's time, not a measurement.
MODELLED_SECONDS = {
    "crop": 0.5,
    "tag": 1.0,
    "relabel": 1.0,
    "loose": 1.0,
    "image": 2.0,
    "draw": 6.0,
}
REVIEWER = "simulated-oracle"
RELABELLED = "relabel"
DRAWN = "drawn"
CORRECTED = "corrected"
REMOVED = "removed"
PRESENT = "present"


@dataclass(frozen=True)
class Entry:
    kind: str  # A key of `MODELLED_SECONDS`.
    task_id: str
    task_kind: str  # "page", "drawing", "correction" or "tags".
    image_id: str
    answer: str
    class_name: str = ""  # For a relabel, the new class.
    box: Box | None = None
    crop_id: str = ""  # For a box that is removed, its label's id.
    model_version: int | None = None  # The trained model that proposed the crop.
    file_name: str = ""
    wall_seconds: float = 0.0

    @property
    def accepts_box(self) -> bool:
        relabels = self.kind == "relabel" and self.answer != REMOVED
        return relabels or self.kind == "draw" or self.answer == Verdict.YES

    def as_line(self) -> str:
        said = {key: value for key, value in asdict(self).items() if value not in ("", None)}
        return json.dumps(said) + "\n"

    @classmethod
    def from_line(cls, line: str) -> Self:
        said: dict[str, Any] = json.loads(line)
        if "box" in said:
            said["box"] = Box(*said["box"])
        return cls(**said)


def modelled_seconds(entries: Iterable[Entry]) -> float:
    return sum((MODELLED_SECONDS[entry.kind] for entry in entries), 0.0)


def _crop_entry(task_id: str, task_kind: str, crop: Crop, answer: str) -> Entry:
    return Entry(
        kind="crop",
        task_id=task_id,
        task_kind=task_kind,
        image_id=crop.image.id,
        answer=answer,
        class_name=crop.class_name,
        box=crop.box,
        crop_id=crop.id,
        model_version=crop.model_version,
    )


def page_entries(page: Page, answers: Sequence[Verdict | Relabel]) -> Iterator[Entry]:
    for crop, answer in zip(page.crops, answers, strict=True):
        word = RELABELLED if isinstance(answer, Relabel) else answer.value
        shown = _crop_entry(page.id, "page", crop, word)
        yield shown
        if isinstance(answer, Relabel):
            yield replace(shown, kind="relabel", class_name=answer.class_name)
        elif answer is Verdict.LOOSE:
            yield replace(shown, kind="loose")


def drawing_entries(drawing: Drawing, edit: ImageEdit) -> Iterator[Entry]:
    shown = Entry("image", drawing.id, "drawing", drawing.image.id, "complete")
    yield shown
    for each in edit.boxes:
        yield replace(shown, kind="draw", answer=DRAWN, class_name=each.class_name, box=each.box)
    for label_id in edit.removed_label_ids:
        yield replace(shown, kind="relabel", answer=REMOVED, crop_id=label_id)


def tag_entries(present: Mapping[str, Collection[str]]) -> Iterator[Entry]:
    """By image id. To say that an image holds nothing costs one tag too."""
    for image_id, class_names in present.items():
        for name in sorted(class_names) or [""]:
            yield Entry("tag", "tags", "tags", image_id, PRESENT if name else "empty", name)


def _send_tags(project: Project, entries: Iterable[Entry]) -> None:
    """The oracle names every class that it sees, so the others are absent."""
    absent = dict.fromkeys(project.info().class_names, False)
    tags: dict[str, dict[str, bool]] = {}
    for entry in entries:
        said = tags.setdefault(entry.image_id, dict(absent))
        if entry.answer == PRESENT:
            said[entry.class_name] = True
    project.set_tags(tags, reviewer=REVIEWER)


def correction_entries(correction: Correction, answer: Box | Verdict) -> Iterator[Entry]:
    if isinstance(answer, Verdict):
        # Nothing was drawn, so it cost one look at the crop.
        yield _crop_entry(correction.id, "correction", correction.crop, answer.value)
    else:
        shown = _crop_entry(correction.id, "correction", correction.crop, CORRECTED)
        yield replace(shown, kind="draw", box=answer)


def send_answer(project: Project, entries: Sequence[Entry]) -> None:
    """Sends the answer that one task's entries stand for. If it has arrived, nothing changes."""
    first = entries[0]
    drawn = [DrawnBox(e.class_name, e.box) for e in entries if e.kind == "draw" and e.box]
    if first.task_kind == "tags":
        _send_tags(project, entries)
    elif first.task_kind == "drawing":
        removed = [entry.crop_id for entry in entries if entry.answer == REMOVED]
        project.answer_drawing(first.task_id, ImageEdit(drawn, removed, complete=True))
    elif first.task_kind == "correction":
        project.answer_correction(first.task_id, drawn[0].box if drawn else Verdict(first.answer))
    else:
        relabels = {e.crop_id: Relabel(e.class_name) for e in entries if e.kind == "relabel"}
        answers: dict[str, Verdict | Relabel] = {
            e.crop_id: relabels.get(e.crop_id) or Verdict(e.answer)
            for e in entries
            if e.kind == "crop"
        }
        project.answer_page(first.task_id, answers)
