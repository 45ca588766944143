"""What every reader shares: finding images, naming classes, and mending boxes."""

import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from yesbox.errors import InvalidInput
from yesbox.formats.dataset import Annotation, Dataset, LabelledImage, Note, Summary
from yesbox.formats.fields import split_named
from yesbox.formats.frames import EVERY_FRAME, Clip, Videos
from yesbox.formats.headers import Header, read_header
from yesbox.formats.matching import ImageIndex
from yesbox.formats.sources import IMAGE_SUFFIXES, BadFile, SourceFile, name_parts
from yesbox.types import Box, Image

# Formats that round, and VOC files that count from 0, pass the edge by this much with no fault.
_EDGE_TOLERANCE = 1.0
_FRAME_NAME = re.compile(r"([^/\\]+)_\d{6}\.")


@dataclass
class ImageEntry:
    """What one label file says of one image. Boxes are in pixels, and not yet checked."""

    file: SourceFile
    header: Header
    annotations: list[Annotation] = field(default_factory=list)
    predictions: list[Annotation] = field(default_factory=list)
    stated_size: tuple[float, float] | None = None
    split: str = ""
    complete: bool = True


class DatasetBuilder:
    def __init__(
        self,
        files: Sequence[SourceFile],
        class_map: Mapping[str, str],
        held: Iterable[Image],
        fps: float = EVERY_FRAME,
    ) -> None:
        self.files = files
        self.image_files = [file for file in files if file.suffix in IMAGE_SUFFIXES]
        self.summary = Summary()
        self._held = {
            SourceFile(name, 0, io.BytesIO): image
            for image in held
            for name in image.names
            if name_parts(name)
        }
        self._here, self._there = ImageIndex(self.image_files), ImageIndex(self._held)
        self.videos = Videos(files, fps)
        self._clips: dict[SourceFile, Clip | None] = {}
        self._frame_indexes: dict[str, ImageIndex] = {}
        self._frame_headers: dict[SourceFile, Header] = {}
        self._class_map = {class_key(old): tidy(new) for old, new in class_map.items()}
        self._source_classes: dict[str, str] = {}
        self._class_names: dict[str, str] = {}
        self._images: dict[SourceFile, LabelledImage] = {}

    def add_class(self, name: str) -> str:
        """Returns its name in the dataset, which is empty if the class map leaves it out."""
        key = class_key(name)
        self._source_classes.setdefault(key, tidy(name))
        mapped = self._class_map.get(key, tidy(name))
        return mapped and self._class_names.setdefault(class_key(mapped), mapped)

    def images_named(self, name: str, label_file: SourceFile, split: str = "") -> list[SourceFile]:
        found = (index.named(name, label_file, split) for index in self._indexes(name))
        return next(filter(None, found), [])

    def images_sharing_stem(self, label_file: SourceFile) -> list[SourceFile]:
        found = (index.sharing_stem(label_file) for index in self._indexes(label_file.name))
        return next(filter(None, found), [])

    def open_video(self, file: SourceFile) -> Clip | None:
        """None if it is refused."""
        if file not in self._clips:
            self._clips[file] = None
            with self.going_on():
                self._clips[file] = clip = self.videos.open(file)
                header = Header(clip.width, clip.height)
                self._frame_headers |= dict.fromkeys(clip.frames.values(), header)
                if clip.fault:
                    self.summary.refused[file.name] = clip.fault
        return self._clips[file]

    def open_image(self, name: str, matches: Sequence[SourceFile]) -> ImageEntry | None:
        """Starts an entry for the one match; otherwise records why `name` was refused."""
        if len(matches) > 1:
            self.summary.refused[name] = f"it could mean {matches[0].name} or {matches[1].name}"
        elif not matches:
            self.summary.refused[name] = "its image was not found"
        elif held := self._held.get(matches[0]):
            return ImageEntry(matches[0], Header(held.width, held.height))
        else:
            with self.going_on():
                header = self._frame_headers.get(matches[0]) or read_header(matches[0])
                return ImageEntry(matches[0], header)
        return None

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """Refuses a bad file by name, and lets the others be read."""
        try:
            yield
        except BadFile as error:
            self.summary.refused[error.name] = error.cause

    def pass_over_annotation(self, entry: ImageEntry) -> None:
        """Its object is left without a box, so the image must not count as complete."""
        self.summary.note(Note.UNUSABLE, entry.file.name)
        entry.complete = False

    def add(self, entry: ImageEntry) -> None:
        """An image that several label files describe gets the boxes of all."""
        file, header = entry.file, entry.header
        turned = self._was_labelled_sideways(entry)
        annotations = list(self._checked(entry, entry.annotations, turned))
        predictions = tuple(self._checked(entry, entry.predictions, turned))
        if earlier := self._images.get(file):
            known = {(each.class_name, each.box) for each in earlier.annotations}
            new = [each for each in annotations if (each.class_name, each.box) not in known]
            self.summary.note(Note.REPEATED, file.name, len(annotations) - len(new))
            annotations = [*earlier.annotations, *new]
        held = self._held.get(file)
        self._images[file] = LabelledImage(
            name=file.name,
            width=header.width,
            height=header.height,
            annotations=tuple(annotations),
            complete=entry.complete or bool(earlier and earlier.complete),
            split=(earlier.split if earlier else "")
            or entry.split
            or split_named(*file.path.parent.parts),
            file=None if held else file,
            predictions=predictions,
            stored_id=held.id if held else "",
        )

    def add_unlabelled_images(self) -> None:
        """Takes those that lie beside labelled ones. Other folders may hold masks or previews."""
        folders = {file.path.parent for file in self._images if file not in self._frame_headers}
        taken = {file.name for file in self._images}
        for file in self.videos.files:
            if file not in self._clips:
                self.summary.note(Note.STRAY_VIDEOS, file.name)
        for file in self.image_files:
            if file.name in taken or file.name in self.summary.refused:
                continue
            if file.path.parent not in folders and not split_named(*file.path.parent.parts):
                self.summary.note(Note.STRAY_IMAGES, file.name)
            elif entry := self.open_image(file.name, [file]):
                self.add(replace(entry, complete=False))

    def set_split(self, file: SourceFile, split: str) -> None:
        if file in self._images:
            self._images[file] = replace(self._images[file], split=split)

    @property
    def is_empty(self) -> bool:
        return not self._images

    def build(self, format: str) -> Dataset:
        if unknown := [old for old in self._class_map if old not in self._source_classes]:
            raise InvalidInput(
                f"The class map names {unknown[0]!r}, but the labels' classes are "
                f"{', '.join(self._source_classes.values())}."
            )
        images = tuple(self._images.values())
        return Dataset(format, tuple(self._class_names.values()), images, self.summary)

    def _indexes(self, name: str) -> Iterator[ImageIndex]:
        """Where an image of that name may be. A video is opened only if a frame of it is named."""
        yield self._here
        if self.videos.files and (frame := _FRAME_NAME.search(name)):
            stem = frame[1]
            if stem not in self._frame_indexes:
                named = (
                    video
                    for video in self.videos.files
                    if self.videos.name_of_frames(video).rpartition("/")[2] == stem
                )
                clips = filter(None, map(self.open_video, named))
                frames = (file for clip in clips for file in clip.frames.values())
                self._frame_indexes[stem] = ImageIndex(frames)
            yield self._frame_indexes[stem]
        yield self._there

    def _was_labelled_sideways(self, entry: ImageEntry) -> bool:
        """A tool that ignores EXIF gives itself away by the size that it states."""
        width, height, orientation = entry.header
        if entry.stated_size in (None, (width, height)):
            return False
        sideways = orientation >= 5 and entry.stated_size == (height, width)
        self.summary.note(Note.TURNED if sideways else Note.WRONG_SIZE, entry.file.name)
        return sideways

    def _checked(
        self, entry: ImageEntry, annotations: Iterable[Annotation], turned: bool
    ) -> Iterator[Annotation]:
        for annotation in annotations:
            if not tidy(annotation.class_name):
                self.pass_over_annotation(entry)
            elif not (class_name := self.add_class(annotation.class_name)):
                self.summary.note(Note.UNMAPPED, entry.file.name)
            elif box := self._mended(
                entry, entry.header.turn_upright(annotation.box) if turned else annotation.box
            ):
                yield annotation._replace(class_name=class_name, box=box)

    def _mended(self, entry: ImageEntry, box: Box) -> Box | None:
        (x1, x2), (y1, y2) = sorted(box[0::2]), sorted(box[1::2])
        ordered = Box(x1, y1, x2, y2)
        width, height = float(entry.header.width), float(entry.header.height)
        clipped = Box(max(x1, 0.0), max(y1, 0.0), min(x2, width), min(y2, height))
        if not clipped.area:
            self.summary.note(Note.DROPPED, entry.file.name)
            return None
        if ordered != box:
            self.summary.note(Note.MENDED, entry.file.name)
        if max(-x1, -y1, x2 - width, y2 - height) > _EDGE_TOLERANCE:
            self.summary.note(Note.CLIPPED, entry.file.name)
        return clipped


def tidy(class_name: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", unicodedata.normalize("NFC", class_name)).strip()


def class_key(class_name: str) -> str:
    """Names that differ only in letter case or spacing are one class."""
    return tidy(class_name).casefold()
