"""Images and their pictures."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from yesbox import Box, Image, ImageState, Project
from yesbox_services.web.routes.bodies import ImageIds, RoughBox
from yesbox_services.web.routes.context import ServedProject

router = APIRouter(prefix="/images")

# An image's id is the hash of its bytes, so a picture's address never changes its meaning.
_CACHE_FOR_EVER = {"Cache-Control": "private, max-age=31536000, immutable"}


@router.get("")
def list_images(
    project: ServedProject, page_token: str = "", limit: Annotated[int, Query(ge=1, le=200)] = 24
) -> dict[str, Any]:
    images, next_token = project.image_page(page_size=limit, page_token=page_token)
    return {"items": _with_labels(project, images), "next_page_token": next_token}


@router.post("/delete")
def delete_images(project: ServedProject, doomed: ImageIds) -> None:
    project.delete_images(doomed.image_ids)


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


@router.post("/{image_id}/snap")
def snap_box(project: ServedProject, image_id: str, rough: RoughBox) -> dict[str, Any]:
    return {"box": project.snap_box(image_id, Box(*rough.box))}


def _with_labels(project: Project, images: Sequence[Image]) -> list[dict[str, Any]]:
    said = {
        each.image_id: {
            "labels": [asdict(label) for label in each.labels],
            "state": each.state,
            # Pairs, since a class may be named like a member of every JavaScript object.
            "tags": list(each.tags.items()),
        }
        for each in project.labels([image.id for image in images])
    }
    untouched = {"labels": [], "state": ImageState.UNTOUCHED, "tags": []}
    return [{"image": asdict(image)} | said.get(image.id, untouched) for image in images]
