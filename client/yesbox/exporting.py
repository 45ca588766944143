"""Writes what a project knows for sure as a COCO, YOLO, VOC or MOT dataset."""

import gc
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import IO

from yesbox import from_wire
from yesbox.errors import InvalidInput, NotReady, Unavailable
from yesbox.formats import Annotation, ExportSummary, LabelledImage, SourceFile, write_dataset
from yesbox.formats.writing import CREDIT, check_export_format, stable_split, write_labels
from yesbox.importing import list_images
from yesbox.transport import Stubs
from yesbox.types import Box, Moment
from yesbox.v1 import catalog_pb2, oracle_pb2, resources_pb2

_DESCRIPTION = (
    f"{CREDIT} In complete images every object has a box. The others are reviewed: "
    "their boxes are accepted and no likely candidate is open, but objects may be unboxed."
)
_ORIGINS = {
    number: name.removeprefix("ORIGIN_").lower() for name, number in resources_pb2.Origin.items()
}


@dataclass(frozen=True, slots=True)
class _Labels:
    complete: bool
    annotations: list[Annotation] = field(default_factory=list)


def export_dataset(
    stubs: Stubs,
    project_id: str,
    out: str | os.PathLike[str],
    format: str = "coco",
    only_complete: bool = False,
    on_progress: Callable[[int, int], object] | None = None,
) -> ExportSummary:
    """Exports the complete and the reviewed images, as of one place in the verdict log.

    Any other image would pass for one with nothing in it. `on_progress` gets `(done, total)`.
    """
    check_export_format(format)
    labels_alone = Path(out).suffix.lower() == ".json" and not Path(out).expanduser().is_dir()
    if labels_alone and format != "coco":
        raise InvalidInput(f"Only COCO's labels fit one JSON file. For {format}, name a folder.")
    # Copying images takes too long to go without.
    with _without_collections() if labels_alone else nullcontext():
        return _export(stubs, project_id, out, format, only_complete, on_progress, labels_alone)


def _export(
    stubs: Stubs,
    project_id: str,
    out: str | os.PathLike[str],
    format: str,
    only_complete: bool,
    on_progress: Callable[[int, int], object] | None,
    labels_alone: bool,
) -> ExportSummary:
    request = oracle_pb2.ExportLabelsRequest(project_id=project_id, only_complete=only_complete)
    project = stubs.catalog.GetProject(catalog_pb2.GetProjectRequest(project_id=project_id)).project
    with ThreadPoolExecutor(1) as beside:
        asked = oracle_pb2.GetProgressRequest(project_id=project_id)
        progress = beside.submit(stubs.oracle.GetProgress, asked)
        labels = _by_image(stubs.oracle.ExportLabels(request), project)
        # After the labels, so that every image that they refer to is there.
        held = list(list_images(stubs, project_id))
    images = [image for image in held if image.id in labels]
    total = sum(format != "mot" or bool(image.moment.clip) for image in images)
    if not total:
        raise NotReady(_why_nothing(format, only_complete, held, bool(images)))
    done = set()

    def download(image_id: str) -> IO[bytes]:
        request = catalog_pb2.DownloadImageRequest(
            project_id=project_id, image_id=image_id, portable=True
        )
        data = b"".join(piece.data for piece in stubs.catalog.DownloadImage(request))
        done.add(image_id)
        if on_progress:
            on_progress(len(done), total)
        return io.BytesIO(data)

    def labelled() -> Iterator[LabelledImage]:
        for image in images:
            file = None if labels_alone else _file_of(image, partial(download, image.id))
            yield _labelled_image(image, labels[image.id], file)

    unboxed = round(progress.result().progress.estimated_remaining, 1)
    info = {
        "description": _DESCRIPTION,
        "project": project.name,
        "estimated_unboxed_objects": unboxed,
    }
    class_names = [each.name for each in project.classes]
    if labels_alone:
        summary = write_labels(out, class_names, labelled(), info=info)
    else:
        summary = write_dataset(out, format, class_names, labelled(), info=info)
    return replace(summary, estimated_unboxed=unboxed, images_left_out=len(held) - len(images))


@contextmanager
def _without_collections() -> Iterator[None]:
    """Boxes form no cycles, and the collector would go through all of them again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _why_nothing(
    format: str, only_complete: bool, held: Sequence[resources_pb2.Image], has_photos: bool
) -> str:
    if format == "mot" and not any(image.moment.clip for image in held):
        return (
            "MOT holds the frames of videos and cameras, and the project has none. "
            "Export it as coco, yolo or voc."
        )
    if has_photos:
        state = "complete" if only_complete else "reviewed or complete"
        return f"No frame is {state} yet, and MOT holds no photos. Review some frames."
    if only_complete:
        return "No image is complete yet. Mark some as complete, or export reviewed images too."
    return "No image is reviewed or complete yet. Review some, or import labels."


def _by_image(
    parts: Iterable[oracle_pb2.ExportLabelsResponse], project: resources_pb2.Project
) -> Mapping[str, _Labels]:
    """Takes each part as it comes, while the service reads the next."""
    names = {each.id: each.name for each in project.classes}
    image_ids: list[str] = []
    labels: list[_Labels] = []
    for part in parts:
        if not names.keys() >= set(part.class_ids):
            raise Unavailable("A class was added just as the export began. Try again.")
        image_ids += part.image_ids
        labels += map(_Labels, part.complete)
        boxes = map(Box, part.x1, part.y1, part.x2, part.y2)
        columns = (part.image_indices, part.class_ids, boxes, part.crowd, part.difficult)
        for index, class_id, box, crowd, difficult, origin in zip(
            *columns, part.origins, strict=True
        ):
            annotation = Annotation(names[class_id], box, crowd, difficult, None, _ORIGINS[origin])
            labels[index].annotations.append(annotation)
    return dict(zip(image_ids, labels, strict=True))


def _file_of(image: resources_pb2.Image, download: Callable[[], IO[bytes]]) -> SourceFile:
    return SourceFile(image.names[0], None, download, _moment_of(image))


def _moment_of(image: resources_pb2.Image) -> Moment | None:
    return from_wire.image(image).moment if image.HasField("moment") else None


def _labelled_image(
    image: resources_pb2.Image, labels: _Labels, file: SourceFile | None
) -> LabelledImage:
    names = tuple(image.names)
    return LabelledImage(
        name=names[0],
        width=image.width,
        height=image.height,
        annotations=tuple(sorted(labels.annotations, key=attrgetter("box", "class_name"))),
        complete=labels.complete,
        split=image.split or stable_split(image.id, _moment_of(image)),
        file=file,
        stored_id=image.id,
        source_names=names,
    )
