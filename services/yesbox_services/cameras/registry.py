"""The cameras of each project, and which replica reads which."""

import math
import re
import time
import unicodedata
import uuid
from typing import Any

from sqlalchemy import Connection, Row, func, select

from yesbox.errors import AlreadyExists, InvalidInput, NotFound
from yesbox.v1 import cameras_pb2 as pb
from yesbox_services.cameras.address import Address
from yesbox_services.cameras.tables import cameras, frames, replicas
from yesbox_services.runtime.database import insert_or_ignore, upsert

LEASE_SECONDS = 10.0
KEEP_PER_MINUTE = 15.0
MAX_KEEP_PER_MINUTE = 600
MAX_CAMERAS = 256
# It begins the names of the frames' files.
_NAME = re.compile(r"\w([\w .-]{0,62}\w)?")


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name)
    if not _NAME.fullmatch(name):
        # It is not repeated, as it may be the address, given in the wrong place.
        raise InvalidInput(
            "A camera's name is up to 64 letters and digits, with spaces, dots or dashes between."
        )
    return name


def add(connection: Connection, request: pb.AddCameraRequest, address: Address | None) -> Row[Any]:
    """Without an address, its frames are pushed."""
    name = checked_name(request.name)
    budget = request.keep_per_minute if request.HasField("keep_per_minute") else KEEP_PER_MINUTE
    if not 0 <= budget <= MAX_KEEP_PER_MINUTE:
        raise InvalidInput(f"A camera keeps 0 to {MAX_KEEP_PER_MINUTE} frames a minute.")
    description = pb.Camera(
        name=name,
        address=address.shown if address else "",
        state=pb.CAMERA_STATE_CONNECTING if address else pb.CAMERA_STATE_ENDED,
        keep_per_minute=budget,
    )
    values = {
        "id": uuid.uuid4().hex,
        "project_id": request.project_id,
        "name": name,
        "request_id": request.request_id or uuid.uuid4().hex,
        "url": address.url if address else "",
        "description": description.SerializeToString(),
        "readable": address is not None,
    }
    insert_or_ignore(connection, cameras, values)
    row = get(connection, request.project_id, name)
    if row.request_id != values["request_id"]:
        raise AlreadyExists(f"There is a camera {name!r} already. Remove it, or take another name.")
    if len(of_project(connection, request.project_id)) > MAX_CAMERAS:
        raise InvalidInput(f"A project has at most {MAX_CAMERAS} cameras.")
    return row


def find(connection: Connection, project_id: str, name: str) -> Row[Any] | None:
    named = cameras.select().filter_by(project_id=project_id, name=checked_name(name))
    return connection.execute(named).first()


def get(connection: Connection, project_id: str, name: str) -> Row[Any]:
    if row := find(connection, project_id, name):
        return row
    raise NotFound(f"There is no camera {name!r}. See `yesbox camera list`.")


def of_project(connection: Connection, project_id: str) -> list[Row[Any]]:
    rows = connection.execute(cameras.select().filter_by(project_id=project_id))
    return sorted(rows, key=lambda row: row.name)


def every(connection: Connection) -> list[Row[Any]]:
    return list(connection.execute(cameras.select().order_by(cameras.c.id)))


def remove(connection: Connection, row: Row[Any]) -> None:
    connection.execute(cameras.delete().filter_by(id=row.id))


def forget_project(connection: Connection, project_id: str) -> None:
    for table in (cameras, frames):
        connection.execute(table.delete().filter_by(project_id=project_id))


def is_leased(row: Row[Any]) -> bool:
    return bool(row.leased_until > time.time())


def described(row: Row[Any]) -> pb.Camera:
    """What its holder last reported, less what no longer holds if nobody holds it."""
    camera = pb.Camera.FromString(row.description)
    if not is_leased(row):
        camera.state = pb.CAMERA_STATE_CONNECTING if row.readable else pb.CAMERA_STATE_ENDED
        camera.cause, camera.fps, camera.lag_seconds, camera.changed = "", 0, 0, False
    return camera


def view_key(row: Row[Any]) -> str:
    return f"{row.project_id}/cameras/{row.id}"


def claim(connection: Connection, row: Row[Any], holder: str) -> Row[Any] | None:
    """None if another replica was quicker."""
    lease = {"claim": row.claim + 1, "holder": holder, "leased_until": time.time() + LEASE_SECONDS}
    return find(connection, row.project_id, row.name) if change(connection, row, **lease) else None


def change(connection: Connection, row: Row[Any], **values: Any) -> bool:
    """False if the camera has been removed or claimed again since `row` was read."""
    unchanged = cameras.update().filter_by(id=row.id, claim=row.claim)
    return bool(connection.execute(unchanged.values(values)).rowcount)


def fair_share(connection: Connection, holder: str, feeds: int) -> int:
    """Counts the holder among the living, and returns the most feeds that it should read."""
    upsert(connection, replicas, {"id": holder, "alive_until": time.time() + LEASE_SECONDS})
    connection.execute(replicas.delete().where(replicas.c.alive_until < time.time()))
    return math.ceil(feeds / (connection.scalar(select(func.count()).select_from(replicas)) or 1))


def leave(connection: Connection, holder: str) -> None:
    connection.execute(replicas.delete().filter_by(id=holder))
