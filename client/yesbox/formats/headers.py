"""Reads an image's upright size from its header, which is all that labels need of it."""

import struct
from contextlib import suppress
from typing import NamedTuple

import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from yesbox.formats.sources import BadFile, SourceFile
from yesbox.types import Box

MAX_PIXELS = 200_000_000

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "PPM")
_TOO_LARGE = f"the image is larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"

pillow_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class Header(NamedTuple):
    width: int
    height: int
    orientation: int = 1  # EXIF's; 5 to 8 swap the sides.

    def turn_upright(self, stored: Box) -> Box:
        """Moves a box from the pixels as stored, under orientation 5 to 8, to the upright ones."""
        y1, x1, y2, x2 = stored
        if self.orientation in (6, 7):
            x1, x2 = self.width - x2, self.width - x1
        if self.orientation in (7, 8):
            y1, y2 = self.height - y2, self.height - y1
        return Box(x1, y1, x2, y2)


def read_header(file: SourceFile) -> Header:
    with file.open() as stream:
        try:
            image = Image.open(stream, formats=_FORMATS)
        except Image.DecompressionBombError as error:
            raise BadFile(file.name, _TOO_LARGE) from error
        except (UnidentifiedImageError, ValueError) as error:
            cause = "not an image, or a damaged one" if stream.seek(0, 2) else "the file is empty"
            raise BadFile(file.name, cause) from error
        if image.width * image.height > MAX_PIXELS:
            raise BadFile(file.name, _TOO_LARGE)
        orientation = _orientation(image)
    # Pillow reports a TIFF's size already turned.
    if orientation >= 5 and image.format != "TIFF":
        return Header(image.height, image.width, orientation)
    return Header(image.width, image.height, orientation)


def _orientation(image: Image.Image) -> int:
    with suppress(SyntaxError, ValueError, struct.error):
        # PNG's own method decodes every pixel, in search of EXIF that comes after them.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        if orientation in range(1, 9):
            return int(orientation)
    return 1
