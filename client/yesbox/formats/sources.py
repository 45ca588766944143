"""Lists the files of a folder, glob, zip or S3 prefix. Only files that are listed are read."""

import io
import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from yesbox.errors import InvalidInput
from yesbox.types import Moment

MAX_IMAGE_BYTES = 200 * 10**6
MAX_LABEL_FILE_BYTES = 1000 * 10**6
MAX_UNPACKED_BYTES = 500 * 10**9
MANIFEST_NAME = "yesbox-export.json"

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
    | {".heic", ".heif", ".avif", ".pbm", ".pgm", ".ppm"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".mxf", ".h264", ".264", ".h265", ".265", ".hevc"}
)
PICTURE_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
_SYSTEM_NAMES = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"})
_UNDECODED_BYTE = re.compile("[\ud800-\udfff]")
# zipfile raises RuntimeError for an encrypted member and for an unknown compression.
_READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class BadFile(InvalidInput):
    """One file cannot be used, though others may."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{name}: {cause}")
        self.name = name
        self.cause = cause


@dataclass(frozen=True, eq=False, slots=True)
class SourceFile:
    """A file on disk, in a zip or in memory, under its path within the source."""

    name: str
    size: int | None  # None if it is made only when it is read, as a video's frame is.
    opener: Callable[[], IO[bytes]] = field(repr=False)
    moment: Moment | None = None  # None for a photo.

    @classmethod
    def from_bytes(cls, name: str, data: bytes) -> "SourceFile":
        return cls(name, len(data), partial(io.BytesIO, data))

    @classmethod
    def refused(cls, name: str, cause: str) -> "SourceFile":
        """Stands for a file that is known to be bad, so that it is refused in its turn."""

        def refuse() -> IO[bytes]:
            raise BadFile(name, cause)

        return cls(name, None, refuse)

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    @property
    def suffix(self) -> str:
        # Asked several times of each file, and making a path costs ten times as much.
        return posixpath.splitext(self.name)[1].lower()

    @property
    def is_video(self) -> bool:
        return self.suffix in VIDEO_SUFFIXES

    @contextmanager
    def open(self, limit: int = MAX_IMAGE_BYTES) -> Iterator[IO[bytes]]:
        if self.size is not None and self.size > limit:
            raise BadFile(self.name, f"larger than the limit of {limit / 1e6:g} MB")
        try:
            with self.opener() as stream:
                yield stream
        except _READ_ERRORS as error:
            cause = getattr(error, "strerror", None) or error
            raise BadFile(self.name, f"the file cannot be read ({cause})") from error

    def read(self, limit: int = MAX_IMAGE_BYTES) -> bytes:
        """Raises `BadFile` if it is unreadable or over the limit."""
        with self.open(limit) as stream:
            # An unbounded read would unpack all of a zip member that understates its size.
            return stream.read(-1 if self.size is None else self.size + 1)


def absolute(path: str | os.PathLike[str]) -> Path:
    """Unlike `resolve`, keeps the names of links, which are the names that the user knows."""
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def is_s3(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).startswith("s3://")


def disk_file(path: Path, name: str) -> SourceFile:
    try:
        size = path.stat().st_size
    except OSError:
        size = 0  # Such as a dangling link, which is refused by name when it is read.
    # Bytes that are not UTF-8 are spelt out, so that names which differ only there stay apart.
    name = _UNDECODED_BYTE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", name)
    return SourceFile(name, size, lambda: path.open("rb"))


def list_folder(folder: Path, prefix: str = "") -> list[SourceFile]:
    """Lists all but hidden and system files, by name. Links are followed, but not in circles."""
    return _without_exports(_walk(folder, prefix, frozenset()))


def list_s3(url: str, *, with_location: bool = False) -> list[SourceFile]:
    """Like a folder. `with_location` begins names with the bucket and the prefix."""
    from yesbox.formats.s3_source import list_objects  # Its library is slow to load.

    location = name_parts(url.removeprefix("s3://")) if with_location else []
    return _without_exports(
        SourceFile("/".join([*location, *name_parts(each.name)]), each.size, each.opener)
        for each in list_objects(url)
        if not any(map(is_junk, name_parts(each.name)))
    )


def _without_exports(found: Iterable[SourceFile]) -> list[SourceFile]:
    files = sorted(found, key=lambda file: file.name)
    # An export made into a folder of photos holds copies of them, not more photos.
    exports = {file.path.parent for file in files if file.path.name == MANIFEST_NAME}
    outside = [file for file in files if not exports or exports.isdisjoint(file.path.parents)]
    return outside if any(file.suffix in PICTURE_SUFFIXES for file in outside) else files


def list_zip(path: Path, prefix: str = "") -> list[SourceFile]:
    """Nothing is unpacked to disk. The archive stays open for as long as its files are kept."""
    try:
        archive = zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path}: its file names are not UTF-8; unpack it first") from error
    except _READ_ERRORS as error:
        raise InvalidInput(f"{path}: the zip cannot be read ({error})") from error
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InvalidInput(
            f"{path}: it unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB"
        )
    files = []
    for member in archive.infolist():
        parts = name_parts(member.filename)
        if parts and not member.filename.endswith(("/", "\\")) and not any(map(is_junk, parts)):
            name = PurePosixPath(prefix, *parts).as_posix()
            files.append(SourceFile(name, member.file_size, partial(archive.open, member)))
    return sorted(files, key=lambda file: file.name)


def name_parts(name: str) -> list[str]:
    """Splits a path written on any system, dropping the steps that could lead upwards."""
    return [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]


def is_junk(name: str) -> bool:
    return name.startswith(".") or name.casefold() in _SYSTEM_NAMES


def _walk(folder: Path, prefix: str, ancestors: frozenset[Path]) -> Iterator[SourceFile]:
    real = folder.resolve()
    if real in ancestors:
        return
    try:
        entries = [entry for entry in os.scandir(folder) if not is_junk(entry.name)]
    except OSError as error:
        if not ancestors:
            raise InvalidInput(f"{folder}: the folder cannot be read ({error.strerror})") from error
        yield disk_file(folder, prefix)  # It is then counted among the files passed over.
        return
    for entry in entries:
        name = f"{prefix}/{entry.name}" if prefix else entry.name
        if entry.is_dir():
            yield from _walk(Path(entry), name, ancestors | {real})
        elif entry.is_file() or entry.is_symlink():
            yield disk_file(Path(entry), name)
