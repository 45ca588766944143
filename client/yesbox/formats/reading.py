"""Recognises a labelled set by its content, and reads it."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from yesbox.errors import InvalidInput
from yesbox.formats import coco, cvat, fields, label_studio, mot, pascal_text, sources, voc, yolo
from yesbox.formats.builder import DatasetBuilder
from yesbox.formats.dataset import Dataset, LabelledImage, Note
from yesbox.formats.frames import EVERY_FRAME
from yesbox.formats.manifest import ExportedImage, read_manifest
from yesbox.formats.matching import LABEL_FOLDERS
from yesbox.formats.sources import MANIFEST_NAME, BadFile, SourceFile
from yesbox.types import Image

# Where a source holds the same labels in several formats, the one that says most comes first.
_FORMATS = ("coco", "cvat", "label-studio", "voc", "pascal-text", "mot", "yolo")
_XML_ROOT = re.compile(r"<(?:\w+:)?(annotations?)[\s>/]")
_JSON_KEYS = re.compile(r"""["'](images|annotations|categories|licenses|annotation_id)["']\s*:""")
_LABEL_FILE_NAME = re.compile(r"(?<![a-z])(annotations|instances|labels|coco)(?![a-z])", re.I)


class NoLabels(InvalidInput):
    """The path holds no labels in a known format, though it may hold plain images."""


@dataclass
class _LabelFiles:
    by_format: dict[str, list[SourceFile]] = field(default_factory=lambda: defaultdict(list))
    documents: dict[SourceFile, Any] = field(default_factory=dict)  # JSON is parsed only once.
    yolo_configs: list[SourceFile] = field(default_factory=list)
    unrecognised: list[SourceFile] = field(default_factory=list)


def read_dataset(
    path: str | os.PathLike[str],
    class_map: Mapping[str, str] | None = None,
    *,
    held: Iterable[Image] = (),
    fps: float = EVERY_FRAME,
    only: Collection[str] = (),
) -> Dataset:
    """Reads a folder, a zip, an S3 prefix or one label file. Raises `NoLabels` if it has none.

    `class_map` renames classes; an empty new name leaves a class out. Labels whose image is not in
    the source may refer by name to one of `held`, the images that a project has already. With an
    `fps` above 0, a video with MOT labels gives at most that many frames a second. `only` names
    the label files of a folder to read.
    """
    if sources.is_s3(path):
        source, is_file = Path(path), False
        files = candidates = sources.list_s3(os.fspath(path))
    else:
        source = sources.absolute(path)
        (files, candidates), is_file = _list_source(source), source.is_file()
    if only:
        candidates = [f for f in candidates if f.path.name in only or yolo.is_yolo_config(f)]
    found = _recognise(candidates, named=is_file and not sources.is_zip(source))
    format = next((format for format in _FORMATS if found.by_format[format]), None)
    if format is None and not found.yolo_configs:
        raise NoLabels(
            f"There are no COCO, YOLO, VOC, MOT, PASCAL, CVAT or Label Studio labels in {path}."
        )
    held = list(held)
    builder = DatasetBuilder(files, class_map or {}, held, fps if format == "mot" else EVERY_FRAME)
    format = format or "yolo"
    _read_labels(builder, format, found, whole_source=len(candidates) > 1 and not only)
    if builder.is_empty:
        # Rows of numbers that fit no image may be anything, such as a camera's calibration.
        doubtful = format == "yolo" and not any(
            map(builder.images_sharing_stem, found.by_format[format])
        )
        raise _nothing_read(path, format, builder, doubtful and not found.yolo_configs)
    for other in _FORMATS:
        if other != format and (passed_over := found.by_format[other]):
            builder.summary.note(Note.OTHER_FORMATS, passed_over[0].name, len(passed_over))
    dataset = builder.build(format)
    images = _with_manifests(dataset.images, files, {image.id: image for image in held})
    # The source may itself be one split's folder.
    split = fields.split_named((source.parent if is_file else source).name)
    images = [replace(image, split=image.split or split) for image in images]
    _note_how_images_were_taken(dataset, images)
    return replace(dataset, images=tuple(images))


def _list_source(source: Path) -> tuple[list[SourceFile], list[SourceFile]]:
    """Returns all the files of the source, and those of them that may hold its labels."""
    if sources.is_zip(source):
        files = sources.list_zip(source)
        return files, files
    if not source.exists():
        raise NoLabels(f"There is no file or folder {source}.")
    if source.is_file() and source.suffix.lower() in sources.PICTURE_SUFFIXES:
        return [], []
    folder = source if source.is_dir() else source.parent
    # Images lie beside a folder that is named for its labels.
    beside = folder.name.lower() in LABEL_FOLDERS or mot.is_label_folder(folder)
    root = folder.parent if beside else folder
    files = sources.list_folder(root)
    if source == root:
        return files, files
    name = source.relative_to(root).as_posix()
    if source.is_dir():
        return files, [f for f in files if f.name.startswith(f"{name}/") or yolo.is_yolo_config(f)]
    named = sources.disk_file(source, name)
    if yolo.is_yolo_config(named):
        return files, [
            named,
            *(f for f in files if f.suffix == ".txt" and not yolo.is_name_list(f)),
        ]
    if named.suffix == ".txt":
        return files, [named, *filter(yolo.is_yolo_config, files)]
    return files, [named]


def _recognise(files: Sequence[SourceFile], named: bool) -> _LabelFiles:
    """`named` says that the user chose the first file, whose extension then need not fit."""
    found = _LabelFiles()
    videos = {file.path.with_suffix("") for file in files if file.is_video}
    for file in files:
        chosen = named and file is files[0]
        if yolo.is_yolo_config(file):
            found.yolo_configs.append(file)
        elif file.path.name != MANIFEST_NAME and (
            chosen or file.suffix in (".json", ".xml", ".txt")
        ):
            of_video = file.path.with_suffix("") in videos
            is_mot = mot.is_mot(file, named=chosen or of_video)
            format = "mot" if is_mot else _format_of(file, found, chosen)
            (found.by_format[format] if format else found.unrecognised).append(file)
    return found


def _format_of(file: SourceFile, found: _LabelFiles, chosen: bool) -> str | None:
    head = fields.read_head(file)
    if file.suffix == ".json" or head.lstrip().startswith(("{", "[")):
        try:
            document = fields.read_json(file)
        except BadFile:
            if chosen or _JSON_KEYS.search(head) or _LABEL_FILE_NAME.search(file.path.name):
                raise
            return None
        if coco.is_coco(document) or label_studio.is_label_studio(document):
            found.documents[file] = document
            return "coco" if coco.is_coco(document) else "label-studio"
        return None
    if file.suffix == ".xml" or head.lstrip().startswith("<"):
        if root := _XML_ROOT.search(head):
            return "voc" if root[1] == "annotation" else "cvat"
        try:
            return {"annotation": "voc", "annotations": "cvat"}.get(fields.read_xml(file).tag)
        except BadFile:
            if chosen or _LABEL_FILE_NAME.search(file.path.name):
                raise
            return None
    if file.path.stem.lower().startswith("readme") and not chosen:
        return None  # It may quote a label file as an example.
    if pascal_text.is_pascal_text(head):
        return "pascal-text"
    return "yolo" if yolo.has_yolo_rows(head) else None


def _read_labels(
    builder: DatasetBuilder, format: str, found: _LabelFiles, whole_source: bool
) -> None:
    files = found.by_format[format]

    def with_namesakes(suffix: str) -> list[SourceFile]:
        """An empty or damaged file shows no format, but its name shows that it is a label file."""
        others = [f for f in found.unrecognised if f.suffix == suffix]
        return sorted([*files, *filter(builder.images_sharing_stem, others)], key=lambda f: f.name)

    if format == "voc":
        voc.read_voc(builder, with_namesakes(".xml"))
    elif format == "pascal-text":
        pascal_text.read_pascal_text(builder, with_namesakes(".txt"))
    elif format == "mot":
        mot.read_mot(builder, files, whole_source)
    elif format == "yolo":
        yolo.read_yolo(builder, with_namesakes(".txt"), found.yolo_configs)
    for file in files:
        if format == "coco":
            coco.read_coco(builder, file, found.documents.pop(file))
        elif format == "cvat":
            cvat.read_cvat(builder, file)
        elif format == "label-studio":
            label_studio.read_label_studio(builder, file, found.documents.pop(file))
    if whole_source and not builder.is_empty:
        builder.add_unlabelled_images()
    if format == "voc":
        voc.read_voc_splits(builder)
    elif format == "yolo":
        yolo.read_yolo_splits(builder, found.yolo_configs)


def _nothing_read(
    path: object, format: str, builder: DatasetBuilder, doubtful: bool
) -> InvalidInput:
    if doubtful or not builder.summary.refused:
        return NoLabels(f"The {format} files in {path} describe none of its images.")
    name, cause = next(iter(builder.summary.refused.items()))
    advice = " Put the images beside the labels." if cause.endswith("not found") else ""
    return InvalidInput(
        f"None of the {format} labels in {path} is usable ({name}: {cause}).{advice}"
    )


def _with_manifests(
    images: Sequence[LabelledImage], files: Sequence[SourceFile], held: Mapping[str, Image]
) -> list[LabelledImage]:
    """Restores what only the manifest says of our own exports, such as which are complete."""
    listed: dict[str, ExportedImage] = {}
    for file in files:
        if file.path.name == MANIFEST_NAME:
            for entry in read_manifest(file).images:
                listed[(file.path.parent / entry.file).as_posix()] = entry
    restored = []
    for image in images:
        if exported := listed.get(image.name):
            # An export may re-encode an image, and its own project must still know it again.
            stored = held.get(exported.id)
            known = stored and (stored.width, stored.height) == (image.width, image.height)
            image = replace(
                image,
                complete=image.complete and exported.state == "complete",
                split=image.split or fields.split_named(exported.split),
                file=image.file and replace(image.file, moment=exported.moment or image.moment),
                stored_id=exported.id if known else "",
                source_names=tuple(exported.source_names),
            )
        restored.append(image)
    return restored


def _note_how_images_were_taken(dataset: Dataset, images: Iterable[LabelledImage]) -> None:
    for image in images:
        if not image.annotations:
            dataset.summary.note(Note.EMPTY if image.complete else Note.UNLABELLED, image.name)
        if scored := sum(annotation.score is not None for annotation in image.annotations):
            dataset.summary.note(Note.SCORED, image.name, scored)
