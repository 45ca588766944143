"""MOT: one file of rows for each sequence, whose frames are a video or a folder of images."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from yesbox.formats import fields
from yesbox.formats.builder import DatasetBuilder
from yesbox.formats.dataset import Annotation, Note
from yesbox.formats.frames import clip_name
from yesbox.formats.mot_rows import read_rows
from yesbox.formats.sources import IMAGE_SUFFIXES, BadFile, SourceFile
from yesbox.types import Box, Moment

ASSUMED_FRAME_RATE = 30.0

_LABEL_FOLDERS = ("gt", "det")
_WHOLE = r"-?\d+(\.0+)?"
_ROW = re.compile(rf"^[ \t]*{_WHOLE}[ \t,;]+{_WHOLE}([ \t,;]+[-+.\d][-+.\deE]*){{4}}", re.M)
_SETTING = re.compile(r"(\w+)\s*=\s*(.*)")

_Folders = Mapping[PurePosixPath, Sequence[SourceFile]]


@dataclass(frozen=True)
class _Frames:
    files: Mapping[int, SourceFile]  # By their numbers, from 1.
    length: int
    stretch: tuple[float, ...] = (1.0, 1.0)
    # A bare video may have been labelled only in part.
    labelled_throughout: bool = True


def is_label_folder(folder: Path) -> bool:
    return folder.name in _LABEL_FOLDERS and (folder / f"{folder.name}.txt").is_file()


def is_mot(file: SourceFile, named: bool) -> bool:
    """Beside gt.txt, only a file that is `named`, by the user or after a video, can be."""
    is_truth = file.path.name.lower() == "gt.txt"
    if not (is_truth or named):
        return False
    head = fields.read_head(file).replace('"', "")
    if is_truth:
        return bool(_ROW.search(head)) or (file.path.parent.name == "gt" and not head.strip())
    # YOLO's rows are parted by spaces.
    return file.suffix in (".txt", ".csv") and "," in head and bool(_ROW.match(head))


def read_mot(builder: DatasetBuilder, files: Sequence[SourceFile], whole_source: bool) -> None:
    folders: dict[PurePosixPath, list[SourceFile]] = defaultdict(list)
    for file in builder.files:
        folders[file.path.parent].append(file)
    for file in files:
        rows = read_rows(builder, file, _named("labels.txt", folders[file.path.parent]))
        with builder.going_on():
            if frames := _frames_of(builder, file, folders):
                _add_frames(builder, file, frames, rows)
    # A benchmark's test sequences come without their labels.
    labelled = set(map(_home, files))
    for file in builder.files if whole_source else ():
        if file.path.name == "seqinfo.ini" and file.path.parent not in labelled:
            with builder.going_on():
                if frames := _frames_of(builder, file, folders):
                    _add_frames(builder, file, replace(frames, labelled_throughout=False), {})


def _add_frames(
    builder: DatasetBuilder, file: SourceFile, frames: _Frames, rows: Mapping[int, list[Annotation]]
) -> None:
    first, last = min(rows, default=0), max(rows, default=0)
    if last > frames.length:
        builder.summary.refused[f"{file.name}, frame {last:,}"] = (
            f"the sequence ends with frame {frames.length:,}"
        )
    across, down = frames.stretch
    for number, frame in frames.files.items():
        if entry := builder.open_image(frame.name, [frame]):
            entry.complete = frames.labelled_throughout or first <= number <= last
            for each in rows.get(number, ()):
                x1, y1, x2, y2 = each.box
                box = Box(x1 * across, y1 * down, x2 * across, y2 * down)
                entry.annotations.append(each._replace(box=box))
            builder.add(entry)


def _home(file: SourceFile) -> PurePosixPath:
    folder = file.path.parent
    return folder.parent if folder.name in _LABEL_FOLDERS else folder


def _named(name: str, files: Iterable[SourceFile]) -> SourceFile | None:
    return next((file for file in files if file.path.name == name), None)


def _frames_of(builder: DatasetBuilder, file: SourceFile, folders: _Folders) -> _Frames | None:
    home = _home(file)
    info = _named("seqinfo.ini", folders[home])
    lines = map(_SETTING.fullmatch, fields.read_lines(info) if info else ())
    settings = {line[1].lower(): line[2] for line in lines if line}

    def images_in(folder: PurePosixPath) -> list[SourceFile]:
        return [each for each in folders.get(folder, ()) if each.suffix in IMAGE_SUFFIXES]

    videos = [each for each in folders[home] if each.is_video]
    videos = [each for each in videos if each.path.stem == file.path.stem] or videos
    images = images_in(home / settings.get("imdir", "img1")) or ([] if videos else images_in(home))
    if images:
        return _image_frames(images, settings.get("name") or home.name or "sequence", settings)
    if not videos:
        raise BadFile(file.name, "its video or its img1 folder was not found")
    if len(videos) > 1:
        raise BadFile(file.name, f"it could describe {videos[0].name} or {videos[1].name}")
    if (clip := builder.open_video(videos[0])) is None:
        return None
    builder.summary.note(Note.FRAMES_LEFT_OUT, videos[0].name, clip.length - len(clip.frames))
    # Labelling tools work on the pixels as they are stored, unless the size says otherwise.
    stated = fields.stated_size(settings.get("imwidth"), settings.get("imheight"))
    stretch = (1.0, 1.0) if stated == (clip.width, clip.height) else clip.stretch
    return _Frames(clip.frames, clip.length, stretch, labelled_throughout=info is not None)


def _image_frames(images: Sequence[SourceFile], name: str, settings: Mapping[str, str]) -> _Frames:
    """Images that are named by numbers alone keep them, gaps and all. Others are counted."""
    if all(image.path.stem.isdecimal() for image in images):
        numbered = {int(image.path.stem): image for image in images}
        numbered = {number + (0 in numbered): image for number, image in numbered.items()}
    else:
        numbered = dict(enumerate(sorted(images, key=_natural_order), 1))
    try:
        rate = max(fields.number(settings.get("framerate")), 0) or ASSUMED_FRAME_RATE
    except ValueError:
        rate = ASSUMED_FRAME_RATE
    clip = clip_name(name, zlib.crc32(repr([image.size for image in images]).encode()))
    files = {
        number: replace(image, moment=Moment(clip, number, (number - 1) / rate))
        for number, image in sorted(numbered.items())
    }
    return _Frames(files, max(files))


def _natural_order(file: SourceFile) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name)
