"""Pictures, and the boxes of any image."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from yesbox import Box, DrawnBox, Image, ImageEdit, ImageState, Label, Project
from yesbox_services.web.routes.bodies import Edit, ImageIds
from yesbox_services.web.routes.context import Reviewer, ServedProject

router = APIRouter(prefix="/images")

# An image's id is the hash of its bytes, so a picture's address never changes its meaning.
_CACHE_FOR_EVER = {"Cache-Control": "private, max-age=31536000, immutable"}


@router.get("")
def list_images(
    project: ServedProject,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 24,
) -> dict[str, Any]:
    return {"images": _with_labels(project, list(islice(project.images(), offset, offset + limit)))}


@router.post("/labels")
def list_labels(project: ServedProject, wanted: ImageIds) -> dict[str, Any]:
    return {said.image_id: asdict(said)["labels"] for said in project.labels(wanted.image_ids)}


@router.get("/{image_id}")
def get_image(project: ServedProject, image_id: str) -> dict[str, Any]:
    return _with_labels(project, [project.image(image_id)])[0]


@router.get("/{image_id}/picture")
def get_picture(
    project: ServedProject,
    image_id: str,
    long_side: Annotated[int, Query(ge=1, le=4096)],
    region: Annotated[list[float] | None, Query(min_length=4, max_length=4)] = None,
) -> Response:
    jpeg = project.render(image_id, Box(*region) if region else None, long_side=long_side)
    return Response(jpeg, media_type="image/jpeg", headers=_CACHE_FOR_EVER)


@router.post("/{image_id}/edit")
def edit_image(project: ServedProject, reviewer: Reviewer, image_id: str, edit: Edit) -> None:
    labels = [label for said in project.labels([image_id]) for label in said.labels]
    project.edit_image(image_id, _still_to_do(edit.to_sdk(), labels), reviewer=reviewer)


def _with_labels(project: Project, images: Sequence[Image]) -> list[dict[str, Any]]:
    said = {each.image_id: asdict(each) for each in project.labels([image.id for image in images])}
    untouched = {"labels": [], "state": ImageState.UNTOUCHED}
    return [{"image": asdict(image)} | said.get(image.id, untouched) for image in images]


def _still_to_do(edit: ImageEdit, labels: Sequence[Label]) -> ImageEdit:
    """An edit has no task id by which to tell a repeat, so what is already so is left out."""

    def is_there(drawn: DrawnBox) -> bool:
        return any(each.class_name == drawn.class_name and each.box == drawn.box for each in labels)

    label_ids = {label.id for label in labels}
    return ImageEdit(
        [drawn for drawn in edit.boxes if not is_there(drawn)],
        [label_id for label_id in edit.removed_label_ids if label_id in label_ids],
        edit.complete,
    )
