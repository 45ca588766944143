"""Tags from a spreadsheet: one row a tag, several tags in a cell, or a column a class."""

import os
import re
from collections.abc import Iterator, Sequence

from yesbox.errors import InvalidInput
from yesbox.formats import sources
from yesbox.formats.dataset import Note
from yesbox.formats.image_names import ImageNames, path_of
from yesbox.formats.image_table import ImageTable, Row, read_image_table
from yesbox.formats.sources import BadFile
from yesbox.formats.tag_columns import (
    BLANK,
    NO,
    UNKNOWN,
    YES,
    Layout,
    Unclear,
    find_header,
    find_layout,
    word,
)
from yesbox.formats.tags import Tags

_JOINERS = re.compile(r"\s+(?:and\s+)?|\s*[/+&]\s*")


def read_tags_csv(
    path: str | os.PathLike[str],
    images: ImageNames,
    known_classes: Sequence[str],
    *,
    exhaustive: bool = False,
    encoding: str | None = None,
) -> Tags:
    """With `exhaustive`, a listed image lacks every class that it is not tagged with.

    A row whose image is not found is refused. Anything unclear raises `InvalidInput`.
    """
    if not sources.absolute(path).is_file():
        raise InvalidInput(f"There is no file {path}.")
    file, tags = sources.disk_file(sources.absolute(path), os.fspath(path)), Tags(known_classes)
    table = read_image_table(file, images, encoding)
    if table.assumed_western:
        tags.summary.note(Note.CODE_PAGE, file.name)
    header = find_header(table)
    try:
        found = list(_rows_with_images(table, header, images, tags, file.name))
        if not found:
            first = table.rows[0]
            name = first.cell(table.name_column)
            raise Unclear(first, f"{name} is not among the images, nor is any name below it")
        layout = find_layout(header, [row for _, row in found], table.name_column, tags)
        _read_rows(found, layout, tags, exhaustive, file.name)
    except Unclear as error:
        raise BadFile(file.name, str(error)) from error
    return tags


def _rows_with_images(
    table: ImageTable, header: Row | None, images: ImageNames, tags: Tags, file_name: str
) -> Iterator[tuple[str, Row]]:
    column = table.name_column
    written_as: dict[str, Row] = {}
    below_header = [row for row in table.above if header and row.line > header.line]
    for row in (*below_header, *table.rows):
        written = row.cell(column)
        if header and row.cells == header.cells:
            continue  # Files were joined.
        if not written:
            raise Unclear(row, "it has no file name; write one on every row, or remove the row")
        matches = images.find(written)
        if len(matches) > 1:
            first, second = matches[0].name, matches[1].name
            if first == second:
                raise Unclear(row, f"several images are named {first}; import them with the tags")
            raise Unclear(row, f"{written} could mean {first} or {second}; write more of its path")
        if not matches:
            tags.summary.refused[f"{file_name}, line {row.line}"] = f"no image is named {written}"
            continue
        ((key, name),) = matches
        earlier = written_as.setdefault(name, row)
        paths = (reversed(path_of(each.cell(column))[:-1]) for each in (earlier, row))
        if any(one != other for one, other in zip(*paths, strict=False)):
            cause = f"{written} and line {earlier.line}'s {earlier.cell(column)} both fit {name}"
            raise Unclear(row, f"{cause}; import the folder that holds both")
        yield key, row


def _read_rows(
    found: Sequence[tuple[str, Row]], layout: Layout, tags: Tags, exhaustive: bool, file_name: str
) -> None:
    said: dict[tuple[str, str], tuple[bool, Row]] = {}
    unsure: set[tuple[str, str]] = set()
    first_rows: dict[str, Row] = {}
    for key, row in found:
        tags.by_image.setdefault(key, {})
        for name, cell in _statements(row, layout, tags):
            first_rows.setdefault(name, row)
            if word(cell) in UNKNOWN:
                unsure.add((key, name))
            elif word(cell) not in BLANK:
                present = _is_present(row, cell, name, may_count=name in tags.known_classes)
                earlier, earlier_row = said.setdefault((key, name), (present, row))
                if earlier != present:
                    cause = f"it contradicts line {earlier_row.line} on {name!r} in the same image"
                    raise Unclear(row, cause)
                tags.by_image[key][name] = present
    for name in tags.new_classes if not layout.marks else ():
        parts = _JOINERS.split(name)
        if len(parts) > 1 and all(map(tags.has_class, parts)):
            cause = "could be one tag or several; part them with commas, or add it as a class first"
            raise Unclear(first_rows[name], f"{name!r} {cause}")

    if exhaustive:
        tags.call_the_rest_absent()
    elif layout.marks and all(present for present, _ in said.values()):
        absent = dict.fromkeys(layout.marks.values(), False)
        tags.by_image = {key: absent | stated for key, stated in tags.by_image.items()}
        tags.summary.note(Note.ONLY_PRESENCE, file_name)
    for key, name in unsure - said.keys():
        tags.by_image[key].pop(name, None)


def _statements(row: Row, layout: Layout, tags: Tags) -> Iterator[tuple[str, str]]:
    """Yields classes, each with the cell that says whether it is there."""
    yield from ((name, row.cell(column)) for column, name in layout.marks.items())
    cell = "yes" if layout.presence is None else row.cell(layout.presence)
    for column in layout.lists:
        try:
            yield from ((tags.add_class(name), cell) for name in tags.listed_in(row.cell(column)))
        except ValueError as error:
            raise Unclear(row, str(error)) from error


def _is_present(row: Row, cell: str, name: str, may_count: bool) -> bool:
    """Numbers under a heading that is not yet a class may be anything, such as a site's."""
    if word(cell) in NO:
        return False
    if word(cell) in YES or (may_count and word(cell).isdecimal()):
        return True
    raise Unclear(row, f"{cell!r:.40} for {name!r} is neither yes nor no; write 1, 0 or nothing")
