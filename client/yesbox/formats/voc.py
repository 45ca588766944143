"""Pascal VOC: an XML file for each image, whose boxes count pixels from 1 and include both ends."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from yesbox.formats import fields
from yesbox.formats.builder import DatasetBuilder, ImageEntry
from yesbox.formats.dataset import Annotation, LabelledImage
from yesbox.formats.sources import SourceFile, name_parts
from yesbox.types import Box

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
# Later lists overrule earlier ones.
_SPLIT_LISTS = {"trainval": "train", "test": "test", "val": "val", "train": "train"}
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ufffe\uffff]")


def box_from_voc(xmin: float, ymin: float, xmax: float, ymax: float) -> Box:
    """Equal ends come from a stray click, so they get no area. Swapped ends stay swapped."""

    def span(start: float, end: float) -> tuple[float, float]:
        return start - (start < end), end - (end < start)

    (x1, x2), (y1, y2) = span(xmin, xmax), span(ymin, ymax)
    return Box(x1, y1, x2, y2)


def box_to_voc(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    """Whole pixels, which most readers insist on, and at least two, so that the ends differ."""

    def span(start: float, end: float, limit: int) -> tuple[int, int]:
        first = max(1, min(round(start) + 1, limit - 1))
        return first, max(round(end), first + 1)

    (xmin, xmax), (ymin, ymax) = span(box.x1, box.x2, width), span(box.y1, box.y2, height)
    return xmin, ymin, xmax, ymax


def read_voc(builder: DatasetBuilder, files: Sequence[SourceFile]) -> None:
    stems = {file.path.stem for file in files}
    for file in files:
        with builder.going_on():
            root = fields.read_xml(file)
            named = (root.findtext("filename") or "").strip()
            entry = open_image_of(builder, file, named, stems)
            if entry is None:
                continue
            size = root.findtext("size/width"), root.findtext("size/height")
            entry.stated_size = fields.stated_size(*size)
            # Only direct children: a <part>, such as a hand, has a name and a box of its own.
            for position, element in enumerate(root.findall("object"), 1):
                with fields.located(file, f"object {position}"):
                    _read_object(builder, entry, element)
            builder.add(entry)


def open_image_of(
    builder: DatasetBuilder, file: SourceFile, named: str, label_stems: set[str]
) -> ImageEntry | None:
    """Trusts the label file's own name over the one inside it, which goes stale on a rename."""
    matches = builder.images_sharing_stem(file)
    if len(matches) > 1:
        matches = [m for m in builder.images_named(named, file) if m in matches] or matches
    elif not matches:
        matches = [m for m in builder.images_named(named, file) if m.path.stem not in label_stems]
    return builder.open_image(file.name, matches)


def _read_object(builder: DatasetBuilder, entry: ImageEntry, element: Element) -> None:
    if (bndbox := element.find("bndbox")) is None:
        builder.pass_over_annotation(entry)
        return
    corners = {corner.tag: corner.text for corner in bndbox}
    entry.annotations.append(
        Annotation(
            element.findtext("name") or "",
            box_from_voc(*(fields.number(corners[corner]) for corner in _CORNERS)),
            crowd=fields.flag(element.findtext("iscrowd")),
            difficult=fields.flag(element.findtext("difficult")),
            origin=element.findtext("origin") or "",
        )
    )


def read_voc_splits(builder: DatasetBuilder) -> None:
    """Applies ImageSets/Main/train.txt and its like to the images beside that ImageSets."""
    lists = [f for f in builder.files if f.name.lower().split("/")[-3:-1] == ["imagesets", "main"]]
    for list_name, split in _SPLIT_LISTS.items():
        for file in lists:
            if list_name not in (file.path.stem.lower(), fields.split_named(file.path.stem)):
                continue
            listed = {name_parts(line)[-1] for line in fields.read_lines(file) if name_parts(line)}
            home = file.path.parents[2]
            images = [image for image in builder.image_files if image.path.is_relative_to(home)]
            # Some lists give whole names, but `x.jpg` is first of all the stem of `x.jpg.png`.
            whole_names = listed - {image.path.stem for image in images}
            for image in images:
                if image.path.stem in listed or image.path.name in whole_names:
                    builder.set_split(image, split)


def write_voc(folder: Path, images: Iterable[LabelledImage]) -> None:
    """Writes the labels of images that lie in `folder`/JPEGImages under their `name`."""
    (folder / "Annotations").mkdir(parents=True, exist_ok=True)
    lists: dict[str, list[str]] = {name: [] for name in _SPLIT_LISTS}
    for image in images:
        stem = Path(image.name).stem
        document = ElementTree.tostring(_document(image), encoding="utf-8", xml_declaration=False)
        (folder / "Annotations" / f"{stem}.xml").write_bytes(document + b"\n")
        lists[image.split].append(stem)
        if image.split != "test":
            lists["trainval"].append(stem)
    (folder / "ImageSets/Main").mkdir(parents=True)
    for name, stems in lists.items():
        text = "".join(f"{stem}\n" for stem in stems)
        (folder / "ImageSets/Main" / f"{name}.txt").write_bytes(text.encode())


def _document(image: LabelledImage) -> Element:
    root = Element("annotation")
    _add_fields(root, folder="JPEGImages", filename=image.name)
    _add_fields(SubElement(root, "size"), width=image.width, height=image.height, depth=3)
    _add_fields(root, segmented=0)
    for annotation in image.annotations:
        element = SubElement(root, "object")
        _add_fields(element, name=annotation.class_name, pose="Unspecified", truncated=0)
        # VOC has no crowds, but its evaluation ignores difficult boxes as COCO's does crowds.
        _add_fields(element, difficult=int(annotation.difficult or annotation.crowd))
        if annotation.crowd:
            _add_fields(element, iscrowd=1)
        if annotation.origin:
            _add_fields(element, origin=annotation.origin)
        corners = box_to_voc(annotation.box, image.width, image.height)
        _add_fields(SubElement(element, "bndbox"), **dict(zip(_CORNERS, corners, strict=True)))
    ElementTree.indent(root)
    return root


def _add_fields(element: Element, **values: object) -> None:
    for tag, value in values.items():
        SubElement(element, tag).text = _NOT_IN_XML.sub(" ", str(value))
