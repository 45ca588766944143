"""The file that marks a folder as our export, and says what the label formats cannot."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from yesbox.formats import fields
from yesbox.formats.sources import MANIFEST_NAME, SourceFile
from yesbox.types import Moment


@dataclass(frozen=True, slots=True)
class ExportedImage:
    file: str  # Its path within the export.
    state: str  # "complete", or "reviewed" if some object may still lack a box.
    split: str
    id: str  # SHA-256 of the original file, which differs from the exported one if re-encoded.
    source_names: list[str]
    moment: Moment | None


@dataclass(frozen=True)
class Manifest:
    format: str
    info: dict[str, object]
    images: list[ExportedImage]
    files: list[str]  # All that the export wrote, and so all that a later one may remove.


def read_manifest(file: SourceFile) -> Manifest:
    document = fields.read_json(file)
    with fields.located(file, "the file"):
        images = [
            ExportedImage(
                str(image["file"]),
                str(image["state"]),
                str(image["split"]),
                str(image["id"]),
                list(map(str, image["source_names"])),
                _moment(image["moment"]) if image.get("moment") else None,
            )
            for image in document["images"]
        ]
        files = list(map(str, document["files"]))
        return Manifest(document["format"], document["info"], images, files)


def _moment(given: Any) -> Moment:
    frame, seconds = int(given["frame"]), fields.number(given["seconds"])
    return Moment(str(given["clip"]), frame, seconds, bool(given["live"]))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with (folder / MANIFEST_NAME).open("w", encoding="utf-8", newline="\n") as out:
        json.dump(asdict(manifest), out, ensure_ascii=False, indent=1)
        out.write("\n")
