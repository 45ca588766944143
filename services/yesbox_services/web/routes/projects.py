"""Who is at the page, the projects that they can reach, and this one's classes and settings."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter

from yesbox import NotAllowed
from yesbox_services.web.routes.bodies import ClassChange, ClassMerge, Named, NewClasses, Settings
from yesbox_services.web.routes.context import Reviewer, ServedClient, ServedProject

router = APIRouter()


@router.get("/person")
def get_person(client: ServedClient, project: ServedProject, reviewer: Reviewer) -> dict[str, Any]:
    """Only tells the page what to hide. The services decide on every call."""
    return {
        "name": reviewer,
        "has_signed_in": not reviewer,
        "may_manage": _is_allowed(project.reviewers),
        "may_add_projects": _is_allowed(client.admin.tokens),
    }


@router.get("/projects")
def list_projects(client: ServedClient) -> list[dict[str, Any]]:
    return [
        {"id": each.id, "name": each.name, "image_count": each.image_count}
        for each in client.list_projects()
    ]


@router.post("/projects")
def create_project(client: ServedClient, wanted: Named) -> dict[str, Any]:
    return {"id": client.create_project(wanted.name).id}


@router.get("/project")
def get_project(project: ServedProject) -> dict[str, Any]:
    return {"info": asdict(project.info()), "progress": asdict(project.progress())}


@router.post("/settings")
def change_settings(project: ServedProject, wanted: Settings) -> None:
    project.update(precision=wanted.precision, votes=wanted.votes, check_share=wanted.check_share)


@router.post("/retry")
def retry(project: ServedProject) -> None:
    project.retry()


@router.post("/classes")
def add_classes(project: ServedProject, classes: NewClasses) -> None:
    project.add_classes(classes.names)


@router.post("/classes/change")
def change_class(project: ServedProject, change: ClassChange) -> None:
    project.update_class(change.class_name, name=change.name, guideline=change.guideline)


@router.post("/classes/merge")
def merge_class(project: ServedProject, merge: ClassMerge) -> None:
    project.merge_class(merge.class_name, into=merge.into)


def _is_allowed(read: Callable[[], object]) -> bool:
    """A token cannot ask for its own role, so this tries a read that needs the same one."""
    try:
        read()
    except NotAllowed:
        return False
    return True
