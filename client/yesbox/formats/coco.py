"""COCO's JSON for object detection: boxes are x, y, width and height in pixels."""

import itertools
import json
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from yesbox.errors import InvalidInput
from yesbox.formats import fields
from yesbox.formats.builder import DatasetBuilder, ImageEntry
from yesbox.formats.dataset import Annotation, LabelledImage, Note
from yesbox.formats.sources import BadFile, SourceFile
from yesbox.types import Box

# Encoding many items at once is several times quicker.
_IMAGES_A_LINE = 50


def is_coco(document: object) -> bool:
    return isinstance(document, dict) and {"images", "categories"} <= document.keys()


def read_coco(builder: DatasetBuilder, file: SourceFile, document: Any) -> None:
    with fields.located(file, "the file"):
        listed = list(document["images"])
        annotations = list(document.get("annotations") or ())
    # A test set's file lists images but withholds their annotations.
    labelled = document.get("annotations") is not None
    by_image = defaultdict(list)
    used_categories = set()
    for position, annotation in enumerate(annotations, 1):
        with fields.located(file, f"annotation {position}"):
            by_image[_id(annotation["image_id"])].append((position, annotation))
            used_categories.add(_id(annotation["category_id"]))
    with fields.located(file, "a category"):
        class_names = _class_names(document["categories"], used_categories)
    for name in class_names.values():
        builder.add_class(name)

    seen = set()
    for position, image in enumerate(listed, 1):
        with fields.located(file, f"image {position}"):
            image_id = _id(image["id"])
            if image_id in seen:
                raise ValueError(f"its id {image_id} is also an earlier image's")
            seen.add(image_id)
            entry = _open_image(builder, file, image)
        if entry is None:
            continue
        entry.complete &= labelled
        for position, annotation in by_image.get(image_id, ()):
            with fields.located(file, f"annotation {position}"):
                _read_annotation(builder, entry, annotation, class_names)
        builder.add(entry)
    if orphans := by_image.keys() - seen:
        position, annotation = min(by_image[image_id][0] for image_id in orphans)
        if not by_image.keys() & seen:
            raise BadFile(file.name, "no annotation's image_id is the id of a listed image")
        builder.summary.refused[f"{file.name}, annotation {position}"] = (
            f"no image has the id {annotation['image_id']} ({len(orphans)} such ids in all)"
        )


