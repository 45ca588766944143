"""Shows a picture's colours as its embedded ICC profile means them."""

import io
import itertools
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

# The many editions of the sRGB profile differ from one another by rounding.
_SAME_LEVELS = 2
_PROBED_LEVELS = (0, 25, 64, 128, 192, 255)
_MODES = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK"}
_MODES_SERVED = {
    "RGB": ("RGB", "RGBA", "RGBX", "P", "PA"),
    "L": ("L", "LA"),
    "CMYK": ("CMYK",),
}


def changes_colours(picture: Image.Image, profile: bytes | None) -> bool:
    """Viewers overlook a profile that is damaged, or is for another kind of picture."""
    transform = _transform(profile) if isinstance(profile, bytes) else None
    return transform is not None and picture.mode in _MODES_SERVED[transform.input_mode]


def to_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    """Returns RGB or RGBA, or the picture itself if the profile changes nothing."""
    if not (changes_colours(picture, profile) and (transform := _transform(profile))):
        return picture
    opacity = picture.convert("RGBA") if picture.has_transparency_data else None
    colours = opacity or picture
    if colours.mode != transform.input_mode:
        colours = colours.convert(transform.input_mode)
    shown = transform.apply(colours)
    if opacity:
        shown.putalpha(opacity.getchannel("A"))
    return shown


@lru_cache(maxsize=16)
def _transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB. One camera's photos share a profile, so it is studied once."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = _MODES[source.profile.xcolor_space.strip()]
        screen = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
        transform = ImageCms.ImageCmsTransform(source, screen, mode, "RGB")
    except (OSError, ValueError, KeyError):
        return None
    levels = list(itertools.product(_PROBED_LEVELS, repeat=Image.getmodebands(mode)))
    probe = Image.frombytes(mode, (len(levels), 1), np.array(levels, np.uint8).tobytes())
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > _SAME_LEVELS else None
