"""Pairs boxes with true boxes, one to one."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from yesbox.formats import Annotation
from yesbox.types import Box

CORRECT_IOU = 0.5


class ClassedBox(Protocol):
    @property
    def class_name(self) -> str: ...

    @property
    def box(self) -> Box: ...


def match_boxes(
    boxes: Sequence[ClassedBox], truth: Sequence[ClassedBox], min_iou: float = CORRECT_IOU
) -> dict[int, int]:
    """Maps indices of `truth` to indices of `boxes`: as many pairs of one class as can be had.

    The closest pairs are taken first, and give way only to make one more pair. Without that,
    where objects overlap, a box could lose the very object that it was accepted for.
    """
    pairs = sorted(
        (-iou, index, true_index)
        for index, each in enumerate(boxes)
        for true_index, true in enumerate(truth)
        if each.class_name == true.class_name and (iou := each.box.iou(true.box)) >= min_iou
    )
    choices: dict[int, list[int]] = {}
    matches: dict[int, int] = {}
    placed: set[int] = set()
    for _, index, true_index in pairs:
        choices.setdefault(index, []).append(true_index)
        if index not in placed and true_index not in matches:
            matches[true_index] = index
            placed.add(index)

    def place(index: int, tried: set[int]) -> bool:
        for true_index in choices[index]:
            if true_index not in tried:
                tried.add(true_index)
                if true_index not in matches or place(matches[true_index], tried):
                    matches[true_index] = index
                    return True
        return False

    for index in choices:
        if index not in placed:
            place(index, set())
    return matches


def is_excused(candidate: ClassedBox, ignored: Iterable[Annotation]) -> bool:
    """Whether it fits a difficult box of its class, or lies mostly inside a crowd of it."""
    box = candidate.box
    return any(
        box.intersection(each.box) >= CORRECT_IOU * box.area
        if each.crowd
        else box.iou(each.box) >= CORRECT_IOU
        for each in ignored
        if each.class_name == candidate.class_name
    )