def _id(value: object) -> str:
    """Makes 7, 7.0 and "7" the same id."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _class_names(categories: list[Any], used: set[str]) -> dict[str, str]:
    """Leaves out unused parents, of which Roboflow adds one to every set."""
    parents = {c.get("supercategory") for c in categories if c.get("supercategory") != c["name"]}
    names: dict[str, str] = {}
    for category in categories:
        category_id, name = _id(category["id"]), str(category["name"])
        if category["name"] is None or not name.strip():
            raise ValueError(f"the one with the id {category_id} has no name")
        wanted = category_id in used or category["name"] not in parents
        if wanted and names.setdefault(category_id, name) != name:
            raise ValueError(f"the id {category_id} is both {names[category_id]!r} and {name!r}")
    return names


def _open_image(builder: DatasetBuilder, file: SourceFile, image: Any) -> ImageEntry | None:
    name = str(image["file_name"])
    list_split = fields.split_of_list(file)
    entry = builder.open_image(name, builder.images_named(name, file, list_split))
    if entry:
        entry.stated_size = fields.stated_size(image.get("width"), image.get("height"))
        entry.split = fields.split_named(list_split, str(image.get("split")))
        entry.complete = fields.flag(image.get("complete", True))
    return entry


def _read_annotation(
    builder: DatasetBuilder, entry: ImageEntry, annotation: Any, class_names: Mapping[str, str]
) -> None:
    outlines = annotation.get("segmentation")
    if bbox := annotation.get("bbox"):
        if not isinstance(bbox, list) or len(bbox) != 4:
            raise ValueError(f"its bbox {bbox!r:.60} is not [x, y, width, height]")
        x, y, width, height = map(fields.number, bbox)
        box = Box(x, y, x + width, y + height)
    elif isinstance(outlines, list) and any(outlines):
        values = [fields.number(value) for outline in outlines for value in outline]
        box = fields.box_around(zip(values[0::2], values[1::2], strict=False))
        builder.summary.note(Note.OUTLINED, entry.file.name)
    else:
        builder.pass_over_annotation(entry)
        return
    attributes = annotation.get("attributes")  # Where CVAT puts flags.
    details = {**attributes, **annotation} if isinstance(attributes, dict) else annotation
    score = annotation.get("score")
    entry.annotations.append(
        Annotation(
            class_names.get(_id(annotation["category_id"]), ""),
            box,
            crowd=fields.flag(details.get("iscrowd")),
            difficult=fields.flag(details.get("difficult")),
            score=None if score is None else fields.number(score),
            origin=str(annotation.get("origin") or ""),
        )
    )


def write_coco(
    path: str | os.PathLike[str],
    class_names: Sequence[str],
    images: Iterable[LabelledImage],
    *,
    info: Mapping[str, object] | None = None,
) -> None:
    """Writes the JSON file alone, a few images at a time; it appears whole or not at all.

    Each image is listed under its `name`. Images, annotations and classes are numbered from 1.
    """
    path = Path(path)
    unfinished = path.parent / f".{path.name}.{os.getpid()}.unfinished"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with unfinished.open("w", encoding="ascii", newline="\n") as out:
                _write_document(out, class_names, images, info or {})
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written ({error.strerror}).") from error


def _write_document(
    out: IO[str],
    class_names: Sequence[str],
    images: Iterable[LabelledImage],
    info: Mapping[str, object],
) -> None:
    # Non-ASCII names are escaped, because pycocotools opens files in the system's own encoding.
    class_ids = {name: class_id for class_id, name in enumerate(class_names, 1)}
    categories = [{"id": class_id, "name": name} for name, class_id in class_ids.items()]
    out.write(f'{{"info": {json.dumps(dict(info))},\n"licenses": [],\n')
    out.write(f'"categories": {json.dumps(categories)},\n"images": [')
    with tempfile.TemporaryFile("w+", encoding="ascii") as annotations:
        numbered, annotation_ids = enumerate(images, 1), itertools.count(1)
        while batch := list(itertools.islice(numbered, _IMAGES_A_LINE)):
            _write_items(out, [_image_fields(image_id, image) for image_id, image in batch])
            items = [
                _annotation_fields(next(annotation_ids), image_id, class_ids[each.class_name], each)
                for image_id, image in batch
                for each in image.annotations
            ]
            _write_items(annotations, items)
        out.write('\n],\n"annotations": [')
        annotations.seek(0)
        shutil.copyfileobj(annotations, out)
    out.write("\n]}\n")


def _write_items(out: IO[str], items: Sequence[Mapping[str, object]]) -> None:
    if items:
        out.write(
            ("\n" if items[0]["id"] == 1 else ",\n") + json.dumps(items, check_circular=False)[1:-1]
        )


def _image_fields(image_id: int, image: LabelledImage) -> dict[str, object]:
    optional = {"split": image.split, "source_names": image.source_names}
    return {
        "id": image_id,
        "file_name": image.name,
        "width": image.width,
        "height": image.height,
        "complete": image.complete,
        **{key: value for key, value in optional.items() if value},
    }


def _annotation_fields(
    number: int, image_id: int, class_id: int, annotation: Annotation
) -> dict[str, object]:
    # The corners are rounded first, so that x + width does not pass the image's edge.
    left, top, right, bottom = map(float, annotation.box)
    x1, y1, x2, y2 = round(1e3 * left), round(1e3 * top), round(1e3 * right), round(1e3 * bottom)
    item: dict[str, object] = {
        "id": number,
        "image_id": image_id,
        "category_id": class_id,
        "bbox": [x1 / 1000, y1 / 1000, (x2 - x1) / 1000, (y2 - y1) / 1000],
        "area": round((x2 - x1) * (y2 - y1) / 1000) / 1000,
        "iscrowd": int(annotation.crowd),
    }
    if annotation.difficult:
        item["difficult"] = 1
    if annotation.score is not None:
        item["score"] = round(float(annotation.score), 6)
    if annotation.origin:
        item["origin"] = annotation.origin
    return item
