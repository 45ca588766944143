"""Writes frames in MOTChallenge's layout, a folder for each clip or camera."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

from yesbox.errors import InvalidInput
from yesbox.formats.dataset import Annotation, LabelledImage, Note, Summary
from yesbox.formats.mot import ASSUMED_FRAME_RATE
from yesbox.formats.safe_names import UnusedStems
from yesbox.types import Moment

MIN_LINK_IOU = 0.3
MAX_LINK_SECONDS = 1.0

_NUMBERED_NAME = re.compile(r"(.*?)(\d+)\.\w+")
_CHECKSUM = re.compile(r"-[0-9a-f]{8}$")


class Frame(NamedTuple):
    number: int
    seconds: float
    image: LabelledImage


@dataclass(frozen=True)
class MotSequence:
    name: str
    frame_rate: float
    frames: Sequence[Frame]  # In order of time, perhaps with gaps.

    def file_of(self, frame: Frame) -> str:
        return f"{self.name}/img1/{frame.number:06d}.jpg"


def sequences_of(images: Iterable[LabelledImage], notes: Summary) -> list[MotSequence]:
    """A video's frames keep their numbers, so that the rows fit the video too."""
    clips: dict[str, list[tuple[Moment, LabelledImage]]] = defaultdict(list)
    for image in images:
        if image.moment:
            clips[image.moment.clip].append((image.moment, image))
        else:
            notes.note(Note.PHOTOS_LEFT_OUT, image.name)
    if not clips:
        raise InvalidInput("MOT holds the frames of videos and cameras, and these are all photos.")
    copies = _copies([each for frames in clips.values() for each in frames])
    stems, sequences = UnusedStems(), []
    for clip, own in clips.items():
        own.sort(key=lambda each: each[0].frame)
        first, last = own[0][0], own[-1][0]
        span = last.seconds - first.seconds
        steps = len(own) - 1 if first.live else last.frame - first.frame
        rate = steps / span if span > 0 and steps else ASSUMED_FRAME_RATE
        if first.live:  # A camera's frames are few among those that it numbered.
            frames = [Frame(number, at.seconds, image) for number, (at, image) in enumerate(own, 1)]
        else:
            known = {at.frame: Frame(at.frame, at.seconds, image) for at, image in own}
            for number, image in copies[clip].items():
                seconds = first.seconds + (number - first.frame) / rate
                known.setdefault(number, Frame(number, seconds, image))
            frames = [known[number] for number in sorted(known)]
        stem = clip if first.live else _CHECKSUM.sub("", clip)
        name = stems.take(stem, hashlib.sha256(clip.encode()).hexdigest())
        sequences.append(MotSequence(name, rate, frames))
    return sequences


def _copies(frames: Sequence[tuple[Moment, LabelledImage]]) -> dict[str, dict[int, LabelledImage]]:
    """By clip and number. Identical frames are one image with one moment, but each has its name."""
    clips_named: dict[str, set[str]] = defaultdict(set)
    for moment, image in frames:
        starts = (start for start, number in _numbered_names(image) if number == moment.frame)
        if not moment.live and (start := next(starts, None)) is not None:
            clips_named[start].add(moment.clip)
    copies: dict[str, dict[int, LabelledImage]] = defaultdict(dict)
    for moment, image in frames:
        for start, number in _numbered_names(image):
            # Videos from separate imports may share a name.
            clips = clips_named[start] & {moment.clip} or clips_named[start]
            if len(clips) == 1 and number:
                copies[min(clips)][number] = image
    return copies


def _numbered_names(image: LabelledImage) -> Iterator[tuple[str, int]]:
    matches = map(_NUMBERED_NAME.fullmatch, image.source_names or (image.name,))
    return ((match[1], int(match[2])) for match in matches if match)


def write_sequence(folder: Path, class_names: Sequence[str], sequence: MotSequence) -> None:
    """Writes the labels of frames that lie in `folder` under `sequence.file_of`."""
    kinds = {name: kind for kind, name in enumerate(class_names, 1)}
    rows = (
        _row(frame.number, track, annotation, kinds[annotation.class_name])
        for frame, tracks in zip(sequence.frames, link_boxes(sequence.frames), strict=True)
        for track, annotation in zip(tracks, frame.image.annotations, strict=True)
    )
    settings = {
        "name": sequence.name,
        "imDir": "img1",
        "frameRate": f"{sequence.frame_rate:.4g}",
        "seqLength": sequence.frames[-1].number,
        "imWidth": sequence.frames[0].image.width,
        "imHeight": sequence.frames[0].image.height,
        "imExt": ".jpg",
    }
    files = {
        "gt/gt.txt": rows,
        "gt/labels.txt": class_names,
        "seqinfo.ini": ["[Sequence]", *(f"{key}={value}" for key, value in settings.items())],
    }
    (folder / sequence.name / "gt").mkdir(parents=True)
    for name, lines in files.items():
        (folder / sequence.name / name).write_bytes("".join(f"{x}\n" for x in lines).encode())


def link_boxes(frames: Sequence[Frame]) -> Iterator[list[int]]:
    """Yields the ids of each frame's boxes. The pairs that overlap most are linked first."""
    new_ids = count(1)
    earlier: dict[int, Annotation] = {}
    seconds = 0.0
    for frame in frames:
        boxes = frame.image.annotations
        pairs = sorted(
            (-iou, track, index)
            for track, old in earlier.items()
            for index, new in enumerate(boxes)
            if old.class_name == new.class_name and (iou := old.box.iou(new.box)) >= MIN_LINK_IOU
        )
        linked: dict[int, int] = {}
        for _, track, index in pairs if frame.seconds - seconds <= MAX_LINK_SECONDS else ():
            if index not in linked and track not in linked.values():
                linked[index] = track
        tracks = [linked.get(index) or next(new_ids) for index in range(len(boxes))]
        earlier, seconds = dict(zip(tracks, boxes, strict=True)), frame.seconds
        yield tracks


def _row(number: int, track: int, annotation: Annotation, kind: int) -> str:
    x1, y1, x2, y2 = (round(float(value), 3) for value in annotation.box)
    place = ",".join(f"{value:.3f}" for value in (x1 + 1, y1 + 1, x2 - x1, y2 - y1))
    counts = not (annotation.difficult or annotation.crowd)
    return f"{number},{track},{place},{counts:d},{kind},1"
