"""Leasing, answering and undoing tasks. Sending an answer twice changes nothing."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from yesbox import Page, Progress, Task
from yesbox_services.web.ordering import like_with_like
from yesbox_services.web.routes.bodies import Corrected, Edit, MarkedPage, TaskRequest
from yesbox_services.web.routes.context import Reviewer, ServedProject

router = APIRouter(prefix="/tasks")


def _task_reply(task: Task) -> JSONResponse:
    fields = asdict(task)
    if isinstance(task, Page):
        fields["crops"] = _crops_to_show(task)
    return JSONResponse({"task": {"kind": type(task).__name__.lower(), **fields}})


def _crops_to_show(page: Page) -> list[dict[str, Any]]:
    """An audit's crops stay shuffled, and bear nothing that could sway the reviewer."""
    crops = page.crops if page.audit else like_with_like(page.crops)
    shown = ["id", "image", "class_name", "box", *(() if page.audit else ("probability", "track"))]
    return [{name: fields[name] for name in shown} for fields in map(asdict, crops)]


@router.post("/next")
def next_task(project: ServedProject, reviewer: Reviewer, wanted: TaskRequest) -> JSONResponse:
    outcome = project.next_task(
        reviewer=reviewer,
        max_crops=wanted.max_crops,
        include_unlikely=wanted.include_unlikely,
        held=wanted.held,
        sweep=wanted.sweep,
    )
    if isinstance(outcome, Progress):
        return JSONResponse({"progress": asdict(outcome)})
    return _task_reply(outcome)


@router.post("/{task_id}/page")
def answer_page(project: ServedProject, task_id: str, page: MarkedPage) -> None:
    answers = {crop_id: mark.to_sdk() for crop_id, mark in page.answers.items()}
    project.answer_page(task_id, answers, seconds_spent=page.seconds_spent)


@router.post("/{task_id}/drawing")
def answer_drawing(project: ServedProject, task_id: str, edit: Edit) -> None:
    project.answer_drawing(task_id, edit.to_sdk(), seconds_spent=edit.seconds_spent)


@router.post("/{task_id}/correction")
def answer_correction(project: ServedProject, task_id: str, answer: Corrected) -> None:
    project.answer_correction(task_id, answer.to_sdk(), seconds_spent=answer.seconds_spent)


@router.post("/{task_id}/undo")
def undo(project: ServedProject, task_id: str) -> JSONResponse:
    return _task_reply(project.undo(task_id))


@router.post("/{task_id}/release")
def release(project: ServedProject, task_id: str) -> None:
    project.release(task_id)
