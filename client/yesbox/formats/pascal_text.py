"""PASCAL Annotation Version 1.00, the text format of INRIA Person and Penn-Fudan."""

import re
from collections.abc import Sequence

from yesbox.formats import fields
from yesbox.formats.builder import DatasetBuilder
from yesbox.formats.dataset import Annotation
from yesbox.formats.sources import MAX_LABEL_FILE_BYTES, SourceFile
from yesbox.formats.voc import box_from_voc, open_image_of

_SIGNATURE = re.compile(r'(^|[\r\n])[ \t]*Image\s+filename\s*:\s*"', re.I)
_FILE_NAME = re.compile(r'Image\s+filename\s*:\s*"(.*)"', re.I)
_SIZE = re.compile(r"Image\s+size[^:\n]*:\s*(\d+)\s*x\s*(\d+)", re.I)
_OBJECT_COUNT = re.compile(r"Objects\s+with\s+ground\s+truth\s*:\s*(\d+)", re.I)
_BOX_LINE = re.compile(r"\s*Bounding\s+box", re.I)
_BOX = re.compile(r'"([^"]*)"[^:]*:\s*\(([^,]*),([^)]*)\)\s*[-–]\s*\(([^,]*),([^)]*)\)')


def is_pascal_text(head: str) -> bool:
    return bool(_SIGNATURE.search(head))


def read_pascal_text(builder: DatasetBuilder, files: Sequence[SourceFile]) -> None:
    stems = {file.path.stem for file in files}
    for file in files:
        with builder.going_on():
            # INRIA's files have Latin-1 in a line that is not needed.
            text = file.read(MAX_LABEL_FILE_BYTES).decode("utf-8-sig", errors="replace")
            named = _FILE_NAME.search(text)
            entry = open_image_of(builder, file, named[1] if named else "", stems)
            if entry is None:
                continue
            if size := _SIZE.search(text):
                entry.stated_size = fields.stated_size(*size.groups())
            for line_number, line in enumerate(text.splitlines(), 1):
                if _BOX_LINE.match(line):
                    with fields.located(file, f"line {line_number}"):
                        entry.annotations.append(_annotation(line))
            count = _OBJECT_COUNT.search(text)
            if count and int(count[1]) > len(entry.annotations):
                builder.pass_over_annotation(entry)
            builder.add(entry)


def _annotation(line: str) -> Annotation:
    match = _BOX.search(line)
    if match is None:
        raise ValueError('a box should end like "PASperson" (...) : (10, 20) - (30, 40)')
    label, *corners = match.groups()
    # The rest of such a label is a pose, as in PASpersonWalking.
    class_name = "person" if label.lower().startswith("pasperson") else label
    return Annotation(class_name, box_from_voc(*map(fields.number, corners)))
