"""Reads and writes the records of images."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BindParameter, Connection, Row, bindparam, select

from yesbox.errors import InvalidInput, NotFound
from yesbox.v1.events_pb2 import ImagesAdded, ImagesRemoved
from yesbox.v1.resources_pb2 import Image, Moment
from yesbox_services.catalog.projects import project_row
from yesbox_services.catalog.tables import image_names, images, projects
from yesbox_services.runtime import paging
from yesbox_services.runtime.database import insert_or_ignore
from yesbox_services.runtime.database.precompiled import Precompiled
from yesbox_services.runtime.objects import ObjectStore, image_key
from yesbox_services.runtime.outbox import emit

_MAX_IDS = 10_000
_IDS: BindParameter[Any] = bindparam("ids", expanding=True)
_images = images.select().where(images.c.project_id == bindparam("project"))
_ONE = Precompiled(_images.where(images.c.id == bindparam("id")))
_described = _images.with_only_columns(
    *images.c["id", "width", "height", "split", "position", "moment"]
)
_WITH_IDS = Precompiled(_described.where(images.c.id.in_(_IDS)))
_PAGE = Precompiled(
    _described.where(images.c.position > bindparam("after"))
    .order_by(images.c.position)
    .limit(bindparam("most"))
)
_NAMES = Precompiled(
    select(image_names.c.image_id, image_names.c.name)
    .where(image_names.c.project_id == bindparam("project"), image_names.c.image_id.in_(_IDS))
    .order_by(image_names.c.position)
)


@dataclass(frozen=True)
class Arrival:
    """A file that has passed the checks."""

    image_id: str
    name: str
    split: str
    width: int
    height: int
    extension: str
    moment: Moment | None = None


def record_arrivals(
    connection: Connection, project_id: str, arrivals: Sequence[Arrival]
) -> list[tuple[Image, bool]]:
    """Returns each arrival's image and whether the project knew it. Announces what is new."""
    project = project_row(connection, project_id, lock=True)
    by_id = _by_id(connection, project_id, {arrival.image_id for arrival in arrivals})
    new_images, new_names, known, announced = [], [], [], {}
    position = project.last_position
    for arrival in arrivals:
        position += 1
        place = {"project_id": project_id, "position": position}
        known.append(arrival.image_id in by_id)
        if not known[-1]:
            size = {"width": arrival.width, "height": arrival.height}
            details = {"split": arrival.split, "extension": arrival.extension}
            moment = {"moment": arrival.moment.SerializeToString() if arrival.moment else None}
            new_images.append(place | size | details | moment | {"id": arrival.image_id})
            by_id[arrival.image_id] = announced[arrival.image_id] = Image(
                id=arrival.image_id,
                width=arrival.width,
                height=arrival.height,
                split=arrival.split,
                moment=arrival.moment,
            )
        image = by_id[arrival.image_id]
        if arrival.name not in image.names:
            image.names.append(arrival.name)
            new_names.append(place | {"image_id": image.id, "name": arrival.name})

    insert_or_ignore(connection, images, new_images)
    insert_or_ignore(connection, image_names, new_names)
    # The first import that names a split decides, so that a test image never turns to training.
    for arrival in arrivals:
        image = by_id[arrival.image_id]
        if arrival.split and not image.split:
            image.split = arrival.split
            announced[image.id] = image
            this = images.c.project_id == project_id, images.c.id == image.id
            connection.execute(images.update().where(*this).values(split=image.split))
    if new_names:
        counts = {"image_count": project.image_count + len(new_images), "last_position": position}
        connection.execute(projects.update().where(projects.c.id == project_id).values(counts))
    if announced:
        emit(connection, ImagesAdded(project_id=project_id, images=announced.values()))
    return [(by_id[each.image_id], was) for each, was in zip(arrivals, known, strict=True)]


def find_row(connection: Connection, project_id: str, image_id: str) -> Row[Any] | None:
    return next(iter(_ONE.rows(connection, {"project": project_id, "id": image_id})), None)


def get_row(connection: Connection, project_id: str, image_id: str) -> Row[Any]:
    row = find_row(connection, project_id, image_id)
    if row is None:
        project_row(connection, project_id)
        raise _no_such_image(image_id)
    return row


def get_many(
    connection: Connection, project_id: str, image_ids: Sequence[str], *, allow_missing: bool
) -> list[Image]:
    _check_count(image_ids)
    project_row(connection, project_id)
    by_id = _by_id(connection, project_id, set(image_ids))
    for image_id in image_ids:
        if image_id not in by_id and not allow_missing:
            raise _no_such_image(image_id)
    return [by_id[image_id] for image_id in image_ids if image_id in by_id]


def delete(connection: Connection, project_id: str, image_ids: Sequence[str]) -> int:
    """Their files are freed by way of the event, so that a crash cannot leave them behind."""
    _check_count(image_ids)
    project = project_row(connection, project_id, lock=True)
    these = images.delete().where(images.c.project_id == project_id, images.c.id.in_(image_ids))
    deleted = connection.scalars(these.returning(images.c.id)).all()
    if deleted:
        left = project.image_count - len(deleted)
        connection.execute(projects.update().filter_by(id=project_id).values(image_count=left))
        emit(connection, ImagesRemoved(project_id=project_id, image_ids=deleted))
    return len(deleted)


def free_files(connection: Connection, objects: ObjectStore, removed: ImagesRemoved) -> None:
    """Under the project's lock, and only of those that have not been added again."""
    project = project_row(connection, removed.project_id, lock=True)
    back = _by_id(connection, project.id, removed.image_ids)
    for image_id in set(removed.image_ids) - back.keys():
        objects.delete(image_key(project.id, image_id))
    connection.execute(projects.update().filter_by(id=project.id).values(sweeps=project.sweeps + 1))


def _check_count(image_ids: Sequence[str]) -> None:
    if len(image_ids) > _MAX_IDS:
        raise InvalidInput(f"Name at most {_MAX_IDS} images at once, not {len(image_ids)}.")


def get_page(
    connection: Connection, project_id: str, page_size: int, page_token: str
) -> tuple[list[Image], str]:
    project_row(connection, project_id)
    size = paging.page_size(page_size)
    (after,) = paging.decode_token(page_token, 0)
    fetched = _PAGE.rows(connection, {"project": project_id, "after": after, "most": size + 1})
    rows, token = paging.split_page(fetched, size, lambda row: [row.position])
    return list(_with_names(connection, project_id, rows).values()), token


def _by_id(connection: Connection, project_id: str, ids: Collection[str]) -> dict[str, Image]:
    rows = _WITH_IDS.rows(connection, {"project": project_id, "ids": list(ids)})
    return _with_names(connection, project_id, rows)


def _with_names(
    connection: Connection, project_id: str, rows: Sequence[Row[Any]]
) -> dict[str, Image]:
    by_id = {
        row.id: Image(
            id=row.id,
            width=row.width,
            height=row.height,
            split=row.split,
            position=row.position,
            moment=Moment.FromString(row.moment) if row.moment else None,
        )
        for row in rows
    }
    for row in _NAMES.rows(connection, {"project": project_id, "ids": list(by_id)}):
        by_id[row.image_id].names.append(row.name)
    return by_id


def _no_such_image(image_id: str) -> NotFound:
    return NotFound(f"The project has no image {image_id!r}.")
