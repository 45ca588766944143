"""The project's history, models, jobs, audits and reviewers."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Path

from yesbox_services.web.routes.bodies import Named
from yesbox_services.web.routes.context import ServedProject

router = APIRouter()


@router.get("/history")
def get_history(project: ServedProject) -> dict[str, Any]:
    return asdict(project.history())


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


@router.get("/audits")
def list_audits(project: ServedProject) -> list[dict[str, Any]]:
    return [asdict(audit) for audit in project.audits()]


@router.post("/audits/{number}/revoke")
def revoke_audit(project: ServedProject, number: Annotated[int, Path(ge=1, lt=2**31)]) -> None:
    project.revoke_audit(number)


@router.get("/reviewers")
def list_reviewers(project: ServedProject) -> list[dict[str, Any]]:
    return [asdict(reviewer) for reviewer in project.reviewers()]


@router.post("/reviewers/withdraw")
def withdraw_reviewer(project: ServedProject, reviewer: Named) -> dict[str, Any]:
    return {"withdrawn": project.withdraw_reviewer(reviewer.name)}
