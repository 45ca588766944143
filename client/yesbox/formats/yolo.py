"""YOLO: a text file for each image, whose rows hold a class number and fractions of its size."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from yesbox.formats import fields
from yesbox.formats.builder import DatasetBuilder, ImageEntry
from yesbox.formats.dataset import Annotation, LabelledImage, Note
from yesbox.formats.sources import BadFile, SourceFile, name_parts
from yesbox.types import Box

_MAX_CONFIG_BYTES = 4 * 10**6
_NAME_LISTS = ("classes.txt", "_classes.txt", "_darknet.labels")
_ROW = re.compile(r"(^|[\r\n])[ \t]*\d[\d.]*([ \t,;]+[-+.\d][-+.\deE]*){4}")
# A box may stick out of the image, but a value beyond this is in pixels or per cent.
_LARGEST_FRACTION = 2


@dataclass(frozen=True)
class _Config:
    """What a data.yaml or a plain list of names says."""

    file: SourceFile
    names: dict[int, str]
    splits: dict[str, list[str]] = field(default_factory=dict)
    has_keypoints: bool = False


def has_yolo_rows(head: str) -> bool:
    return bool(_ROW.search(head))


def is_name_list(file: SourceFile) -> bool:
    return file.path.name.lower() in _NAME_LISTS or file.suffix == ".names"


def is_yolo_config(file: SourceFile) -> bool:
    return is_name_list(file) or (
        file.suffix in (".yaml", ".yml")
        and bool(re.search(r"""\b(names|nc|train)["']?\s*:""", fields.read_head(file)))
    )


def read_yolo(
    builder: DatasetBuilder, files: Sequence[SourceFile], config_files: Sequence[SourceFile]
) -> None:
    configs = _read_configs(config_files)
    for listed in configs:
        for _, name in sorted(listed.names.items()):
            builder.add_class(name)
    numbered: set[str] = set()
    for file in files:
        matches = builder.images_sharing_stem(file)
        if not matches and not has_yolo_rows(fields.read_head(file)):
            continue  # A read-me, or a list of images.
        # Trainers give a label file to each image of its stem, as with cat.jpg and cat.png.
        together = len({match.path.parent for match in matches}) == 1
        for group in [[match] for match in matches] if together else [matches]:
            with builder.going_on():
                if entry := builder.open_image(file.name, group):
                    config = _config_for(file, configs)
                    _read_rows(builder, entry, file, config)
                    builder.add(entry)
                    if config is None:
                        numbered.update(annotation.class_name for annotation in entry.annotations)
    if numbered:
        builder.summary.note(Note.UNNAMED_CLASSES, min(numbered), len(numbered))


def read_yolo_splits(builder: DatasetBuilder, config_files: Sequence[SourceFile]) -> None:
    for config in _read_configs(config_files):
        # Small sets give one folder for several splits. Its own name decides, or else training.
        for split in ("test", "val", "train"):
            for place in config.splits.get(split, ()):
                named = fields.split_named(*name_parts(place)[-2:])
                shared = place in config.splits.get(named, ()) and named
                for image in _images_in(builder, config, place):
                    builder.set_split(image, shared or split)


def _images_in(builder: DatasetBuilder, config: _Config, place: str) -> Iterator[SourceFile]:
    """`place` is a folder or a list of images, often by its path on another machine."""
    parts, home = name_parts(place), config.file.path.parent
    for start in range(len(parts)):
        path = home.joinpath(*parts[start:]).as_posix()
        inside = [image for image in builder.image_files if image.name.startswith(f"{path}/")]
        lists = [file for file in builder.files if file.name == path]
        yield from inside
        for file in lists:
            for line in fields.read_lines(file):
                yield from builder.images_named(line, file)
        if inside or lists:
            return


def _read_configs(files: Sequence[SourceFile]) -> list[_Config]:
    configs = [_read_name_list(file) if is_name_list(file) else _read_yaml(file) for file in files]
    return [config for config in configs if config.names]


def _read_name_list(file: SourceFile) -> _Config:
    return _Config(file, dict(enumerate(line for line in fields.read_lines(file) if line)))


