"""Writes files so that a kill leaves the old content or the new, never a part."""

import os
from pathlib import Path

from yesbox.errors import InvalidInput


def write_whole(path: Path, data: bytes) -> None:
    unfinished = path.parent / f".{path.name}.unfinished"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with unfinished.open("wb") as out:
                out.write(data)
                out.flush()
                os.fsync(out.fileno())
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written: {error.strerror}.") from error
