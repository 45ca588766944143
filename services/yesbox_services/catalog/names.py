"""The rules for names, and how a class finds its counterpart in a pretrained detector."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from yesbox.errors import InvalidInput

_MAX_NAME_LENGTH = 200
_MAX_FILE_NAME_BYTES = 1024

# Only words for the very same thing. A narrower one, such as "worker", would bring wrong boxes.
_SYNONYMS = (
    ("person", "people", "pedestrian", "human"),
    ("car", "automobile"),
    ("bicycle", "bike"),
    ("motorcycle", "motorbike"),
    ("airplane", "aeroplane", "plane"),
    ("truck", "lorry"),
    ("couch", "sofa"),
    ("tv", "television", "tvmonitor"),
    ("cellphone", "mobilephone", "smartphone"),
    ("refrigerator", "fridge"),
    ("donut", "doughnut"),
    ("hairdrier", "hairdryer"),
    ("mouse", "mice"),
)
_PLURAL_ENDINGS = (("s", ""), ("es", ""), ("ies", "y"), ("ves", "fe"), ("ves", "f"))


def clean_name(name: str, what: str) -> str:
    """Trims a project's or a class's name, and refuses one that files could not carry."""
    # macOS spells accents in two code points; the same word must be the same name.
    cleaned = unicodedata.normalize("NFC", name.strip())
    if not cleaned:
        raise InvalidInput(f"A {what} name must not be empty.")
    if len(cleaned) > _MAX_NAME_LENGTH:
        raise InvalidInput(
            f"The {what} name {cleaned[:20]!r}... is longer than {_MAX_NAME_LENGTH} characters."
        )
    if _has_control_character(cleaned):
        raise InvalidInput(f"The {what} name {cleaned!r} holds a control character.")
    return cleaned


def new_class_names(wanted: Iterable[str], existing: Iterable[str] = ()) -> list[str]:
    """Returns the names not yet there, ignoring case. The first spelling wins."""
    seen = {name.casefold() for name in existing}
    fresh = []
    for name in (clean_name(name, "class") for name in wanted):
        if name.casefold() not in seen:
            seen.add(name.casefold())
            fresh.append(name)
    return fresh


def clean_file_name(name: str) -> str:
    """Returns a relative path with forward slashes, which an export can safely write to."""
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]
    if parts and re.fullmatch("[A-Za-z]:", parts[0]):
        del parts[0]
    cleaned = "/".join(parts)
    if not cleaned:
        raise InvalidInput("the file has no name")
    if _has_control_character(cleaned):
        raise InvalidInput("the name holds a control character")
    if len(cleaned.encode()) > _MAX_FILE_NAME_BYTES:
        raise InvalidInput(f"the name is longer than {_MAX_FILE_NAME_BYTES} bytes")
    return cleaned


def match_label(name: str, labels: Sequence[str]) -> str:
    """Returns the pretrained detector's label for a class, or "" if it has none."""
    # COCO checkpoints pad their unused ids with "N/A".
    by_key = {_key(label): label for label in reversed(labels) if label != "N/A"}
    key = _key(name)
    singulars = [key.removesuffix(a) + b for a, b in _PLURAL_ENDINGS if key.endswith(a)]
    forms = [key, *singulars, f"{key}s"]
    synonyms = [word for group in _SYNONYMS if set(group) & set(forms) for word in group]
    return next((by_key[form] for form in forms + synonyms if form in by_key), "")


def unknown_class_error(name: str, model: str, labels: Sequence[str]) -> InvalidInput:
    by_lower = {label.lower(): label for label in labels if label != "N/A"}
    close = [by_lower[each] for each in difflib.get_close_matches(name.lower(), by_lower)]
    hint = f" (did you mean {' or '.join(map(repr, close))}?)" if close else ""
    return InvalidInput(
        f"{model} does not know the class {name!r}{hint}. "
        "Use --start examples to begin from a few drawn boxes."
    )


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def _has_control_character(text: str) -> bool:
    return any(unicodedata.category(character) == "Cc" for character in text)
