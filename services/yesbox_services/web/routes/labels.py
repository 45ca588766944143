"""Accepted boxes and tags, read and changed outside any task."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query

from yesbox import DrawnBox, ImageEdit, Label
from yesbox_services.web.routes.bodies import Edit, ImageIds, Tags
from yesbox_services.web.routes.context import Reviewer, ServedProject

router = APIRouter()


@router.get("/labels")
def browse_labels(
    project: ServedProject,
    class_name: str = "",
    origin: str = "",
    page_token: str = "",
    limit: Annotated[int, Query(ge=1, le=200)] = 24,
) -> dict[str, Any]:
    page = project.browse_labels(
        class_name=class_name, origin=origin, page_size=limit, page_token=page_token
    )
    items = [
        asdict(each.label)
        | {
            "image": {"id": each.image_id, "width": each.image_width, "height": each.image_height},
            "doubt": each.doubt,
        }
        for each in page.labels
    ]
    return {
        "items": items,
        "next_page_token": page.next_page_token,
        "images_unchecked": page.images_unchecked,
    }


@router.post("/images/labels")
def list_labels(project: ServedProject, wanted: ImageIds) -> dict[str, Any]:
    return {
        said.image_id: [asdict(label) for label in said.labels]
        for said in project.labels(wanted.image_ids)
    }


@router.post("/images/{image_id}/edit")
def edit_image(project: ServedProject, reviewer: Reviewer, image_id: str, edit: Edit) -> None:
    labels = [label for said in project.labels([image_id]) for label in said.labels]
    project.edit_image(image_id, _still_to_do(edit.to_sdk(), labels), reviewer=reviewer)


@router.post("/tags")
def set_tags(project: ServedProject, reviewer: Reviewer, tags: Tags) -> None:
    by_image = {image_id: {tags.class_name: said} for image_id, said in tags.said.items()}
    project.set_tags(by_image, reviewer=reviewer)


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
