"""The embedded object store."""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from yesbox_services.runtime.objects import checked_key, no_such_object

_ABANDONED_SECONDS = 3600


class FileStore:
    """An object store in a folder, which several processes may share."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._incoming = root / ".incoming"
        self._incoming.mkdir(parents=True, exist_ok=True)
        for leftover in self._incoming.iterdir():
            with suppress(FileNotFoundError):  # Another process has just finished with it.
                if time.time() - leftover.stat().st_mtime > _ABANDONED_SECONDS:
                    leftover.unlink()

    def put(self, key: str, data: bytes) -> None:
        self.put_many({key: data})

    def put_many(self, objects: Mapping[str, bytes]) -> None:
        drafts = {self._path(key): self._incoming / uuid.uuid4().hex for key in objects}
        try:
            # Writing all before syncing any lets the file system commit them together.
            for draft, data in zip(drafts.values(), objects.values(), strict=True):
                draft.write_bytes(data)
            for draft in drafts.values():
                _sync(draft, os.O_RDWR)
            for path, draft in drafts.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.replace(path)
        except BaseException:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)
            raise
        if sys.platform != "win32":  # Windows cannot open a folder, and journals its entries.
            for folder in {parent for key in objects for parent in Path(key).parents}:
                _sync(self._root / folder, os.O_RDONLY)

    def get(self, key: str) -> bytes:
        try:
            return self._path(key).read_bytes()
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            raise no_such_object(key) from None

    def exists(self, key: str) -> bool:
        return self._path(key).is_file()

    def delete(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def delete_prefix(self, prefix: str) -> None:
        folder = self._path(prefix.removesuffix("/"))
        while folder.is_dir():
            with suppress(FileNotFoundError):  # Another service is deleting a part of it.
                shutil.rmtree(folder)

    def _path(self, key: str) -> Path:
        return self._root / checked_key(key)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
