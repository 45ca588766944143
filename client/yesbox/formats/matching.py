"""Finds the image that a label file means, among the files listed and nowhere else.

Label files name images by paths from other machines, so only the ends of paths can be compared.
A wrong match would put boxes on the wrong picture, so in doubt there is none.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from yesbox.formats.fields import split_named
from yesbox.formats.sources import SourceFile, name_parts

LABEL_FOLDERS = frozenset({"annotations", "annotation", "ann", "anns", "labels", "label", "xml"})
IMAGE_FOLDERS = frozenset({"images", "image", "img", "imgs", "jpegimages", "pngimages"})
_LAYOUT_FOLDERS = LABEL_FOLDERS | IMAGE_FOLDERS

# A path less the folders that only part images from labels, so that both come to the same key.
_Key = tuple[str, ...]


class ImageIndex:
    """Each search returns the best matches: none, one, or several that cannot be told apart."""

    def __init__(self, images: Iterable[SourceFile]) -> None:
        self._by_key: dict[_Key, list[SourceFile]] = defaultdict(list)
        self._by_stem: dict[str, list[tuple[_Key, SourceFile]]] = defaultdict(list)
        for image in images:
            key = _key(image.name)
            self._by_key[key].append(image)
            self._by_stem[key[-1]].append((key, image))
        self._folders = {key[:-1] for key in self._by_key}

    def named(self, name: str, label_file: SourceFile, split: str = "") -> list[SourceFile]:
        """Matches a path written in a label file, whose images belong to `split` if known."""
        if not name_parts(name):
            return []
        wanted, home = _key(name), _key(label_file.name)[:-1]
        suffix = fold(PurePosixPath(name.strip()).suffix)
        for key in (home + wanted, wanted):
            if exact := [image for image in self._by_key.get(key, ()) if image.suffix == suffix]:
                return _closest(exact, name, split)
        similar = [
            image
            for key, image in self._by_stem.get(wanted[-1], ())
            if image.suffix == suffix
            and _one_ends_the_other(key[_shared_start(key[:-1], home) :], wanted)
            and (not split or split_named(*key[:-1]) in ("", split))
        ]
        return _closest(similar, name, split)

    def sharing_stem(self, label_file: SourceFile) -> list[SourceFile]:
        """Matches a file that labels one image and is named after it."""
        key = _key(label_file.name)
        if key in self._by_key:
            return self._by_key[key]
        if doubled := self.named(label_file.path.stem, label_file):  # As in `cat.jpg.xml`.
            return doubled
        if key[:-1] in self._folders and key[:-1]:
            return []  # Its own folder of images lacks it; a namesake elsewhere is another picture.
        namesakes = self._by_stem.get(key[-1], [])
        likeness = [len(set(key) & set(other)) for other, _ in namesakes]
        best = max(likeness, default=0)
        return [image for (_, image), like in zip(namesakes, likeness, strict=True) if like == best]


def fold(text: str) -> str:
    """macOS stores accents decomposed, and neither it nor Windows minds letter case."""
    return unicodedata.normalize("NFC", text).casefold().strip()


def _key(name: str) -> _Key:
    *folders, file_name = map(fold, name_parts(name))
    kept = (folder for folder in folders if folder not in _LAYOUT_FOLDERS)
    return (*kept, PurePosixPath(file_name).stem)


def _shared_start(first: Iterable[str], second: Iterable[str]) -> int:
    count = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        count += 1
    return count


def _one_ends_the_other(first: _Key, second: _Key) -> bool:
    return _shared_start(reversed(first), reversed(second)) == min(len(first), len(second))


def _closest(images: list[SourceFile], name: str, split: str) -> list[SourceFile]:
    if len(images) < 2:
        return images

    def closeness(image: SourceFile) -> tuple[int, bool]:
        same_ending = _shared_start(reversed(image.path.parts), reversed(name_parts(name)))
        return same_ending, bool(split) and split_named(*image.path.parent.parts) == split

    best = max(map(closeness, images))
    return [image for image in images if closeness(image) == best]
