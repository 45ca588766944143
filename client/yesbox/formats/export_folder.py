"""Replaces an export without touching the user's files, and so that a kill loses nothing.

The new export is written in a hidden folder inside the target, which may be a mount point or the
working directory and so cannot itself be renamed. Only when it is whole are the old files swapped
for the new; if that step is cut short, the next export finishes it first.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from yesbox.errors import AlreadyExists, InvalidInput, NotReady
from yesbox.formats.manifest import read_manifest
from yesbox.formats.sources import MANIFEST_NAME, disk_file

_WORK_FOLDER = ".yesbox-unfinished"
_FILE_MANAGERS_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


@contextmanager
def replacing_export(out: Path) -> Iterator[Path]:
    """Yields an empty folder to write into, manifest included; on success it moves to `out`."""
    work = out / _WORK_FOLDER
    writing, ready = work / "writing", work / "ready"
    try:
        _require_ours(out)
        work.mkdir(parents=True, exist_ok=True)
        with FileLock(work / "lock", timeout=0):
            _publish(ready, out)
            shutil.rmtree(writing, ignore_errors=True)
            writing.mkdir()
            try:
                yield writing
                _require_no_clash(writing, out)
                writing.rename(ready)
                _publish(ready, out)
            finally:
                if not ready.exists():
                    shutil.rmtree(work, ignore_errors=True)
    except Timeout as error:
        raise NotReady(f"Another export to {out} is under way. Wait for it.") from error
    except OSError as error:
        raise InvalidInput(f"{out} cannot be written ({error.strerror or error}).") from error


def files_under(folder: Path) -> list[str]:
    """Links to folders are not followed, so every name stays inside."""
    return sorted(
        (Path(parent) / name).relative_to(folder).as_posix()
        for parent, _, names in os.walk(folder)
        for name in names
    )


def _require_ours(out: Path) -> None:
    if not out.exists() or (out / MANIFEST_NAME).is_file():
        return
    if not out.is_dir():
        raise AlreadyExists(f"{out} is a file. Name a new or empty folder.")
    if any(path.name not in (_WORK_FOLDER, *_FILE_MANAGERS_FILES) for path in out.iterdir()):
        raise AlreadyExists(f"{out} is not empty and not an export. Name a new or empty folder.")


def _exported_files(out: Path) -> set[str]:
    path = out / MANIFEST_NAME
    if not path.exists():
        return set()
    return {MANIFEST_NAME, *read_manifest(disk_file(path, str(path))).files}


def _require_no_clash(writing: Path, out: Path) -> None:
    ours = {name.casefold() for name in _exported_files(out)}
    for name in files_under(writing):
        if name.casefold() not in ours and os.path.lexists(out / name):
            raise AlreadyExists(f"{out / name} is not from an export. Move it away first.")


def _publish(ready: Path, out: Path) -> None:
    """Safe to repeat from any point."""
    if not ready.exists():
        return
    if (ready / MANIFEST_NAME).exists():
        # The manifest only picks among the files that are there, so it cannot point elsewhere.
        for name in _exported_files(out).intersection(files_under(out)) - {MANIFEST_NAME}:
            _remove(out, name)
        # It goes first, so that no reviewed image is ever there without its mark.
        (ready / MANIFEST_NAME).replace(out / MANIFEST_NAME)
    for name in files_under(ready):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (ready / name).replace(out / name)
    shutil.rmtree(ready)


def _remove(out: Path, name: str) -> None:
    (out / name).unlink()
    with suppress(OSError):  # A folder that still holds anything stays.
        for folder in Path(name).parents[:-1]:
            (out / folder).rmdir()
