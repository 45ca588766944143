"""Projects and their classes."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection, Row

from yesbox.errors import AlreadyExists, InvalidInput, NotFound
from yesbox.v1 import catalog_pb2, events_pb2, proposals_pb2
from yesbox.v1.resources_pb2 import ObjectClass, Project, Start
from yesbox_services.catalog import names
from yesbox_services.catalog.tables import classes, projects
from yesbox_services.runtime import paging
from yesbox_services.runtime.access import current_caller
from yesbox_services.runtime.database import insert_or_ignore, lock_row, upsert
from yesbox_services.runtime.outbox import emit
from yesbox_services.runtime.service import Context
from yesbox_vision.detectors import DETECTOR_NAMES

DEFAULT_DETECTOR = "quick"
DEFAULT_PRETRAINED_MODEL = "facebook/detr-resnet-50"
_MAX_CLASSES = 5000


class Projects:
    def __init__(self, context: Context) -> None:
        self._database = context.database
        self._stubs = context.stubs

    def create(self, request: catalog_pb2.CreateProjectRequest) -> Project:
        project = Project(
            id=uuid.uuid4().hex, name=names.clean_name(request.name, "project"), seed=request.seed
        )
        _set_options(project, request.start, request.detector, request.pretrained_model)
        _append_classes(project, request.class_names)
        with self._database.read() as connection:
            if earlier := _made_earlier(connection, project.name, request.request_id):
                return earlier
        self._match(project, project.classes)
        row = _options(project) | {"id": project.id, "name": project.name, "seed": project.seed}
        row |= {"request_id": request.request_id, "image_count": 0, "last_position": 0}
        with self._database.write() as connection:
            while not insert_or_ignore(connection, projects, row):
                if earlier := _made_earlier(connection, project.name, request.request_id):
                    return earlier
            _save_classes_and_announce(connection, project)
        return project

    def get(self, project_id: str) -> Project:
        with self._database.read() as connection:
            return _to_project(connection, project_row(connection, project_id))

    def find(self, name: str) -> Project:
        name = names.clean_name(name, "project")
        with self._database.read() as connection:
            row = connection.execute(projects.select().where(projects.c.name == name)).first()
            # First, so that a token does not learn which other projects there are.
            current_caller.get().require_project(row.id if row else "")
            if row is None:
                raise NotFound(
                    f"There is no project {name!r}. `yesbox label` or `yesbox import` makes one."
                )
            return _to_project(connection, row)

    def page(self, page_size: int, page_token: str) -> tuple[list[Project], str]:
        size = paging.page_size(page_size, default=50, maximum=200)
        (after,) = paging.decode_token(page_token, "")
        query = projects.select().where(projects.c.name > after).order_by(projects.c.name)
        if (allowed := current_caller.get().project_ids) is not None:
            query = query.where(projects.c.id.in_(allowed))
        with self._database.read() as connection:
            fetched = connection.execute(query.limit(size + 1)).all()
            rows, token = paging.split_page(fetched, size, lambda row: [row.name])
            return [_to_project(connection, row) for row in rows], token

    def update(self, request: catalog_pb2.UpdateProjectRequest) -> Project:
        def edit(project: Project) -> None:
            start, detector, model = (
                getattr(request if request.HasField(field) else project, field)
                for field in ("start", "detector", "pretrained_model")
            )
            matched_by = project.start, project.pretrained_model
            _set_options(project, start, detector, model)
            if (project.start, project.pretrained_model) != matched_by:
                self._match(project, project.classes)

        return self._change(request.project_id, edit)

    def add_classes(self, project_id: str, class_names: Sequence[str]) -> Project:
        def edit(project: Project) -> None:
            self._match(project, _append_classes(project, class_names))

        return self._change(project_id, edit)

    def delete(self, project_id: str) -> None:
        with self._database.write() as connection:
            if connection.execute(projects.delete().where(projects.c.id == project_id)).rowcount:
                emit(connection, events_pb2.ProjectDeleted(project_id=project_id))

    def _change(self, project_id: str, edit: Callable[[Project], None]) -> Project:
        """`edit` may call another service, so it runs unlocked, and again if it lost a race."""
        while True:
            before, after = self.get(project_id), Project()
            after.CopyFrom(before)
            edit(after)
            if after == before:
                return after
            with self._database.write() as connection:
                current = _to_project(connection, project_row(connection, project_id, lock=True))
                before.image_count = after.image_count = current.image_count
                if current == before:
                    update = projects.update().where(projects.c.id == project_id)
                    connection.execute(update.values(_options(after)))
                    _save_classes_and_announce(connection, after)
                    return after

    def _match(self, project: Project, to_match: Sequence[ObjectClass]) -> None:
        labels: Sequence[str] = ()
        if to_match and project.start != Start.START_EXAMPLES:
            request = proposals_pb2.ListPretrainedLabelsRequest(
                pretrained_model=project.pretrained_model
            )
            labels = self._stubs.proposals.ListPretrainedLabels(request).labels
        for each in to_match:
            each.pretrained_label = names.match_label(each.name, labels)
            if project.start == Start.START_PRETRAINED and not each.pretrained_label:
                raise names.unknown_class_error(each.name, project.pretrained_model, labels)


def project_row(connection: Connection, project_id: str, *, lock: bool = False) -> Row[Any]:
    where = projects.c.id == project_id
    if lock:
        row = lock_row(connection, projects, where)
    else:
        row = connection.execute(projects.select().where(where)).first()
    if row is None:
        raise NotFound(f"There is no project with the id {project_id!r}. Was it deleted?")
    return row


def _made_earlier(connection: Connection, name: str, request_id: str) -> Project | None:
    row = connection.execute(projects.select().where(projects.c.name == name)).first()
    if row is None:
        return None
    if not request_id or row.request_id != request_id:
        raise AlreadyExists(f"There is already a project {name!r}. Choose another name.")
    return _to_project(connection, row)


def _set_options(project: Project, start: Start.ValueType, detector: str, model: str) -> None:
    if start not in Start.values():
        raise InvalidInput(f"This server does not know the start numbered {start}. Upgrade it.")
    project.start = start or Start.START_AUTO
    project.detector = detector.strip() or DEFAULT_DETECTOR
    project.pretrained_model = model.strip() or DEFAULT_PRETRAINED_MODEL
    if project.detector not in DETECTOR_NAMES:
        raise InvalidInput(f"There is no detector {detector!r}. Use {', '.join(DETECTOR_NAMES)}.")


def _options(project: Project) -> dict[str, Any]:
    return {name: getattr(project, name) for name in ("start", "detector", "pretrained_model")}


def _append_classes(project: Project, class_names: Sequence[str]) -> list[ObjectClass]:
    fresh = names.new_class_names(class_names, (each.name for each in project.classes))
    if len(project.classes) + len(fresh) > _MAX_CLASSES:
        raise InvalidInput(f"A project holds at most {_MAX_CLASSES} classes.")
    first_id = max((each.id for each in project.classes), default=0) + 1
    return [project.classes.add(id=id_, name=name) for id_, name in enumerate(fresh, first_id)]


def _save_classes_and_announce(connection: Connection, project: Project) -> None:
    rows = [
        {
            "project_id": project.id,
            "id": c.id,
            "name": c.name,
            "pretrained_label": c.pretrained_label,
        }
        for c in project.classes
    ]
    upsert(connection, classes, rows)
    emit(connection, events_pb2.ProjectChanged(project_id=project.id))


def _to_project(connection: Connection, row: Row[Any]) -> Project:
    query = classes.select().where(classes.c.project_id == row.id).order_by(classes.c.id)
    return Project(
        id=row.id,
        name=row.name,
        classes=[
            ObjectClass(id=each.id, name=each.name, pretrained_label=each.pretrained_label)
            for each in connection.execute(query)
        ],
        start=row.start,
        detector=row.detector,
        pretrained_model=row.pretrained_model,
        seed=row.seed,
        image_count=row.image_count,
    )
