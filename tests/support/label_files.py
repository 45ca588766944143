"""Small images and label files, made on the spot."""

import io
import json
import zipfile

from PIL import ExifTags, Image

PHOTO_FORMATS = ("coco", "yolo", "voc")


def picture(shade=0, size=(200, 100), format="JPEG", orientation=1):
    """`size` is that of the stored pixels. Different shades give different bytes."""
    exif = Image.Exif()
    if orientation != 1:
        exif[ExifTags.Base.Orientation] = orientation
    buffer = io.BytesIO()
    colour = (shade * 37 % 256, shade * 11 % 256, 90)
    Image.new("RGB", size, colour).save(buffer, format, exif=exif.tobytes() if exif else b"")
    return buffer.getvalue()


def _as_bytes(content):
    if isinstance(content, dict | list):
        content = json.dumps(content)
    return content.encode() if isinstance(content, str) else content


def write_files(folder, files):
    """Writes `{name: bytes, text or JSON}` and returns the folder."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(_as_bytes(content))
    return folder


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, _as_bytes(content))
    return path


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def coco(images, **image_fields):
    """`images` is `{file_name: [(class_name, [x, y, width, height], {more fields}?)]}`."""
    names = list(dict.fromkeys(box[0] for boxes in images.values() for box in boxes))
    return {
        "categories": [{"id": index, "name": name} for index, name in enumerate(names)],
        "images": [
            {"id": index, "file_name": name, **image_fields} for index, name in enumerate(images)
        ],
        "annotations": [
            {"image_id": index, "category_id": names.index(name), "bbox": bbox, **dict(*more)}
            for index, boxes in enumerate(images.values())
            for name, bbox, *more in boxes
        ],
    }


def boxes_of(dataset):
    """`{image name: [(class name, x1, y1, x2, y2)]}`, to a hundredth of a pixel."""
    return {
        image.name: [
            (each.class_name, *(round(value, 2) for value in each.box))
            for each in image.annotations
        ]
        for image in dataset.images
    }
