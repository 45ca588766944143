"""The rows of a MOT file: frame, id, left, top, width, height, confidence, class, visibility."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from yesbox.formats import fields
from yesbox.formats.builder import DatasetBuilder
from yesbox.formats.dataset import Annotation, Note
from yesbox.formats.sources import SourceFile
from yesbox.types import Box

PERSON = "person"

_NONE = -1
_PEDESTRIAN = 1
# MOT16's riders, static people, distractors and reflections, which its scoring excuses.
_LIKE_PEOPLE = (2, 7, 8, 12)
_CROWD = 13
_LEAST_VISIBLE = 0.1
_HEADING = re.compile(r"\W*frame", re.I)


class _Row(NamedTuple):
    frame: int
    box: Box
    confidence: float
    kind: int
    visibility: float


def read_rows(
    builder: DatasetBuilder, file: SourceFile, names_file: SourceFile | None
) -> dict[int, list[Annotation]]:
    """Returns the boxes by frame, from 1. `names_file` lists the classes, as CVAT's does."""
    names = [line for line in fields.read_lines(names_file) if line] if names_file else []
    for name in names:
        builder.add_class(name)
    rows = list(_rows(file, names))
    kinds = {row.kind for row in rows if row.confidence}
    numbered = not names and not (kinds <= {_NONE, _PEDESTRIAN} or kinds == {0})
    if numbered:
        builder.summary.note(Note.UNNAMED_CLASSES, file.name, len(kinds))
    elif not names:
        builder.add_class(PERSON)
    # Tools that do not know these fill their columns with one value.
    scored = any(row.confidence not in (0, 1, _NONE) for row in rows)
    visibility_known = any(row.visibility > 0 for row in rows)
    shift = int(any(row.frame == 0 for row in rows))

    by_frame: dict[int, list[Annotation]] = defaultdict(list)
    for row in rows:
        of_the_benchmark = not (names or numbered)
        if of_the_benchmark and row.kind not in (_NONE, 0, _PEDESTRIAN, *_LIKE_PEOPLE, _CROWD):
            builder.summary.note(Note.NOT_PEOPLE, file.name)
            continue
        name = names[max(row.kind, 1) - 1] if names else str(row.kind) if numbered else PERSON
        crowd = of_the_benchmark and row.kind == _CROWD
        hidden = visibility_known and 0 <= row.visibility < _LEAST_VISIBLE
        difficult = not (crowd or scored) and (hidden or not row.confidence)
        score = row.confidence if scored else None
        by_frame[row.frame + shift].append(Annotation(name, row.box, crowd, difficult, score))
    return dict(by_frame)


def _rows(file: SourceFile, names: Sequence[str]) -> Iterator[_Row]:
    for line_number, line in enumerate(fields.read_lines(file), 1):
        if not (cells := fields.cells(line)) or _HEADING.match(line):
            continue
        with fields.located(file, f"line {line_number}"):
            if len(cells) < 6:
                raise ValueError(f"{line!r:.60} is not `frame, id, left, top, width, height`")
            frame, _, left, top, width, height, *more = map(fields.number, cells)
            if frame < 0 or not frame.is_integer():
                raise ValueError(f"{frame:g} is not the number of a frame")
            confidence = more[0] if more else 1
            # With ten columns, as in MOT15, the last three are a place in the world.
            kind, visibility = (*more[1:], _NONE)[:2] if len(more) in (2, 3) else (_NONE, _NONE)
            if names and not (1 <= kind <= len(names) or (kind == _NONE and len(names) == 1)):
                raise ValueError(f"labels.txt has no class {kind:g}; classes count from 1")
        box = Box(left - 1, top - 1, left - 1 + width, top - 1 + height)
        yield _Row(int(frame), box, confidence, int(kind), visibility)
