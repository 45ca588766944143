"""Writes images and their labels as a dataset folder, one image at a time."""

import hashlib
import io
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from PIL import Image

from yesbox.errors import AlreadyExists, InvalidInput
from yesbox.formats.coco import write_coco
from yesbox.formats.dataset import LabelledImage, Note, Summary
from yesbox.formats.export_folder import files_under, replacing_export
from yesbox.formats.manifest import ExportedImage, Manifest, write_manifest
from yesbox.formats.mot_writing import sequences_of, write_sequence
from yesbox.formats.safe_names import UnusedStems
from yesbox.formats.sources import MANIFEST_NAME, absolute, name_parts
from yesbox.formats.voc import write_voc
from yesbox.formats.yolo import write_yolo
from yesbox.types import Moment

_IMAGE_FOLDERS = {"coco": "images", "yolo": "images/{split}", "voc": "JPEGImages"}
EXPORT_FORMATS = (*_IMAGE_FOLDERS, "mot")
VALIDATION_SHARE = 0.2
# How the description in an export's `info` begins.
CREDIT = "Labelled with yesbox."

_COCO_FILE = "annotations.json"
_PNG = b"\x89PNG"
_START_OF_OURS = f'{{"info": {{"description": "{CREDIT}'.encode()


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
        if format == "coco":
            write_coco(folder / _COCO_FILE, class_names, copier.copy(images), info=info)
        elif format == "yolo":
            write_yolo(folder, class_names, copier.copy(images))
        elif format == "voc":
            write_voc(folder, copier.copy(images))
        else:
            for sequence in sequences_of(images, copier.notes):
                for frame in sequence.frames:
                    copier.copy_frame(frame.image, sequence.file_of(frame))
                write_sequence(folder, class_names, sequence)
        manifest = Manifest(format, dict(info or {}), copier.exported, files_under(folder))
        write_manifest(folder, manifest)
    complete = sum(image.state == "complete" for image in copier.exported)
    reviewed = len(copier.exported) - complete
    return ExportSummary(out, format, complete, reviewed, copier.boxes, tuple(copier.notes.lines()))


def write_labels(
    out: str | os.PathLike[str],
    class_names: Sequence[str],
    images: Iterable[LabelledImage],
    *,
    info: Mapping[str, object] | None = None,
) -> ExportSummary:
    """Writes COCO's JSON alone, for a user who has the images under their own names."""
    out, listed = absolute(out), list(images)
    _require_replaceable(out)
    write_coco(out, class_names, listed, info=info)
    notes = Summary()
    for name, count in Counter(image.name for image in listed).items():
        notes.note(Note.NAMESAKES, name, count if count > 1 else 0)
    complete = sum(image.complete for image in listed)
    boxes = sum(len(image.annotations) for image in listed)
    return ExportSummary(out, "coco", complete, len(listed) - complete, boxes, tuple(notes.lines()))


def _require_replaceable(path: Path) -> None:
    """A set's own annotations.json may hold far more than was imported from it."""
    if path.name == _COCO_FILE and path.with_name(MANIFEST_NAME).exists():
        raise AlreadyExists(f"{path} goes with the images beside it. Export to its folder instead.")
    with suppress(OSError), path.open("rb") as existing:
        start = existing.read(len(_START_OF_OURS))
        if start and start != _START_OF_OURS:
            raise AlreadyExists(f"{path} is not from an export. Name another file.")


def check_export_format(format: str) -> None:
    if format not in EXPORT_FORMATS:
        raise InvalidInput(f"Unknown format {format!r}; use one of: {', '.join(EXPORT_FORMATS)}.")


def stable_split(image_id: str, moment: Moment | None = None) -> str:
    """Depends on the image alone, so that no export moves it from training to validation.

    Neighbouring frames are near copies, so they go by their clip or block of time.
    """
    key = moment.block if moment else image_id
    position = int.from_bytes(hashlib.sha256(f"split {key}".encode()).digest()[:4]) / 2**32
    return "val" if position < VALIDATION_SHARE else "train"


class _ImageCopier:
    """Stores each image as the label writer asks for it, so only one is in memory at a time."""

    def __init__(self, folder: Path, format: str) -> None:
        self.exported: list[ExportedImage] = []
        self.boxes = 0
        self.notes = Summary()
        self._folder = folder
        self._format = format
        self._stems = UnusedStems()

    def copy(self, images: Iterable[LabelledImage]) -> Iterator[LabelledImage]:
        for source in images:
            # VOC's readers look for NAME.jpg and nothing else.
            image, data = _loaded(source, only_jpeg=self._format == "voc")
            if self._format == "yolo":
                image = self._without_crowds(image)
            stem = self._stems.take(PurePosixPath(*name_parts(image.name)).stem, image.stored_id)
            image = replace(image, name=stem + (".png" if data.startswith(_PNG) else ".jpg"))
            folder = _IMAGE_FOLDERS[self._format].format(split=image.split)
            self._store(f"{folder}/{image.name}", image, data)
            yield image

    def copy_frame(self, source: LabelledImage, file: str) -> None:
        self._store(file, *_loaded(source, only_jpeg=True))

    def _store(self, file: str, image: LabelledImage, data: bytes) -> None:
        (self._folder / file).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / file).write_bytes(data)
        state = "complete" if image.complete else "reviewed"
        names = list(image.source_names)
        self.exported.append(
            ExportedImage(file, state, image.split, image.stored_id, names, image.moment)
        )
        self.boxes += len(image.annotations)

    def _without_crowds(self, image: LabelledImage) -> LabelledImage:
        single = tuple(annotation for annotation in image.annotations if not annotation.crowd)
        if len(single) == len(image.annotations):
            return image
        self.notes.note(Note.CROWDS_LEFT_OUT, image.name, len(image.annotations) - len(single))
        return replace(image, annotations=single, complete=False)


def _loaded(image: LabelledImage, only_jpeg: bool) -> tuple[LabelledImage, bytes]:
    """Returns the image with its id, split and names filled in, and the bytes to write."""
    data = image.read()
    image_id = image.stored_id or hashlib.sha256(data).hexdigest()
    image = replace(
        image,
        split=image.split or stable_split(image_id, image.moment),
        stored_id=image_id,
        source_names=image.source_names or (image.name,),
    )
    return image, _as_jpeg(data) if only_jpeg and data.startswith(_PNG) else data


def _as_jpeg(png: bytes) -> bytes:
    buffer = io.BytesIO()
    picture = Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGB")
    picture.save(buffer, "JPEG", quality=95, subsampling=0)
    return buffer.getvalue()
