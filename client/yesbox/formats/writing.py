"""Writes images and their labels as a dataset folder, one image at a time."""

import hashlib
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from PIL import Image

from yesbox.errors import InvalidInput
from yesbox.formats.coco import write_coco
from yesbox.formats.dataset import LabelledImage, Note, Summary
from yesbox.formats.export_folder import files_under, replacing_export
from yesbox.formats.manifest import ExportedImage, Manifest, write_manifest
from yesbox.formats.sources import absolute, name_parts
from yesbox.formats.voc import write_voc
from yesbox.formats.yolo import write_yolo

_IMAGE_FOLDERS = {"coco": "images", "yolo": "images/{split}", "voc": "JPEGImages"}
EXPORT_FORMATS = tuple(_IMAGE_FOLDERS)
VALIDATION_SHARE = 0.2

_UNSAFE_IN_NAMES = re.compile(r'[<>:"|?*\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]')
# Windows' devices, and the stem of the file in which YOLO sets list their classes.
_RESERVED_STEMS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|_?classes", re.I)
_MAX_STEM_BYTES = 200


@dataclass(frozen=True)
class ExportSummary:
    folder: Path
    format: str
    images_complete: int
    images_reviewed: int
    boxes: int
    notes: tuple[str, ...]
    # Objects thought to be unboxed in the project. It cannot count those that no model proposes.
    estimated_unboxed: float = 0.0
    images_left_out: int = 0

    @property
    def images(self) -> int:
        return self.images_complete + self.images_reviewed


def write_dataset(
    out: str | os.PathLike[str],
    format: str,
    class_names: Sequence[str],
    images: Iterable[LabelledImage],
    *,
    info: Mapping[str, object] | None = None,
) -> ExportSummary:
    """Writes `images`, whose files must be upright JPEGs or PNGs, to a folder.

    `out` must be new, empty or an earlier export, which is replaced. The same input gives the same
    bytes. `info` goes into the manifest, and into COCO's field of that name.
    """
    check_export_format(format)
    out = absolute(out)
    with replacing_export(out) as folder:
        copier = _ImageCopier(folder, format)
        copied = copier.copy(images)
        if format == "coco":
            write_coco(folder / "annotations.json", class_names, copied, info=info)
        elif format == "yolo":
            write_yolo(folder, class_names, copied)
        else:
            write_voc(folder, copied)
        manifest = Manifest(format, dict(info or {}), copier.exported, files_under(folder))
        write_manifest(folder, manifest)
    complete = sum(image.state == "complete" for image in copier.exported)
    reviewed = len(copier.exported) - complete
    return ExportSummary(out, format, complete, reviewed, copier.boxes, tuple(copier.notes.lines()))


def check_export_format(format: str) -> None:
    if format not in EXPORT_FORMATS:
        raise InvalidInput(f"Unknown format {format!r}; use one of: {', '.join(EXPORT_FORMATS)}.")


def stable_split(image_id: str) -> str:
    """Depends on the image alone, so that no export moves it from training to validation."""
    position = int.from_bytes(hashlib.sha256(f"split {image_id}".encode()).digest()[:4]) / 2**32
    return "val" if position < VALIDATION_SHARE else "train"


class _ImageCopier:
    """Stores each image as the label writer asks for it, so only one is in memory at a time."""

    def __init__(self, folder: Path, format: str) -> None:
        self.exported: list[ExportedImage] = []
        self.boxes = 0
        self.notes = Summary()
        self._folder = folder
        self._format = format
        self._stems: set[str] = set()

    def copy(self, images: Iterable[LabelledImage]) -> Iterator[LabelledImage]:
        for source in images:
            data = source.read()
            image_id = source.stored_id or hashlib.sha256(data).hexdigest()
            is_png = data.startswith(b"\x89PNG")
            if is_png and self._format == "voc":  # Its readers look for NAME.jpg and nothing else.
                data, is_png = _as_jpeg(data), False
            image = replace(
                self._without_crowds(source) if self._format == "yolo" else source,
                name=self._unused_stem(source.name, image_id) + (".png" if is_png else ".jpg"),
                split=source.split or stable_split(image_id),
                source_names=source.source_names or (source.name,),
            )
            file = f"{_IMAGE_FOLDERS[self._format].format(split=image.split)}/{image.name}"
            (self._folder / file).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / file).write_bytes(data)
            state = "complete" if image.complete else "reviewed"
            names = list(image.source_names)
            self.exported.append(ExportedImage(file, state, image.split, image_id, names))
            self.boxes += len(image.annotations)
            yield image

    def _without_crowds(self, image: LabelledImage) -> LabelledImage:
        single = tuple(annotation for annotation in image.annotations if not annotation.crowd)
        if len(single) == len(image.annotations):
            return image
        self.notes.note(Note.CROWDS_LEFT_OUT, image.name, len(image.annotations) - len(single))
        return replace(image, annotations=single, complete=False)

    def _unused_stem(self, name: str, image_id: str) -> str:
        """Label files go by stem, so stems must differ, even on disks that ignore letter case."""
        stem = PurePosixPath(*name_parts(name)).stem
        stem = _UNSAFE_IN_NAMES.sub("_", unicodedata.normalize("NFC", stem))
        stem = stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
        stem = re.sub(r"^[\s.]+|[\s.]+$", "", stem) or "image"
        if _RESERVED_STEMS.fullmatch(stem):
            stem = f"image-{stem}"
        unused, attempt = stem, 0
        while unused.casefold() in self._stems:
            attempt += 1
            unused = f"{stem}-{image_id[:8]}" + (f"-{attempt}" if attempt > 1 else "")
        self._stems.add(unused.casefold())
        return unused


def _as_jpeg(png: bytes) -> bytes:
    buffer = io.BytesIO()
    picture = Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGB")
    picture.save(buffer, "JPEG", quality=95, subsampling=0)
    return buffer.getvalue()
