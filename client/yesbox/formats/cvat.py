"""CVAT for images 1.1: one XML file, with corners in pixels."""

import math
from xml.etree.ElementTree import Element

from yesbox.formats import fields
from yesbox.formats.builder import DatasetBuilder, ImageEntry
from yesbox.formats.dataset import Annotation, Note
from yesbox.formats.sources import BadFile, SourceFile
from yesbox.types import Box


def read_cvat(builder: DatasetBuilder, file: SourceFile) -> None:
    root = fields.read_xml(file)
    if root.find("track") is not None:
        raise BadFile(file.name, 'it holds video tracks; export it as "CVAT for images"')
    for label in root.findall("meta//labels/label"):
        if label.findtext("type") != "tag":
            builder.add_class(label.findtext("name") or "")
    # A project names the subset on each image; a task or a job names it once.
    subset = root.findtext("meta/*/subset") or ""
    for position, image in enumerate(root.findall("image"), 1):
        with fields.located(file, f"image {position}"):
            name = image.attrib["name"]
            split = fields.split_named(image.get("subset", subset))
            entry = builder.open_image(name, builder.images_named(name, file, split))
            if entry is None:
                continue
            entry.split = split
            entry.stated_size = fields.stated_size(image.get("width"), image.get("height"))
            for shape in image:
                if shape.tag != "tag":
                    _read_shape(builder, entry, shape)
        builder.add(entry)


def _read_shape(builder: DatasetBuilder, entry: ImageEntry, shape: Element) -> None:
    rotation = fields.number(shape.get("rotation", 0))
    box = _box(shape, rotation)
    if box is None:
        builder.pass_over_annotation(entry)
        return
    if shape.tag != "box" or rotation:
        builder.summary.note(Note.OUTLINED, entry.file.name)
    flags = {
        attribute.get("name", "").lower().replace("_", "")
        for attribute in shape.findall("attribute")
        if fields.flag(attribute.text)
    }
    crowd = bool(flags & {"crowd", "iscrowd"})
    entry.annotations.append(Annotation(shape.attrib["label"], box, crowd, "difficult" in flags))


def _box(shape: Element, rotation: float) -> Box | None:
    """None for points, lines and skeletons, which do not say how far an object reaches."""

    def numbers(*names: str) -> list[float]:
        return [fields.number(shape.attrib[name]) for name in names]

    match shape.tag:
        case "box":
            box = Box(*numbers("xtl", "ytl", "xbr", "ybr"))
            centre = (box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2
            return fields.box_around_rotated(box, rotation, centre) if rotation else box
        case "polygon":
            points = (point.split(",") for point in shape.attrib["points"].split(";"))
            return fields.box_around((fields.number(x), fields.number(y)) for x, y in points)
        case "ellipse":
            x, y, radius_x, radius_y = numbers("cx", "cy", "rx", "ry")
            cos, sin = math.cos(math.radians(rotation)), math.sin(math.radians(rotation))
            across = math.hypot(radius_x * cos, radius_y * sin)
            down = math.hypot(radius_x * sin, radius_y * cos)
            return Box(x - across, y - down, x + across, y + down)
        case "mask":
            left, top, width, height = numbers("left", "top", "width", "height")
            return Box(left, top, left + width, top + height)
    return None
