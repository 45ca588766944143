"""Names for the files and folders of an export, which every system can hold."""

import re
import unicodedata

_UNSAFE_IN_NAMES = re.compile(r'[<>:"|?*/\\\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]')
# Windows' devices, and the stem of the file in which YOLO sets list their classes.
_RESERVED_STEMS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|_?classes", re.I)
_MAX_STEM_BYTES = 200


class UnusedStems:
    """Label files go by stem, so stems must differ, even on disks that ignore letter case."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def take(self, stem: str, digest: str) -> str:
        """A namesake gets the start of its `digest` added."""
        stem = _UNSAFE_IN_NAMES.sub("_", unicodedata.normalize("NFC", stem))
        stem = stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
        stem = re.sub(r"^[\s.]+|[\s.]+$", "", stem) or "image"
        if _RESERVED_STEMS.fullmatch(stem):
            stem = f"image-{stem}"
        unused, attempt = stem, 0
        while unused.casefold() in self._taken:
            attempt += 1
            unused = f"{stem}-{digest[:8]}" + (f"-{attempt}" if attempt > 1 else "")
        self._taken.add(unused.casefold())
        return unused
