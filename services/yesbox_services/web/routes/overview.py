"""The project's classes, progress, models and jobs."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter

from yesbox_services.web.routes.bodies import NewClasses
from yesbox_services.web.routes.context import ServedProject

router = APIRouter()


@router.get("/project")
def get_project(project: ServedProject) -> dict[str, Any]:
    return {"info": asdict(project.info()), "progress": asdict(project.progress())}


@router.post("/classes")
def add_classes(project: ServedProject, classes: NewClasses) -> None:
    project.add_classes(classes.names)


@router.post("/retry")
def retry(project: ServedProject) -> None:
    project.retry()


@router.get("/training")
def get_training(project: ServedProject) -> dict[str, Any]:
    return {
        "models": [asdict(model) for model in project.models()],
        "jobs": [asdict(job) for job in project.jobs()],
    }


@router.post("/training")
def start_training(project: ServedProject) -> None:
    project.train()


@router.post("/models/{version}/use")
def use_model(project: ServedProject, version: int) -> None:
    project.use_model(version)
