"""Label Studio's JSON and JSON-MIN exports: a list of tasks, with regions in per cent."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from yesbox.formats import fields
from yesbox.formats.builder import DatasetBuilder, ImageEntry
from yesbox.formats.dataset import Annotation, Note
from yesbox.formats.sources import IMAGE_SUFFIXES, SourceFile
from yesbox.types import Box

# Label Studio puts this in front of the name of each file uploaded to it.
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def is_label_studio(document: object) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and (
        "annotation_id" in first
        or ("data" in first and bool({"annotations", "predictions"} & first.keys()))
    )


def read_label_studio(builder: DatasetBuilder, file: SourceFile, tasks: Any) -> None:
    split = fields.split_of_list(file)
    for position, task in enumerate(tasks, 1):
        with fields.located(file, f"task {position}"):
            names = _possible_names(task.get("data", task))
            found = (builder.images_named(name, file, split) for name in names)
            entry = builder.open_image(names[0], next(filter(None, found), []))
            if entry is None:
                continue
            entry.split = split
            regions = _confirmed_regions(task)
            entry.complete = regions is not None
            entry.annotations += _annotations(builder, entry, regions or [])
            # An export may give only the ids of predictions.
            predictions = [each for each in task.get("predictions") or () if isinstance(each, dict)]
            if regions is None and predictions:
                entry.predictions += _annotations(builder, entry, predictions[-1]["result"])
        builder.add(entry)


def _possible_names(data: dict[str, Any]) -> list[str]:
    """The field that holds the image is named by the project, and is usually a URL."""
    for value in (data.get("image"), *data.values()):
        if not isinstance(value, str):
            continue
        local = value.partition("/local-files/?d=")[2]
        path = PurePosixPath(unquote(local or urlsplit(value).path))
        if path.suffix.lower() in IMAGE_SUFFIXES:
            uploaded = [path.name, _UPLOAD_PREFIX.sub("", path.name)]
            return [str(path), value, *(uploaded if "upload" in path.parts else ())]
    raise ValueError("its data names no image file")


def _confirmed_regions(task: dict[str, Any]) -> list[Any] | None:
    """Of the annotation marked as ground truth, or else the last; None if nobody gave one."""
    if "data" not in task:
        if not task.get("annotation_id"):
            return None
        lists = (value for value in task.values() if isinstance(value, list))
        return [region for regions in lists for region in regions if isinstance(region, dict)]
    given = [each for each in task.get("annotations") or () if not each.get("was_cancelled")]
    chosen = [each for each in given if each.get("ground_truth")] or given
    return list(chosen[-1]["result"]) if chosen else None


def _annotations(
    builder: DatasetBuilder, entry: ImageEntry, regions: list[Any]
) -> Iterator[Annotation]:
    # One region may come as several results with one id, such as its shape and then its label.
    merged: dict[object, dict[str, Any]] = {}
    for position, region in enumerate(regions):
        merged.setdefault(region.get("id", position), {}).update(region, **region.get("value", {}))
    for region in merged.values():
        if "original_width" not in region and "x" not in region and "points" not in region:
            continue  # A choice or a comment on the whole image.
        labels = [value for key, value in region.items() if key.endswith("labels") and value]
        box = _box(region, entry.header.width, entry.header.height)
        if box is None or not labels:
            builder.pass_over_annotation(entry)
            continue
        if "points" in region or region.get("rotation"):
            builder.summary.note(Note.OUTLINED, entry.file.name)
        score = None if region.get("score") is None else fields.number(region["score"])
        for label in labels[0] if isinstance(labels[0], list) else labels[:1]:
            yield Annotation(str(label), box, score=score)


def _box(region: dict[str, Any], width: int, height: int) -> Box | None:
    def pixels(x: object, y: object) -> tuple[float, float]:
        return fields.number(x) * width / 100, fields.number(y) * height / 100

    if "points" in region:
        return fields.box_around(pixels(x, y) for x, y in region["points"])
    if "height" not in region:
        return None  # A key point, an ellipse or a brush mask.
    x, y = pixels(region["x"], region["y"])
    across, down = pixels(region["width"], region["height"])
    box = Box(x, y, x + across, y + down)
    rotation = fields.number(region.get("rotation") or 0)
    return fields.box_around_rotated(box, rotation, pivot=(x, y)) if rotation else box