def _read_yaml(file: SourceFile) -> _Config:
    try:
        # BaseLoader makes only strings, so classes named `no` or `007` keep their names.
        document: Any = yaml.load(file.read(_MAX_CONFIG_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise BadFile(file.name, f"not valid YAML ({' '.join(str(error).split())})") from error
    with fields.located(file, "`names`"):
        listed = document.get("names", [])
        if isinstance(listed, str):
            raise ValueError("it should be a list, such as [cat, dog]")
        pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
        names = {int(fields.number(index)): name.strip() for index, name in pairs}
    splits = {
        fields.split_named(key): [place for place in _as_list(places) if isinstance(place, str)]
        for key, places in document.items()
    }
    return _Config(file, names, splits, has_keypoints="kpt_shape" in document)


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _config_for(file: SourceFile, configs: Sequence[_Config]) -> _Config | None:
    """The nearest one above the label file, or else any, so long as the choice changes nothing."""
    above = [c for c in configs if file.path.is_relative_to(c.file.path.parent)]
    depth = max((len(config.file.path.parts) for config in above), default=0)
    nearest = [config for config in above if len(config.file.path.parts) == depth] or configs
    nearest = [config for config in nearest if not is_name_list(config.file)] or nearest
    for other in nearest[1:]:
        if other.names != nearest[0].names:
            names = f"{nearest[0].file.name} and {other.file.name}"
            raise BadFile(file.name, f"{names} list different classes; name the one to read")
    return nearest[0] if nearest else None


def _read_rows(
    builder: DatasetBuilder, entry: ImageEntry, file: SourceFile, config: _Config | None
) -> None:
    width, height, _ = entry.header
    for line_number, line in enumerate(fields.read_lines(file), 1):
        if not (cells := fields.cells(line)):
            continue
        with fields.located(file, f"line {line_number}"):
            if len(cells) < 5:
                raise ValueError(f"{line!r:.60} is not `class x_centre y_centre width height`")
            index, *values = map(fields.number, cells)
            if config and config.has_keypoints:
                values = values[:4]
            score = values.pop() if len(values) % 2 else None
            if (largest := max(values, key=abs)) > _LARGEST_FRACTION:
                raise ValueError(f"{largest:g} is not a fraction of the image's size, from 0 to 1")
            xs, ys = [x * width for x in values[0::2]], [y * height for y in values[1::2]]
            if len(values) == 4:
                (x, across), (y, down) = xs, ys
                box = Box(x - across / 2, y - down / 2, x + across / 2, y + down / 2)
            else:
                box = fields.box_around(zip(xs, ys, strict=True))
                builder.summary.note(Note.OUTLINED, entry.file.name)
            entry.annotations.append(Annotation(_class_name(index, config), box, score=score))


def _class_name(index: float, config: _Config | None) -> str:
    if index < 0 or not index.is_integer():
        raise ValueError(f"{index:g} is not a class number")
    if config is None:
        return str(int(index))
    if int(index) not in config.names:
        raise ValueError(f"{config.file.name} has no class {index:g}; classes count from 0")
    return config.names[int(index)]


def write_yolo(folder: Path, class_names: Sequence[str], images: Iterable[LabelledImage]) -> None:
    """Writes the labels of images that lie in `folder`/images/SPLIT under their `name`."""
    indexes = {name: index for index, name in enumerate(class_names)}
    splits = set()
    for image in images:
        splits.add(image.split)
        path = folder / "labels" / image.split / Path(image.name).with_suffix(".txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = (_row(indexes[each.class_name], each.box, image) for each in image.annotations)
        path.write_bytes("".join(rows).encode())
    # Trainers insist on `train` and `val`, so in a tiny set one stands in for the other.
    present = [split for split in ("train", "val", "test") if split in splits]
    config: dict[str, object] = {
        split: f"images/{split if split in present else present[0]}"
        for split in ("train", "val", *present)
        if present
    }
    config |= {"nc": len(class_names), "names": list(class_names)}
    (folder / "data.yaml").write_bytes(yaml.safe_dump(config, sort_keys=False).encode())


def _row(index: int, box: Box, image: LabelledImage) -> str:
    x, y = (box.x1 + box.x2) / 2 / image.width, (box.y1 + box.y2) / 2 / image.height
    return (
        f"{index} {x:.8f} {y:.8f} {box.width / image.width:.8f} {box.height / image.height:.8f}\n"
    )
