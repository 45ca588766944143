"""Where images, features and models are kept. All keys of a project begin with `project_id/`."""

import re
from collections.abc import Mapping
from typing import Protocol

from yesbox.errors import InvalidInput, NotFound

# No part begins with a dot, so a key can neither leave the store nor name its scratch folder.
_KEY = re.compile(r"[\w-][\w.=+@-]*(/[\w-][\w.=+@-]*)*", re.ASCII)


def image_key(project_id: str, image_id: str) -> str:
    return f"{project_id}/{image_id}"


class ObjectStore(Protocol):
    """Keys are paths of letters, digits and `_-.=+@`. No key is a folder of another."""

    def put(self, key: str, data: bytes) -> None:
        """Stores durably. A reader sees the old bytes or the new, never a part."""

    def put_many(self, objects: Mapping[str, bytes]) -> None:
        """Like `put` for each, but quicker."""

    def get(self, key: str) -> bytes:
        """Raises NotFound if there is no such object."""

    def exists(self, key: str) -> bool: ...

    def delete(self, key: str) -> None:
        """Does nothing if there is no such object."""

    def delete_prefix(self, prefix: str) -> None:
        """Deletes all under a folder, such as `project_id/`."""


def checked_key(key: str) -> str:
    if not _KEY.fullmatch(key):
        raise InvalidInput(f"{key!r} is not an object key.")
    return key


def no_such_object(key: str) -> NotFound:
    return NotFound(f"The object store has no {key}.")
