"""Reads a spreadsheet's text that has a row for each image, and finds its header and its names."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import NamedTuple

from yesbox.formats.fields import unicode_text
from yesbox.formats.image_names import ImageNames
from yesbox.formats.sources import IMAGE_SUFFIXES, BadFile, SourceFile

MAX_TABLE_BYTES = 100 * 10**6

_DELIMITERS = ",;\t|"
_ROWS_SAMPLED = 2000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_WESTERN = re.compile(r"\ufffd|[^\x00-\x7f]{3}")
_NAME_HEADING = re.compile(r"(image|img|photo|picture|frame)?(file)?(name|path|url|id)?s?")
_IMAGE_SUFFIXES = tuple(IMAGE_SUFFIXES)


class Row(NamedTuple):
    line: int
    cells: Sequence[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class ImageTable:
    above: Sequence[Row]  # Titles, and the header if there is one.
    rows: Sequence[Row]  # From the first that names an image; none is empty.
    name_column: int
    assumed_western: bool  # It is not Unicode, and no encoding was named.


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def is_name_heading(cell: str) -> bool:
    key = heading_key(cell)
    return bool(key and _NAME_HEADING.fullmatch(key))


def read_image_table(file: SourceFile, images: ImageNames, encoding: str | None) -> ImageTable:
    text, assumed_western = _text(file, encoding)

    def names_image(cell: str) -> bool:
        return _has_suffix(cell) or (not is_name_heading(cell) and bool(images.find(cell)))

    def fit(delimiter: str) -> tuple[int, int]:
        """The right one leaves the images' names in cells of their own."""
        sample = islice(_rows(file, text, delimiter, strict=False), _ROWS_SAMPLED)
        names = [min(filter(names_image, row.cells), key=len, default="") for row in sample]
        return sum(map(bool, names)), -sum(map(len, names))

    rows = list(_rows(file, text, max(_DELIMITERS, key=fit), strict=True))
    columns = zip_longest(*(row.cells for row in rows[:_ROWS_SAMPLED]), fillvalue="")
    likeness = [_likeness_to_names(cells, images) for cells in columns]
    column = max(range(len(likeness)), key=likeness.__getitem__, default=0)
    first = next((place for place, row in enumerate(rows) if names_image(row.cell(column))), None)
    if first is None:
        raise BadFile(file.name, "no row names an image; give the file names a column")
    return ImageTable(rows[:first], rows[first:], column, assumed_western)


def _text(file: SourceFile, encoding: str | None) -> tuple[str, bool]:
    """Also says whether its encoding was assumed. Detectors misread such short texts too often."""
    data = file.read(MAX_TABLE_BYTES)
    if data.startswith(_WORKBOOKS):
        raise BadFile(file.name, "it is a workbook; save the sheet as CSV UTF-8")
    try:
        return data.decode(encoding).removeprefix("\ufeff") if encoding else unicode_text(
            data
        ), False
    except (LookupError, UnicodeError) as error:
        if encoding:
            raise BadFile(file.name, f"it cannot be read as {encoding} ({error})") from error
    text = data.decode("cp1252", errors="replace")
    if foreign := _NOT_WESTERN.search(text):
        line = len(text[: foreign.end()].splitlines())
        advice = "save it as CSV UTF-8, or name its code page, as with --encoding cp1251"
        raise BadFile(file.name, f"line {line}: it is neither Unicode nor Western text; {advice}")
    return text, True


def _rows(file: SourceFile, text: str, delimiter: str, strict: bool) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            # An open quote swallows the rows below it, and their images' names with them.
            if strict and reader.line_num > line and any(map(_holds_a_row, cells)):
                raise csv.Error("a quotation mark is not closed")
            if any(stripped):
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise BadFile(file.name, f"line {line}: {error}") from error


def _holds_a_row(cell: str) -> bool:
    return any(map(_has_suffix, re.split(r"[,;\t|\r\n]", cell.partition("\n")[2])))


def _has_suffix(cell: str) -> bool:
    return cell.lower().endswith(_IMAGE_SUFFIXES)


def _likeness_to_names(cells: Sequence[str], images: ImageNames) -> tuple[int, bool, int, int]:
    """Row numbers and ones and zeros may pass for stems, so those count last."""
    distinct = set(cells)
    found = [cell for cell in distinct if images.find(cell)]
    headed = bool(found) and any(map(is_name_heading, distinct))
    return sum(map(_has_suffix, found)), headed, len(found), sum(map(_has_suffix, distinct))
