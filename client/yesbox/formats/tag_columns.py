"""Works out what the columns of a table of tags mean. In doubt it refuses, and says why."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from yesbox.formats.dataset import Note
from yesbox.formats.image_table import ImageTable, Row, heading_key, is_name_heading
from yesbox.formats.tags import Tags

# Spreadsheets write their booleans in the user's language.
YES = frozenset(
    {"1", "yes", "y", "true", "t", "present", "x", "×", "+", "✓", "✔", "☑", "✅"}
    | {"ja", "wahr", "waar", "oui", "vrai", "si", "sí", "sì", "verdadero", "vero", "sim"}
    | {"verdadeiro"}
)
NO = frozenset(
    {"0", "no", "n", "false", "f", "absent", "☐", "✗", "✘", "❌"}
    | {"nein", "falsch", "nee", "onwaar", "non", "faux", "falso", "não"}
)
BLANK = frozenset({"", "-", "–", "—"})
UNKNOWN = frozenset({"?", "unknown", "unsure", "maybe", "n/a", "#n/a", "na", "nan", "null"})

_TAG_HEADING = re.compile(
    r"(image)?(tag|label|class|classe|category|categorie|keyword|object|species)s?(names?|list)?\d*"
)
_PRESENCE_HEADING = re.compile(r"(is)?present|presence|value|confidence")
_OTHER_HEADING = re.compile(
    r"(id|index|row|no|nr|number|unnamed\d*|note|comment|remark|description|date|time|timestamp"
    r"|datetime|split|subset|width|height|size|source|folder|author|annotator|reviewer|camera)s?"
)
_WHOLE_NUMBER = re.compile(r"(\d{1,18})([.,]0+)?([eE][-+]?0+)?")


class Unclear(ValueError):
    def __init__(self, row: Row, cause: str) -> None:
        super().__init__(f"line {row.line}: {cause}")


@dataclass(frozen=True)
class Layout:
    lists: Sequence[int] = ()  # Columns that name classes.
    presence: int | None = None  # A column that says whether those classes are there.
    marks: dict[int, str] = field(default_factory=dict)  # Columns of yes and no, with their class.


def word(cell: str) -> str:
    """A cell as the sets of words above spell it."""
    number = _WHOLE_NUMBER.fullmatch(cell)
    return str(int(number[1])) if number else cell.casefold().removesuffix("\ufe0f")


def _is_mark(cell: str) -> bool:
    return word(cell) in YES or word(cell) in NO


def find_header(table: ImageTable) -> Row | None:
    """Above the first image there may be titles, and rows whose stems fit no image."""
    column, upwards = table.name_column, table.above[::-1]
    wide = [row for row in upwards if any(row.cells[:column]) or any(row.cells[column + 1 :])]
    named = (row for row in wide if is_name_heading(row.cell(column)))
    others = (row for row in wide if not all(map(_is_mark, filter(None, row.cells[column + 1 :]))))
    return next(named, None) or next(others, None) or next(iter(wide), None)


def find_layout(header: Row | None, rows: Sequence[Row], name_column: int, tags: Tags) -> Layout:
    """`rows` are those whose image was found."""
    top = header or Row(rows[0].line, ())
    width = max(len(row.cells) for row in (top, *rows))
    filled = {
        column: [row for row in rows if word(row.cell(column)) not in BLANK]
        for column in range(width)
        if column != name_column
    }
    of_classes = [column for column in filled if tags.has_class(top.cell(column))]
    columns = [
        column
        for column, used in filled.items()
        if column in of_classes or (used and not _is_beside_the_point(top, column, rows))
    ]
    marked = [c for c in columns if any(_is_mark(row.cell(c)) for row in filled[c])]
    headed = [
        column
        for column in filled
        if _TAG_HEADING.fullmatch(heading_key(top.cell(column))) and column not in of_classes
    ]
    if headed:
        layout = _lists(top, headed, [c for c in marked if c not in headed], filled, tags)
    elif marked or of_classes:
        layout = _marks(top, sorted({*marked, *of_classes}), filled, tags)
    elif not columns:
        raise Unclear(top, "there is no column of tags beside the file names")
    elif len(named := [column for column in columns if top.cell(column)]) > 1:
        first, second = top.cell(named[0]), top.cell(named[1])
        raise Unclear(top, f"{first!r} or {second!r} could hold the tags; name that column 'tags'")
    else:
        layout = Layout(columns)
        for row in rows if len(columns) > 1 else ():
            if numbers := [row.cell(c) for c in columns if re.fullmatch(r"[-\d.]+\d", row.cell(c))]:
                raise Unclear(row, f"{numbers[0]} may be no tag; add a header that says 'tags'")
    taken = {*layout.lists, *layout.marks, layout.presence}
    for column in filled:
        if column not in taken and (top.cell(column) or filled[column]):
            tags.summary.note(Note.OTHER_COLUMNS, top.cell(column) or f"column {column + 1}")
    return layout


def _is_beside_the_point(header: Row, column: int, rows: Sequence[Row]) -> bool:
    heading = header.cell(column)
    if _OTHER_HEADING.fullmatch(heading_key(heading)) or is_name_heading(heading):
        return True
    words = [word(row.cell(column)) for row in rows]
    # Row numbers, whatever their heading.
    return (
        (len(rows) > 2 or not heading_key(heading))
        and all(map(_WHOLE_NUMBER.fullmatch, words))
        and all(int(a) < int(b) for a, b in pairwise(words))
        and (column == 0 or len(rows) > 2)
    )


def _lists(
    header: Row,
    headed: Sequence[int],
    marked: Sequence[int],
    filled: dict[int, list[Row]],
    tags: Tags,
) -> Layout:
    lists = list(headed)
    # Unquoted commas spill a list over the columns to its right.
    while lists[-1] + 1 in filled and not header.cell(lists[-1] + 1):
        lists.append(lists[-1] + 1)
    for column, rows in filled.items():
        if rows and column > lists[-1] and not any(header.cells[column:]):
            raise Unclear(rows[0], "it has more cells than the header; put its tags in quotes")
    for column in headed:
        cells = [row.cell(column) for row in filled[column]]
        if cells and all(map(_is_mark, cells)) and not any(map(tags.has_class, cells)):
            cause = f"{header.cell(column)!r} holds yes and no; name the column after its class"
            raise Unclear(header, cause)
    presence = next(
        (c for c in filled if _PRESENCE_HEADING.fullmatch(heading_key(header.cell(c)))), None
    )
    presence = presence if presence in marked else None
    others = [column for column in marked if column != presence and column not in lists]
    of_classes = [column for column in others if tags.has_class(header.cell(column))]
    for column in others if presence is None else ():
        cells = [row.cell(column) for row in filled[column]]
        if column not in of_classes and all(map(_is_mark, cells)) and NO & set(map(word, cells)):
            raise Unclear(
                header,
                f"{header.cell(column)!r} holds yes and no beside a column of tags; name it "
                "'present' if it says whether they hold, or else remove it",
            )
    return Layout(lists, presence, _marks(header, of_classes, filled, tags).marks)


def _marks(header: Row, columns: Sequence[int], filled: dict[int, list[Row]], tags: Tags) -> Layout:
    marks = {}
    for column in columns:
        if not (heading := header.cell(column)):
            raise Unclear(filled[column][0], f"no header names the class of column {column + 1}")
        if _PRESENCE_HEADING.fullmatch(heading_key(heading)) and not tags.has_class(heading):
            raise Unclear(header, f"{heading!r} is of no class; name the classes' column 'tags'")
        try:
            marks[column] = tags.add_class(heading)
        except ValueError as error:
            raise Unclear(header, str(error)) from error
    return Layout(marks=marks)
