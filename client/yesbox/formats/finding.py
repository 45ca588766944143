"""Finds the images and the frames that paths stand for."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from yesbox.errors import InvalidInput
from yesbox.formats import sources
from yesbox.formats.dataset import Note, Summary
from yesbox.formats.frames import EVERY_FRAME, Videos
from yesbox.formats.sources import BadFile, Paths, SourceFile, absolute, is_junk

_LIVE_PHOTO_SECONDS = 4


@dataclass(frozen=True)
class FoundImages:
    images: tuple[SourceFile, ...]  # A broken video is among them, and is refused when it is read.
    passed_over: tuple[str, ...]  # Other files, apart from hidden and system ones.
    notes: tuple[str, ...] = ()


def find_images(paths: Paths, *, fps: float = EVERY_FRAME) -> FoundImages:
    """Finds the images in folders, globs, zips, files and S3 prefixes; `InvalidInput` if none.

    Names are relative to the deepest folder that holds all the paths, so namesakes stay apart.
    A video gives at most `fps` frames a second, or with 0 all of them.
    """
    patterns = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not patterns:
        raise InvalidInput("No path was given. Name a folder, an image, a video or a zip.")
    wanted: dict[str, SourceFile] = {}
    passed_over = []
    for file, named in _listed(patterns):
        # A file that the user names is tried whatever its extension.
        if named or file.suffix in sources.PICTURE_SUFFIXES:
            wanted[file.name] = file
        else:
            passed_over.append(file.name)
    if not wanted:
        where = ", ".join(os.fspath(pattern) for pattern in patterns[:3])
        raise InvalidInput(
            f"There are no images in {where}. Name a folder or a zip that holds "
            "JPEG, PNG, WebP, TIFF, BMP or HEIC files, or videos."
        )
    return images_among(list(wanted.values()), fps, passed_over)


def images_among(
    files: Sequence[SourceFile], fps: float, passed_over: Sequence[str] = ()
) -> FoundImages:
    """Puts each video's frames in its place."""
    videos, summary = Videos(files, fps), Summary()
    photos = {f.path.with_suffix("") for f in files if f.suffix in sources.IMAGE_SUFFIXES}
    images: list[SourceFile] = []
    for file in files:
        if not file.is_video:
            images.append(file)
            continue
        try:
            clip = videos.open(file)
        except BadFile as error:
            images.append(SourceFile.refused(file.name, error.cause))
            continue
        beside_its_photo = file.suffix == ".mov" and file.path.with_suffix("") in photos
        if beside_its_photo and clip.seconds < _LIVE_PHOTO_SECONDS:
            summary.note(Note.LIVE_PHOTOS, file.name)
            continue
        images += clip.frames.values()
        summary.note(Note.FRAMES_LEFT_OUT, file.name, clip.length - len(clip.frames))
        if clip.fault:
            images.append(SourceFile.refused(file.name, clip.fault))
    for name in passed_over:
        summary.note(Note.OTHER_FILES, name)
    return FoundImages(tuple(images), tuple(passed_over), tuple(summary.lines()))


def _listed(patterns: Sequence[str | os.PathLike[str]]) -> Iterator[tuple[SourceFile, bool]]:
    """Yields each file, and whether it was named outright."""
    local = [pattern for pattern in patterns if not sources.is_s3(pattern)]
    matches = {path: named for pattern in local for path, named in expand(pattern)}
    root = _common_folder(matches)
    for url in (os.fspath(pattern) for pattern in patterns if sources.is_s3(pattern)):
        yield from ((file, False) for file in sources.list_s3(url, with_location=len(patterns) > 1))
    for path, named in matches.items():
        prefix = "/".join(path.parts[len(root.parts) :])
        if path.is_dir():
            files = sources.list_folder(path, prefix)
        elif sources.is_zip(path):
            files = sources.list_zip(path, prefix if len(matches) > 1 else "")
        else:
            files = [sources.disk_file(path, prefix)]
        yield from ((file, named and file.name == prefix) for file in files)


def expand(pattern: str | os.PathLike[str]) -> list[tuple[Path, bool]]:
    """Returns each match, and whether it was named outright."""
    if "://" in os.fspath(pattern):
        raise InvalidInput(f"{pattern} is neither on this machine nor in S3. Download it first.")
    path = absolute(pattern)
    if path.exists():
        return [] if is_junk(path.name) and path.is_file() else [(path, True)]
    # Path.glob takes no absolute pattern.
    matches = glob.glob(os.fspath(Path(pattern).expanduser()), recursive=True)  # noqa: PTH207
    if not matches:
        raise InvalidInput(f"There is no file or folder {pattern}.")
    return [(absolute(match), False) for match in sorted(matches) if not is_junk(Path(match).name)]


def _common_folder(paths: Iterable[Path]) -> Path:
    folders = {path if path.is_dir() else path.parent for path in paths}
    try:
        return Path(os.path.commonpath(list(folders)))
    except ValueError:  # There are none, or they lie on several Windows drives.
        return Path()
