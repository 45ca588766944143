"""Model versions, and which one is in use."""

from typing import Any

from sqlalchemy import Connection, Row, func, select

from yesbox.errors import NotFound
from yesbox.v1.events_pb2 import ModelPublished
from yesbox.v1.training_pb2 import Model
from yesbox_services.runtime.outbox import emit
from yesbox_services.training.tables import models


def list_all(connection: Connection, project_id: str) -> list[Model]:
    query = models.select().where(models.c.project_id == project_id)
    return [_as_message(row) for row in connection.execute(query.order_by(models.c.version.desc()))]


def in_use(connection: Connection, project_id: str) -> Model | None:
    query = models.select().where(models.c.project_id == project_id, models.c.in_use)
    row = connection.execute(query).first()
    return _as_message(row) if row else None


def get(connection: Connection, project_id: str, version: int) -> Model:
    """Version 0 is the one in use."""
    if not version:
        if model := in_use(connection, project_id):
            return model
        raise NotFound(
            "The project has no model yet. Review some pages with `yesbox label`, "
            "or import labels and run `yesbox train`."
        )
    query = models.select().where(models.c.project_id == project_id, models.c.version == version)
    if row := connection.execute(query).first():
        return _as_message(row)
    raise NotFound(f"There is no model version {version}. `yesbox model list` shows them.")


def add(connection: Connection, project_id: str, model: Model) -> int:
    """Returns its version."""
    latest = select(func.max(models.c.version)).where(models.c.project_id == project_id)
    version = int(connection.scalar(latest) or 0) + 1
    row = {"project_id": project_id, "version": version, "in_use": False}
    connection.execute(models.insert(), row | {"description": model.SerializeToString()})
    return version


def use(connection: Connection, project_id: str, version: int) -> Model:
    model = get(connection, project_id, version)
    of_project = models.update().where(models.c.project_id == project_id)
    connection.execute(of_project.values(in_use=models.c.version == model.version))
    emit(connection, ModelPublished(project_id=project_id, model_version=model.version))
    model.in_use = True
    return model


def _as_message(row: Row[Any]) -> Model:
    model = Model.FromString(row.description)
    model.version, model.in_use = row.version, row.in_use
    return model
