"""The one decoder, for display, training and inference: bytes in, the upright RGB picture out."""

import io
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from yesbox_vision.colour_profiles import changes_colours, to_srgb

MAX_PIXELS = 200_000_000

# Pillow knows dozens more, and hands some to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "PPM")
# MPO is what Pillow calls a phone's JPEG that carries a second picture, such as a depth map.
_JPEG_FORMATS = ("JPEG", "MPO")
_LOSSY_FORMATS = (*_JPEG_FORMATS, "WEBP", "AVIF", "HEIF")
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PNG_BIT_DEPTH_OFFSET = 24
_BEYOND_THE_EDGE = (128, 128, 128)
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


class UnreadableImage(ValueError):
    """The message gives the cause, worded to follow a file's name and a colon."""


@dataclass(frozen=True)
class ImageInfo:
    """The size of the upright picture, and Pillow's name for the file's format."""

    width: int
    height: int
    format: str


def decode_image(data: bytes, *, min_long_side: int | None = None) -> NDArray[np.uint8]:
    """Returns the upright picture as writable H×W×3 RGB.

    With `min_long_side`, a JPEG may come out at a half, a quarter or an eighth of its size, but
    with a long side of at least that.
    """
    with _opened(data) as image:
        if min_long_side is not None:
            _decode_reduced(image, min_long_side / max(image.size))
        return np.array(_upright_rgb(image))


def inspect_image(data: bytes) -> ImageInfo:
    """Reads the whole file, so that an image which passes can be decoded later."""
    with _opened(data) as image:
        width, height = _upright_size(image)
        image.draft("L", (1, 1))
        image.load()
        return ImageInfo(width, height, str(image.format))


def render_jpeg(
    data: bytes, region: tuple[float, float, float, float] | None, long_side: int
) -> bytes:
    """Renders `region`, xyxy in upright full-size pixels, with grey beyond the image's edge.

    None stands for the whole image, which is never enlarged.
    """
    if long_side < 1:
        raise ValueError(f"long_side must be positive, not {long_side}")
    if region and not (
        all(map(math.isfinite, region)) and region[0] < region[2] and region[1] < region[3]
    ):
        raise ValueError(f"the region {region} has no area")
    with _opened(data) as image:
        width, height = _upright_size(image)
        x1, y1, x2, y2 = region or (0, 0, width, height)
        zoom = long_side / max(x2 - x1, y2 - y1)
        if region is None:
            zoom = min(zoom, 1)
        _decode_reduced(image, zoom)
        picture = _upright_rgb(image)
    scale_x, scale_y = picture.width / width, picture.height / height
    size = max(1, round((x2 - x1) * zoom)), max(1, round((y2 - y1) * zoom))
    view = _view(picture, (x1 * scale_x, y1 * scale_y, x2 * scale_x, y2 * scale_y), size)
    return _encode(view, "JPEG", quality=88)


def portable_image(data: bytes) -> tuple[bytes, str]:
    """Returns a file that shows the same picture in every reader, and its extension.

    Readers differ on EXIF orientation, alpha, palettes, CMYK, colour profiles and 16 bits, and many
    know only JPEG and PNG. Files with none of these come back untouched.
    """
    with _opened(data) as image:
        plain = image.mode in ("RGB", "L") and not image.has_transparency_data
        if plain and _orientation(image) == 1 and not changes_colours(image, _profile(image)):
            if image.format in _JPEG_FORMATS:
                return data, ".jpg"
            if image.format == "PNG" and data[_PNG_BIT_DEPTH_OFFSET] == 8:
                return data, ".png"
        picture = _upright_rgb(image)
        if image.format in _LOSSY_FORMATS:
            return _encode(picture, "JPEG", quality=95, subsampling=0), ".jpg"
        return _encode(picture, "PNG", compress_level=3), ".png"


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    """Reads the header only. Pillow decodes lazily, so failures in the block are the file's too."""
    if not data:
        raise UnreadableImage("the file is empty")
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise UnreadableImage(f"{image.width}×{image.height} is {_TOO_LARGE}")
        yield image
    except UnreadableImage:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableImage(f"the image is {_TOO_LARGE}") from error
    except UnidentifiedImageError as error:
        raise UnreadableImage(
            "not a JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF, HEIC or PNM image, or a damaged one"
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        cause = " ".join(str(error).split())
        raise UnreadableImage(f"the file is truncated or damaged ({cause})") from error


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":
        return 1  # Pillow turns a TIFF itself, and reports the turned size.
    if image.format == "PNG":
        image.load()  # Its EXIF may follow the pixels, and their faults must not be excused below.
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):
        return 1  # Viewers show a picture whose EXIF is damaged.
    return int(orientation) if orientation in _TO_UPRIGHT else 1


def _profile(image: Image.Image) -> bytes | None:
    return image.info.get("icc_profile")


def _upright_size(image: Image.Image) -> tuple[int, int]:
    return (image.height, image.width) if _orientation(image) >= 5 else image.size


def _decode_reduced(image: Image.Image, scale: float) -> None:
    """Lets a JPEG skip the detail that would be lost at `scale`. Other formats ignore it."""
    if scale < 1:
        width, height = (max(1, math.ceil(side * scale - 1e-6)) for side in image.size)
        image.draft(None, (width, height))


def _upright_rgb(image: Image.Image) -> Image.Image:
    turn = _TO_UPRIGHT.get(_orientation(image))
    image.load()
    profile = _profile(image)
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_eight_bits(np.asarray(image)))
    image = to_srgb(image, profile)
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    return image if turn is None else image.transpose(turn)


def _to_eight_bits(deep: NDArray[np.generic]) -> NDArray[np.uint8]:
    """Scales 16-bit, 32-bit and float grey, which Pillow's own conversion clips to white."""
    values = np.nan_to_num(deep.astype(np.float32), copy=False, posinf=0, neginf=0)
    black, brightest = min(float(values.min()), 0), float(values.max())
    # Microscopes and machine cameras put 8 or 12 bits in 16-bit files, which would show as black.
    white = next((full for full in (1, 255, 4095, 65535) if brightest <= full), brightest)
    values -= black
    values *= 255 / (white - black)
    return np.rint(values, out=values).astype(np.uint8)


def _view(
    picture: Image.Image, region: tuple[float, float, float, float], size: tuple[int, int]
) -> Image.Image:
    """Resamples only what lies inside the picture, so that a huge region costs no memory."""
    x1, y1, x2, y2 = region
    inside = max(x1, 0), max(y1, 0), min(x2, picture.width), min(y2, picture.height)
    left, right = (round((x - x1) / (x2 - x1) * size[0]) for x in inside[0::2])
    top, bottom = (round((y - y1) / (y2 - y1) * size[1]) for y in inside[1::2])
    view = Image.new("RGB", size, _BEYOND_THE_EDGE)
    if left < right and top < bottom:
        part = picture.resize((right - left, bottom - top), Image.Resampling.BICUBIC, box=inside)
        view.paste(part, (left, top))
    return view


def _encode(picture: Image.Image, format: str, **options: int) -> bytes:
    # Pillow would copy these from the source. The other keys may be its decoder's own state.
    for key in ("icc_profile", "transparency", "comment", "exif", "xmp"):
        picture.info.pop(key, None)
    buffer = io.BytesIO()
    picture.save(buffer, format, **options)
    return buffer.getvalue()
