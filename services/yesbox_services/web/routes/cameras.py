"""Cameras, their health, and what each sees. No reply holds a password."""

from base64 import b64encode
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter

from yesbox_services.web.routes.bodies import Named, NewCamera
from yesbox_services.web.routes.context import ServedProject

router = APIRouter(prefix="/cameras")


@router.get("")
def list_cameras(project: ServedProject) -> list[dict[str, Any]]:
    return [asdict(camera) for camera in project.cameras()]


@router.get("/view")
def get_view(project: ServedProject, name: str) -> dict[str, Any]:
    """The picture comes with its boxes, since a second request would get a later frame."""
    view = project.camera_view(name)
    return asdict(view.found) | {"jpeg": b64encode(view.jpeg).decode()}


@router.post("")
def add_camera(project: ServedProject, wanted: NewCamera) -> None:
    project.add_camera(
        wanted.name,
        wanted.url,
        password=wanted.password or None,
        keep_per_minute=wanted.keep_per_minute,
    )


@router.post("/remove")
def remove_camera(project: ServedProject, camera: Named) -> None:
    project.remove_camera(camera.name)
