"""Turns users' arguments and answers into protobuf messages, refusing those that make no sense."""

import math
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import TypeVar

from yesbox.class_table import ClassTable
from yesbox.errors import InvalidInput
from yesbox.tasks import (
    CorrectionAnswer,
    CropAnswer,
    DrawnBox,
    ImageEdit,
    Page,
    PageAnswer,
    Relabel,
    Verdict,
)
from yesbox.types import Box, Origin, Start
from yesbox.v1 import oracle_pb2, resources_pb2

Choice = TypeVar("Choice", bound=StrEnum)


def choice(kind: type[Choice], word: str) -> Choice:
    try:
        return kind(word)
    except ValueError:
        name = kind.__name__.lower()
        raise InvalidInput(f"Unknown {name} {word!r}; use one of: {', '.join(kind)}.") from None


def names(given: Sequence[str]) -> list[str]:
    """A lone string is one name, not a sequence of letters."""
    return [given] if isinstance(given, str) else list(given)


def start(word: Start | str) -> resources_pb2.Start.ValueType:
    return resources_pb2.Start.Value(f"START_{choice(Start, word).name}")


def origin(word: Origin | str) -> resources_pb2.Origin.ValueType:
    return resources_pb2.Origin.Value(f"ORIGIN_{choice(Origin, word).name}")


def box(corners: Box) -> resources_pb2.Box:
    try:
        x1, y1, x2, y2 = map(float, corners)
    except (TypeError, ValueError):
        raise InvalidInput(f"A box is four numbers, x1, y1, x2, y2; got {corners!r}.") from None
    if not (all(map(math.isfinite, (x1, y1, x2, y2))) and x1 < x2 and y1 < y2):
        raise InvalidInput(f"A box needs finite x1 < x2 and y1 < y2; got {(x1, y1, x2, y2)}.")
    return resources_pb2.Box(x1=x1, y1=y1, x2=x2, y2=y2)


def _verdict(word: Verdict) -> resources_pb2.Verdict.ValueType:
    return resources_pb2.Verdict.Value(f"VERDICT_{choice(Verdict, word).name}")


def _crop_answer(crop_id: str, answer: CropAnswer, classes: ClassTable) -> oracle_pb2.CropAnswer:
    if isinstance(answer, Relabel):
        return oracle_pb2.CropAnswer(
            candidate_id=crop_id,
            verdict=resources_pb2.VERDICT_RELABEL,
            class_id=classes.id_of(answer.class_name),
        )
    return oracle_pb2.CropAnswer(candidate_id=crop_id, verdict=_verdict(as_verdict(answer)))


def as_verdict(answer: bool | Verdict) -> Verdict:
    """Compares by value, so that NumPy's booleans pass and a score of 0.3 is not a yes."""
    if isinstance(answer, str):
        return choice(Verdict, answer)
    if answer not in (True, False):
        raise InvalidInput(f"Answer a crop with True, False, a Verdict or a Relabel: {answer!r}.")
    return Verdict.YES if answer else Verdict.NO


def answers_by_crop(page: Page | str, answers: PageAnswer) -> Mapping[str, CropAnswer]:
    if isinstance(answers, Mapping):
        return answers
    if isinstance(page, str):
        raise InvalidInput("With a task id in place of the page, give the answers by crop id.")
    if isinstance(answers, str) or not isinstance(answers, Iterable):
        raise InvalidInput(f"Answer a page with a list of answers, one a crop; got {answers!r}.")
    in_order = list(answers)
    if len(in_order) != len(page.crops):
        raise InvalidInput(f"The page has {len(page.crops)} crops but {len(in_order)} answers.")
    return {crop.id: answer for crop, answer in zip(page.crops, in_order, strict=True)}


def page_answer(answers: Mapping[str, CropAnswer], classes: ClassTable) -> oracle_pb2.PageAnswer:
    return oracle_pb2.PageAnswer(
        answers=[_crop_answer(crop_id, answer, classes) for crop_id, answer in answers.items()]
    )


def image_edit(edit: ImageEdit, classes: ClassTable) -> oracle_pb2.ImageEdit:
    return oracle_pb2.ImageEdit(
        put=[
            resources_pb2.Label(
                id=drawn.replaces,
                class_id=classes.id_of(drawn.class_name),
                box=box(drawn.box),
                crowd=drawn.crowd,
                difficult=drawn.difficult,
            )
            for drawn in edit.boxes
        ],
        removed_label_ids=names(edit.removed_label_ids),
        complete=edit.complete,
    )


def correction_answer(answer: CorrectionAnswer, classes: ClassTable) -> oracle_pb2.CorrectionAnswer:
    if isinstance(answer, DrawnBox):
        return oracle_pb2.CorrectionAnswer(
            verdict=resources_pb2.VERDICT_YES,
            box=box(answer.box),
            class_id=classes.id_of(answer.class_name),
        )
    if not isinstance(answer, str):
        return oracle_pb2.CorrectionAnswer(verdict=resources_pb2.VERDICT_YES, box=box(answer))
    if answer not in (Verdict.NO, Verdict.SKIP):
        raise InvalidInput("Answer a correction with a box, Verdict.NO or Verdict.SKIP.")
    return oracle_pb2.CorrectionAnswer(verdict=_verdict(answer))
