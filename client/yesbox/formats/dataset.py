"""The one model that every format is read into and written from."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from yesbox.errors import NotFound
from yesbox.formats.sources import SourceFile
from yesbox.types import Box, Moment


class Annotation(NamedTuple):
    class_name: str
    box: Box
    crowd: bool = False
    difficult: bool = False
    score: float | None = None
    origin: str = ""


@dataclass(frozen=True, slots=True)
class LabelledImage:
    name: str  # Its path within the source, with forward slashes.
    width: int  # Of the upright picture, as are the boxes.
    height: int
    annotations: tuple[Annotation, ...] = ()
    complete: bool = False  # Every object is boxed, perhaps none.
    split: str = ""  # "train", "val", "test" or empty.
    file: SourceFile | None = None  # None if only the labels are at hand.
    predictions: tuple[Annotation, ...] = ()  # Boxes that the source itself calls unconfirmed.
    stored_id: str = ""  # Its id in a project that holds it.
    source_names: tuple[str, ...] = ()  # Every name that it has there.

    @property
    def moment(self) -> Moment | None:
        return self.file.moment if self.file else None

    def read(self) -> bytes:
        if self.file is None:
            raise NotFound(f"{self.name}: only its labels are at hand, not the image")
        return self.file.read()


class Note(Enum):
    """Something that was not taken exactly as it stood."""

    CLIPPED = "boxes clipped to the image"
    DROPPED = "boxes dropped for having no area inside the image"
    MENDED = "boxes whose swapped corners were mended"
    REPEATED = "boxes given in several label files, taken once"
    OUTLINED = "polygons and other shapes taken as the box around them"
    UNUSABLE = "annotations with no box or no class passed over (their images are not complete)"
    UNMAPPED = "boxes left out by the class map"
    SCORED = "boxes that have a score, and so may be a model's predictions"
    EMPTY = "images whose labels list no object, taken as confirmed empty"
    UNLABELLED = "images without labels, taken as not yet labelled rather than as empty"
    WRONG_SIZE = "images whose size differs from the one in the labels (boxes were not scaled)"
    TURNED = "images labelled before their EXIF rotation, whose boxes were turned upright"
    STRAY_IMAGES = "images in folders that no label refers to, passed over"
    OTHER_FILES = "files that are not images, passed over"
    STRAY_VIDEOS = "videos that no label refers to, passed over (name one to add its frames)"
    LIVE_PHOTOS = "short videos that belong to Live Photos, passed over"
    FRAMES_LEFT_OUT = "frames left out to keep to the rate (--fps 0 takes them all)"
    NOT_PEOPLE = "MOTChallenge's boxes of vehicles and occluders, passed over"
    OTHER_FORMATS = "label files in another format, passed over (name one to read it)"
    UNNAMED_CLASSES = "classes named by number, for want of a data.yaml, classes.txt or labels.txt"
    CROWDS_LEFT_OUT = "crowd boxes left out, as YOLO has none (their images are not complete)"
    NO_FOLDER = "images in no folder that could name a class, left untagged"
    OTHER_COLUMNS = "columns that hold no tags, passed over"
    ONLY_PRESENCE = "files that mark only what is present, whose empty cells were taken as absent"
    CODE_PAGE = "files read as Windows-1252 (give --encoding if accents came out wrong)"
    NAMESAKES = "different images that share a name (an export to a folder tells them apart)"
    PHOTOS_LEFT_OUT = "photos left out, as MOT holds only frames"


@dataclass
class Summary:
    counts: Counter[Note] = field(default_factory=Counter)
    examples: dict[Note, str] = field(default_factory=dict)  # The first file of each kind.
    refused: dict[str, str] = field(default_factory=dict)  # File names, with the cause.

    def note(self, note: Note, file_name: str, count: int = 1) -> None:
        if count:
            self.counts[note] += count
            self.examples.setdefault(note, file_name)

    def lines(self, leave_out: Collection[Note] = ()) -> list[str]:
        """One line for each kind of note. Refusals are not among them."""
        return [
            f"{note.value}: {self.counts[note]:,} (first: {self.examples[note]})"
            for note in Note
            if self.counts[note] and note not in leave_out
        ]


@dataclass(frozen=True)
class Dataset:
    format: str
    class_names: tuple[str, ...]
    images: tuple[LabelledImage, ...]
    summary: Summary
