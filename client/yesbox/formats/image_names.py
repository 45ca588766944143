"""Finds the image that a person means by a path, a file name or a stem."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from yesbox.formats.matching import fold
from yesbox.formats.sources import name_parts

_Path = tuple[str, ...]


class Named(NamedTuple):
    key: str  # Whatever the caller knows the image by; copies share it.
    name: str


class ImageNames:
    """A name is looked for in each group in turn, so that new files go before their namesakes."""

    def __init__(self, *groups: Iterable[Named]) -> None:
        self._groups = [_Group(list(group)) for group in groups]

    def find(self, written: str) -> Sequence[Named]:
        """The best matches, one for each image: none, one, or several that it could mean."""
        # Unquoted only if need be, as a file's name may hold a per cent sign.
        for path in dict.fromkeys(map(path_of, (written, unquote(written)))):
            searches = chain(
                (group.ending_with(written, path) for group in self._groups),
                # The path may begin higher up than the image's name, as on another machine.
                (g.whole.get(path[start:]) for start in range(1, len(path)) for g in self._groups),
            )
            if found := next(filter(None, searches), None):
                return list({each.key: each for each in found}.values())
        return []


def path_of(written: str) -> _Path:
    return tuple(map(fold, name_parts(written)))


class _Group:
    def __init__(self, images: Sequence[Named]) -> None:
        self._exact: dict[str, list[Named]] = defaultdict(list)
        self.whole: dict[_Path, list[Named]] = defaultdict(list)
        self._endings: dict[_Path, list[Named]] = defaultdict(list)
        for image in images:
            self._exact[image.name].append(image)
            for path in _spellings(path_of(image.name)):
                self.whole[path].append(image)
                for start in range(1, len(path)):
                    self._endings[path[start:]].append(image)

    def ending_with(self, written: str, path: _Path) -> Sequence[Named] | None:
        return self._exact.get(written) or self.whole.get(path) or self._endings.get(path)


def _spellings(path: _Path) -> Iterator[_Path]:
    if not path:
        return
    stem = PurePosixPath(path[-1]).stem
    # A spreadsheet takes the stem 007 for the number 7.
    as_number = (stem.lstrip("0") or "0") if stem.isdecimal() else stem
    yield from ((*path[:-1], last) for last in dict.fromkeys((path[-1], stem, as_number)))
