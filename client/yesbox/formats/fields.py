"""Turns label files into values, with errors that say where the file is wrong."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from yesbox.formats.sources import MAX_LABEL_FILE_BYTES, BadFile, SourceFile
from yesbox.types import Box

_SPLIT = r"(train|val|test)(?:ing|id|idation)?\d*"


def unicode_text(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that spreadsheets and PowerShell write."""
    return data.decode(json.detect_encoding(data), errors)


def read_head(file: SourceFile) -> str:
    """Enough of a file's start to tell what it is meant to be, even if it is too large to read."""
    try:
        with file.open(limit=file.size or 0) as stream:
            return unicode_text(stream.read(4096), errors="replace")
    except BadFile:
        return ""


def read_lines(file: SourceFile) -> list[str]:
    try:
        text = unicode_text(file.read(MAX_LABEL_FILE_BYTES))
    except UnicodeDecodeError as error:
        raise BadFile(file.name, "the text is not UTF-8; save it as UTF-8") from error
    return [line.strip() for line in text.splitlines()]


def read_json(file: SourceFile) -> Any:
    try:
        return json.loads(file.read(MAX_LABEL_FILE_BYTES))
    except UnicodeDecodeError as error:
        raise BadFile(file.name, "the text is not UTF-8; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise BadFile(file.name, f"not valid JSON ({error})") from error


def read_xml(file: SourceFile) -> Element:
    try:
        root: Element = ElementTree.fromstring(file.read(MAX_LABEL_FILE_BYTES).lstrip())
    except DefusedXmlException as error:
        raise BadFile(file.name, "it declares XML entities, which are not expanded") from error
    except (ParseError, ValueError, LookupError) as error:
        raise BadFile(file.name, f"not valid XML ({error})") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # Namespaces mean nothing in these formats.
    return root


@contextmanager
def located(file: SourceFile, place: str) -> Iterator[None]:
    """Blames a missing field or a value of the wrong kind on that place in the file."""
    try:
        yield
    except KeyError as error:
        raise BadFile(file.name, f"{place} has no {error}") from error
    except ValueError as error:
        raise BadFile(file.name, f"{place}: {error}") from error
    except (TypeError, AttributeError, IndexError, OverflowError) as error:
        raise BadFile(file.name, f"{place} is not laid out as its format says ({error})") from error


def number(value: Any) -> float:
    """Takes numbers written as strings too."""
    try:
        result = float(value)
    except (TypeError, ValueError):
        result = math.nan
    if not math.isfinite(result):
        raise ValueError(f"{value!r:.40} is not a number such as 12.5")
    return result


def cells(line: str) -> list[str]:
    """Splits a row of numbers. Commas are decimal marks if it has other separators and no point."""
    row = line.partition("#")[0].replace('"', "").strip(" \t,;")
    if "." not in row and len(re.split(r"(?<![,\s])[\s;]+(?![,\s])", row)) >= 5:
        row = row.replace(",", ".")
    # An empty cell is kept, since the values after it would otherwise move to the left.
    return re.split(r"\s*[,;]\s*|\s+", row) if row else []


def flag(value: object) -> bool:
    return str(value).strip().lower() in ("1", "1.0", "true", "yes")


def stated_size(width: object, height: object) -> tuple[float, float] | None:
    """The image itself says how large it is, so a size that makes no sense is no error."""
    try:
        size = number(width), number(height)
    except ValueError:
        return None
    return size if min(size) > 0 else None


def box_around(points: Iterable[Sequence[float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def box_around_rotated(box: Box, degrees: float, pivot: tuple[float, float]) -> Box:
    """Positive angles turn clockwise on the screen."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = [(x - pivot[0], y - pivot[1]) for x in box[0::2] for y in box[1::2]]
    return box_around(
        (pivot[0] + x * cos - y * sin, pivot[1] + x * sin + y * cos) for x, y in offsets
    )


def split_named(*names: str) -> str:
    """The split that the last such name stands for, as `Valid` and `train2017` do; or ""."""
    matches = (re.fullmatch(_SPLIT, name.strip().lower()) for name in reversed(names))
    return next((match[1] for match in matches if match), "")


def split_of_list(file: SourceFile) -> str:
    """The split of a file that lists many images, such as `instances_val2017.json`."""
    return split_named(*file.path.parent.parts, *re.split(r"[\W_]+", file.path.stem))
