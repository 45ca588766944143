"""Reads an image's upright size from its header, which is all that labels need of it."""

import os
import struct
from contextlib import suppress
from typing import IO, NamedTuple

import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from yesbox.formats.sources import BadFile, SourceFile
from yesbox.types import Box

MAX_PIXELS = 200_000_000

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "PPM")
_MAX_EXIF_BYTES = 1 << 20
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
            cause = "not an image, or a damaged one" if file.size else "the file is empty"
            raise BadFile(file.name, cause) from error
        if image.width * image.height > MAX_PIXELS:
            raise BadFile(file.name, _TOO_LARGE)
        if image.format == "PNG" and (exif := _png_exif(stream)):
            image.info["exif"] = exif
        orientation = _orientation(image)
    # Pillow reports a TIFF's size already turned.
    if orientation >= 5 and image.format != "TIFF":
        return Header(image.height, image.width, orientation)
    return Header(image.width, image.height, orientation)


def _png_exif(stream: IO[bytes]) -> bytes:
    """Hops from chunk to chunk, because EXIF may come after the pixels."""
    stream.seek(8)
    while len(start := stream.read(8)) == 8:
        length = int.from_bytes(start[:4])
        if start[4:] == b"eXIf":
            return stream.read(min(length, _MAX_EXIF_BYTES))
        stream.seek(length + 4, os.SEEK_CUR)
    return b""


def _orientation(image: Image.Image) -> int:
    with suppress(SyntaxError, ValueError, struct.error):
        # Not PNG's own method, which decodes every pixel.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        if orientation in range(1, 9):
            return int(orientation)
    return 1
