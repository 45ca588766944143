"""Projects and their classes."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam

from yesbox.errors import AlreadyExists, InvalidInput, NotFound
from yesbox.v1 import catalog_pb2, events_pb2, proposals_pb2
from yesbox.v1.resources_pb2 import ObjectClass, Project, Start
from yesbox_services.catalog import classes, names, options, tables
from yesbox_services.catalog.tables import projects
from yesbox_services.runtime import paging
from yesbox_services.runtime.access import current_caller
from yesbox_services.runtime.database import insert_or_ignore, upsert
from yesbox_services.runtime.database.precompiled import Precompiled
from yesbox_services.runtime.outbox import emit
from yesbox_services.runtime.service import Context

_CLASS_FIELDS = ("id", "name", "pretrained_label", "guideline", "source_label")
# Compiled once, since nearly every call to any service reads its project.
_project = projects.select().where(projects.c.id == bindparam("id"))
_PROJECT, _LOCKED_PROJECT = Precompiled(_project), Precompiled(_project.with_for_update())
_classes = tables.classes.select().where(tables.classes.c.project_id == bindparam("id"))
_CLASSES = Precompiled(_classes.order_by(tables.classes.c.id))


class Projects:
    def __init__(self, context: Context) -> None:
        self._database = context.database
        self._stubs = context.stubs

    def create(self, request: catalog_pb2.CreateProjectRequest) -> Project:
        project = Project(
            id=uuid.uuid4().hex,
            name=names.clean_name(request.name, "project"),
            seed=request.seed,
            start=request.start,
            detector=request.detector,
            pretrained_model=request.pretrained_model,
            source_project_id=request.source_project_id,
            votes=1,
        )
        options.settle(project)
        classes.append(project, request.class_names)
        with self._database.read() as connection:
            if earlier := _made_earlier(connection, project.name, request.request_id):
                return earlier
        self._match(project, project.classes)
        row = options.of(project) | {"id": project.id, "name": project.name, "seed": project.seed}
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
        def matched_by(project: Project) -> object:
            virtual = options.starts_virtually(project)
            return project.start, project.pretrained_model, project.source_project_id, virtual

        def edit(project: Project) -> None:
            before = matched_by(project)
            for field, value in request.ListFields():
                if field.name in options.NAMES:
                    setattr(project, field.name, value)
            options.settle(project)
            if matched_by(project) != before:
                self._match(project, project.classes)

        return self._change(request.project_id, edit)

    def add_classes(self, project_id: str, class_names: Sequence[str]) -> Project:
        def edit(project: Project) -> None:
            self._match(project, classes.append(project, class_names))

        return self._change(project_id, edit)

    def update_class(self, request: catalog_pb2.UpdateClassRequest) -> Project:
        def edit(project: Project) -> None:
            if request.HasField("name"):
                classes.rename(project, request.class_id, request.name)
            if request.HasField("guideline"):
                classes.set_guideline(project, request.class_id, request.guideline)

        return self._change(request.project_id, edit)

    def merge_class(self, request: catalog_pb2.MergeClassRequest) -> Project:
        def edit(project: Project) -> None:
            classes.merge(project, request.class_id, request.into_class_id)

        return self._change(request.project_id, edit)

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
                    connection.execute(update.values(options.of(after)))
                    _save_classes_and_announce(connection, after)
                    return after

    def _match(self, project: Project, to_match: Sequence[ObjectClass]) -> None:
        """Finds each class in the pretrained detector or in the synthetic set."""
        pretrained: Sequence[str] = ()
        synthetic: Sequence[str] = ()
        if options.starts_virtually(project):
            synthetic = self._source_labels(project)
        elif to_match and project.start in (Start.START_AUTO, Start.START_PRETRAINED):
            request = proposals_pb2.ListPretrainedLabelsRequest(
                pretrained_model=project.pretrained_model
            )
            pretrained = self._stubs.proposals.ListPretrainedLabels(request).labels
        for each in to_match:
            each.pretrained_label = names.match_label(each.name, pretrained)
            each.source_label = names.match_label(each.name, synthetic)
            if project.start == Start.START_PRETRAINED and not each.pretrained_label:
                raise names.unknown_class_error(each.name, project.pretrained_model, pretrained)
        unknown = to_match and not any(each.source_label for each in project.classes)
        if project.start == Start.START_VIRTUAL and unknown:
            raise InvalidInput(
                f"The virtual world has only {', '.join(map(repr, synthetic))}. Bring a synthetic "
                "set of your own with --source, or use --start examples."
            )

    def _source_labels(self, project: Project) -> list[str]:
        if not project.source_project_id:
            return ["person"]
        return [each.name for each in self.get(project.source_project_id).classes]


def project_row(connection: Connection, project_id: str, *, lock: bool = False) -> Row[Any]:
    rows = (_LOCKED_PROJECT if lock else _PROJECT).rows(connection, {"id": project_id})
    if not rows:
        raise NotFound(f"There is no project with the id {project_id!r}. Was it deleted?")
    return rows[0]


def _made_earlier(connection: Connection, name: str, request_id: str) -> Project | None:
    row = connection.execute(projects.select().where(projects.c.name == name)).first()
    if row is None:
        return None
    if not request_id or row.request_id != request_id:
        raise AlreadyExists(f"There is already a project {name!r}. Choose another name.")
    return _to_project(connection, row)


def _save_classes_and_announce(connection: Connection, project: Project) -> None:
    rows = [
        {"project_id": project.id} | {name: getattr(each, name) for name in _CLASS_FIELDS}
        for each in project.classes
    ]
    upsert(connection, tables.classes, rows)
    for class_id, into_id in project.merged_into.items():
        merged = tables.classes.update().filter_by(project_id=project.id, id=class_id)
        connection.execute(merged.values(merged_into=into_id))
    emit(connection, events_pb2.ProjectChanged(project_id=project.id))


def _to_project(connection: Connection, row: Row[Any]) -> Project:
    project = Project(
        id=row.id, name=row.name, seed=row.seed, image_count=row.image_count, **options.of(row)
    )
    for each in _CLASSES.rows(connection, {"id": row.id}):
        if each.merged_into:
            project.merged_into[each.id] = each.merged_into
        else:
            project.classes.add(**{name: getattr(each, name) for name in _CLASS_FIELDS})
    return project
