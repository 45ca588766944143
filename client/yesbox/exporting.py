"""Writes what a project knows for sure as a COCO, YOLO, VOC or MOT dataset."""

import io
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import IO

from yesbox import from_wire
from yesbox.errors import NotReady
from yesbox.formats import Annotation, ExportSummary, LabelledImage, SourceFile, write_dataset
from yesbox.formats.writing import check_export_format
from yesbox.importing import list_images
from yesbox.transport import Stubs
from yesbox.v1 import catalog_pb2, oracle_pb2, resources_pb2

_DESCRIPTION = (
    "Labelled with yesbox. In complete images every object has a box. The others are reviewed: "
    "their boxes are accepted and no likely candidate is open, but objects may be unboxed."
)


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
    states = {resources_pb2.IMAGE_STATE_COMPLETE}
    if not only_complete:
        states.add(resources_pb2.IMAGE_STATE_REVIEWED)
    labels = {each.image_id: each for each in _labels(stubs, project_id) if each.state in states}
    if format == "mot" and not any(each.moment.clip for each in list_images(stubs, project_id)):
        raise NotReady(
            "MOT holds the frames of videos and cameras, and the project has none. "
            "Export it as coco, yolo or voc."
        )
    if not labels:
        raise NotReady(
            "No image is complete yet. Mark some as complete, or export reviewed images too."
            if only_complete
            else "No image is reviewed or complete yet. Review some, or import labels."
        )
    # Read after the labels, so that every class and image that they refer to is there.
    project = stubs.catalog.GetProject(catalog_pb2.GetProjectRequest(project_id=project_id)).project
    class_names = {object_class.id: object_class.name for object_class in project.classes}
    progress = stubs.oracle.GetProgress(oracle_pb2.GetProgressRequest(project_id=project_id))
    unboxed = round(progress.progress.estimated_remaining, 1)
    images = [image for image in list_images(stubs, project_id) if image.id in labels]

    total = sum(format != "mot" or bool(image.moment.clip) for image in images)
    if not total:
        state = "complete" if only_complete else "reviewed or complete"
        raise NotReady(f"No frame is {state} yet, and MOT holds no photos. Review some frames.")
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

    labelled = (
        _labelled_image(image, partial(download, image.id), labels[image.id], class_names)
        for image in images
    )
    info = {
        "description": _DESCRIPTION,
        "project": project.name,
        "estimated_unboxed_objects": unboxed,
    }
    summary = write_dataset(out, format, list(class_names.values()), labelled, info=info)
    left_out = project.image_count - len(images)
    return replace(summary, estimated_unboxed=unboxed, images_left_out=left_out)


def _labels(stubs: Stubs, project_id: str) -> Iterator[resources_pb2.ImageLabels]:
    request = oracle_pb2.ListLabelsRequest(project_id=project_id)
    while True:
        response = stubs.oracle.ListLabels(request)
        for image in response.images:
            # Rejections far outnumber the labels, and all the pages are held at once.
            yield resources_pb2.ImageLabels(
                image_id=image.image_id, state=image.state, labels=image.labels
            )
        if not response.next_page_token:
            return
        request.page_token = response.next_page_token


def _labelled_image(
    image: resources_pb2.Image,
    download: Callable[[], IO[bytes]],
    labels: resources_pb2.ImageLabels,
    class_names: Mapping[int, str],
) -> LabelledImage:
    annotations = [
        Annotation(
            class_names[label.class_id],
            from_wire.box(label.box),
            crowd=label.crowd,
            difficult=label.difficult,
            origin=resources_pb2.Origin.Name(label.origin).removeprefix("ORIGIN_").lower(),
        )
        for label in labels.labels
    ]
    return LabelledImage(
        name=image.names[0],
        width=image.width,
        height=image.height,
        annotations=tuple(sorted(annotations, key=lambda each: (each.box, each.class_name))),
        complete=labels.state == resources_pb2.IMAGE_STATE_COMPLETE,
        split=image.split,
        file=SourceFile(image.names[0], None, download, from_wire.image(image).moment),
        stored_id=image.id,
        source_names=tuple(image.names),
    )
