"""What a source of tags says, and the tags that folders' names give."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from yesbox.errors import InvalidInput
from yesbox.formats.builder import class_key, tidy
from yesbox.formats.dataset import Note, Summary
from yesbox.formats.fields import split_named
from yesbox.formats.image_names import Named
from yesbox.formats.matching import IMAGE_FOLDERS
from yesbox.formats.sources import name_parts

MAX_NEW_CLASSES = 1000
MAX_CLASS_NAME_LENGTH = 200

_SEPARATORS = re.compile(r"[,;|\r\n\t]")
_NO_TAG = frozenset({"", "-", "–", "—", "none", "n/a", "na", "nan", "null", "#n/a"})
_FOLDERS_OF_NOTHING = frozenset({"background", "empty", "negative", "negatives"})


@dataclass
class Tags:
    """True is present and False is absent; a class that an image lacks here is not stated."""

    known_classes: Sequence[str]
    by_image: dict[str, dict[str, bool]] = field(default_factory=dict)
    summary: Summary = field(default_factory=Summary)

    def __post_init__(self) -> None:
        self._names = {class_key(name): name for name in self.known_classes}
        self._known = len(self._names)

    @property
    def class_names(self) -> list[str]:
        return list(self._names.values())

    @property
    def new_classes(self) -> list[str]:
        return self.class_names[self._known :]

    def has_class(self, name: str) -> bool:
        return class_key(name) in self._names

    def add_class(self, name: str) -> str:
        """Returns its name as first spelt. Raises `ValueError` for what cannot be a class."""
        if not self.has_class(name):
            if len(name) > MAX_CLASS_NAME_LENGTH:
                raise ValueError(f"{name[:30]!r}... is too long for a class name")
            if len(self._names) - self._known == MAX_NEW_CLASSES:
                raise ValueError(
                    f"there are more new classes than the limit of {MAX_NEW_CLASSES:,}"
                )
        return self._names.setdefault(class_key(name), tidy(name))

    def listed_in(self, text: str) -> list[str]:
        """The names in a list such as `cat; dog`, or Python's `['cat', 'dog']`."""
        if self.has_class(text):
            return [text]
        names = _SEPARATORS.split(text[1:-1] if text[:1] + text[-1:] in ("[]", "{}") else text)
        unquoted = (re.sub(r"""^(['"])(.*)\1$""", r"\2", tidy(name)) for name in names)
        return [name for name in unquoted if class_key(name) not in _NO_TAG or self.has_class(name)]

    def call_the_rest_absent(self) -> None:
        absent = dict.fromkeys(self.class_names, False)
        self.by_image = {key: absent | said for key, said in self.by_image.items()}


def tags_from_folders(
    images: Iterable[Named], known_classes: Sequence[str], *, exhaustive: bool = False
) -> Tags:
    """The folders on an image's path that are classes already, or else the one nearest to it."""
    tags, known = Tags(known_classes), set(map(class_key, known_classes))
    for key, name in images:
        folders = name_parts(name)[:-1]
        telling = [f for f in folders if not split_named(f) and f.casefold() not in IMAGE_FOLDERS]
        chosen = [folder for folder in folders if class_key(folder) in known] or [
            "" if folder.casefold() in _FOLDERS_OF_NOTHING else folder for folder in telling[-1:]
        ]
        if not chosen:
            tags.summary.note(Note.NO_FOLDER, name)
            continue
        try:
            names = [tags.add_class(each) for folder in chosen for each in tags.listed_in(folder)]
        except ValueError as error:
            raise InvalidInput(f"The folder of {name}: {error}.") from error
        tags.by_image.setdefault(key, {}).update(dict.fromkeys(names, True))
    if not tags.by_image:
        raise InvalidInput(
            "No image lies in a folder that could name its class. "
            "Import the folder that holds the classes' folders."
        )
    if exhaustive:
        tags.call_the_rest_absent()
    return tags
