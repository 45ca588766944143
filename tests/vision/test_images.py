import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms
from tests.support import colour_profiles as icc

from yesbox_vision.images import (
    UnreadableImage,
    decode_image,
    inspect_image,
    portable_image,
    render_jpeg,
)

RED, GREEN, BLUE, YELLOW = (220, 30, 30), (30, 200, 30), (30, 30, 220), (230, 230, 40)
# How a camera stores the upright picture under each EXIF orientation.
STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def quadrants(width=96, height=64):
    corners = np.array([[RED, GREEN], [BLUE, YELLOW]], np.uint8)
    return corners.repeat(height // 2, axis=0).repeat(width // 2, axis=1)


def encode(picture, format, **options):
    buffer = io.BytesIO()
    if isinstance(picture, np.ndarray):
        picture = Image.fromarray(picture)
    picture.save(buffer, format, **options)
    return buffer.getvalue()


def turned(pixels, orientation, format="JPEG"):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return encode(STORED[orientation](pixels), format, exif=exif.tobytes())


def assert_looks_like(pixels, expected):
    assert pixels.shape == expected.shape
    assert np.abs(pixels.astype(int) - expected).mean() < 6


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_is_upright_here_and_in_other_readers(format, orientation):
    data = turned(quadrants(), orientation, format)
    info = inspect_image(data)
    assert (info.width, info.height) == (96, 64)
    assert_looks_like(decode_image(data), quadrants())

    portable = np.frombuffer(portable_image(data)[0], np.uint8)
    for flags in (cv2.IMREAD_COLOR_RGB, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION):
        assert_looks_like(cv2.imdecode(portable, flags), quadrants())


@pytest.mark.parametrize(
    ("mode", "format"),
    [("P", "PNG"), ("P", "GIF"), ("RGBA", "WEBP"), ("CMYK", "JPEG"), ("CMYK", "TIFF")]
    + [("RGB", format) for format in ("BMP", "PPM")],
)
def test_colour_modes_show_the_same_picture(mode, format):
    data = encode(Image.fromarray(quadrants()).quantize(4).convert(mode), format)
    assert_looks_like(decode_image(data), quadrants())
    portable = Image.open(io.BytesIO(portable_image(data)[0]))
    assert portable.format in ("JPEG", "PNG")
    assert_looks_like(np.asarray(portable), quadrants())


@pytest.mark.parametrize(
    ("values", "format"),
    [
        (np.array([0, 51, 204], np.uint8), "PNG"),
        (np.array([0, 51 * 257, 204 * 257], np.uint16), "PNG"),
        (np.array([0, 51 * 257, 204 * 257], ">u2"), "TIFF"),
        (np.array([0, 819, 3276], np.uint16), "TIFF"),
        (np.array([np.nan, 0.2, 0.8], np.float32), "TIFF"),
    ],
)
def test_grey_of_any_depth_keeps_its_shades(values, format):
    assert decode_image(encode(values[None], format)).tolist() == [[[0] * 3, [51] * 3, [204] * 3]]


def test_one_bit_is_black_and_white():
    assert decode_image(encode(np.array([[False, True]]), "PNG")).tolist() == [[[0] * 3, [255] * 3]]


def test_transparent_parts_show_white_and_not_the_hidden_colour():
    rgba = np.array([[[*RED, 0], [*GREEN, 255]]], np.uint8)
    keyed = encode(rgba[..., :3], "PNG", transparency=RED)
    for data in (encode(rgba, "PNG"), keyed):
        assert decode_image(data).tolist() == [[[255] * 3, list(GREEN)]]
        assert portable_image(data)[0] != data


# The expected colours were worked out from the standards' own matrices and curves.
@pytest.mark.parametrize(
    ("profile", "mode", "stored", "shown", "format"),
    [
        *(
            (icc.rgb_profile(icc.DISPLAY_P3), "RGB", (200, 80, 60), (216, 69, 50), format)
            for format in ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF")
        ),
        (icc.rgb_profile(icc.DISPLAY_P3), "P", (200, 80, 60), (216, 69, 50), "PNG"),
        (icc.rgb_profile(icc.DISPLAY_P3), "RGBA", (200, 80, 60, 128), (235, 162, 152), "PNG"),
        (icc.rgb_profile(icc.ADOBE_RGB, 2.2), "RGB", (200, 80, 60), (229, 79, 56), "JPEG"),
        (icc.grey_profile(1.0), "L", 55, (128, 128, 128), "PNG"),
        (icc.grey_profile(1.0), "I;16", 55 * 257, (128, 128, 128), "TIFF"),
        (icc.cmyk_profile((50, 0, 0)), "CMYK", (255, 0, 0, 0), (119, 119, 119), "JPEG"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_colour_profile_is_applied_here_and_for_other_readers(
    profile, mode, stored, shown, format
):
    data = encode(Image.new(mode, (16, 16), stored), format, icc_profile=profile, quality=95)
    portable = Image.open(io.BytesIO(portable_image(data)[0]))
    assert "icc_profile" not in portable.info
    for pixels in (decode_image(data), decode_image(render_jpeg(data, None, 16)), portable):
        assert np.asarray(pixels)[8, 8].tolist() == pytest.approx(shown, abs=3)


@pytest.mark.parametrize(
    "profile",
    [
        ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
        icc.rgb_profile(icc.SRGB),
        icc.rgb_profile(icc.DISPLAY_P3)[:200],
        icc.cmyk_profile((50, 0, 0)),
        b"not a profile",
    ],
    ids=["sRGB", "another sRGB", "cut", "of another kind", "none"],
)
def test_srgb_and_unusable_profiles_change_nothing(profile):
    data = encode(quadrants(), "PNG", icc_profile=profile)
    assert np.array_equal(decode_image(data), quadrants())
    assert portable_image(data) == (data, ".png")


def test_damaged_exif_does_not_hide_the_picture():
    data = encode(quadrants(), "WEBP", exif=b"not EXIF at all")
    assert_looks_like(decode_image(data), quadrants())


@pytest.mark.parametrize(("wanted", "got"), [(1, 120), (240, 240), (241, 480), (5000, 960)])
def test_a_reduced_jpeg_is_never_smaller_than_asked(wanted, got):
    pixels = decode_image(turned(quadrants(960, 640), 6), min_long_side=wanted)
    assert_looks_like(pixels, quadrants(got, got * 2 // 3))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF"])
def test_a_truncated_file_is_refused(format):
    data = encode(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), format)
    for read in (inspect_image, decode_image):
        with pytest.raises(UnreadableImage, match="damaged"):
            read(data[: len(data) * 3 // 4])


@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"<html>404</html>", "not a JPEG")])
def test_other_files_are_refused_with_the_cause(data, cause):
    with pytest.raises(UnreadableImage, match=cause):
        inspect_image(data)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [14_200, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    data = bytearray(encode(quadrants(), "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(UnreadableImage, match="200 megapixels"):
        inspect_image(bytes(data))


def test_a_whole_image_is_shrunk_but_never_enlarged():
    data = turned(quadrants(960, 640), 8)
    assert_looks_like(decode_image(render_jpeg(data, None, 300)), quadrants(300, 200))
    assert decode_image(render_jpeg(data, None, 2000)).shape == (640, 960, 3)


@pytest.mark.parametrize("long_side", [200, 1600])
def test_a_region_is_in_upright_pixels_and_grey_beyond_the_edge(long_side):
    data = turned(quadrants(960, 640), 6)
    expected = np.full((400, 800, 3), 128, np.uint8)
    expected[80:, :640] = quadrants(960, 640)[:320, 320:]
    expected = cv2.resize(expected, (long_side, long_side // 2), interpolation=cv2.INTER_NEAREST)
    assert_looks_like(decode_image(render_jpeg(data, (320, -80, 1120, 320), long_side)), expected)


def test_a_region_far_outside_is_all_grey():
    rendered = render_jpeg(encode(quadrants(), "PNG"), (1e6, 1e6, 1e9, 1e9), 16)
    assert (decode_image(rendered) == 128).all()


@pytest.mark.parametrize("region", [(5, 5, 5, 9), (0, 0, float("inf"), 9)])
def test_a_bad_region_is_not_blamed_on_the_file(region):
    with pytest.raises(ValueError, match="no area") as raised:
        render_jpeg(encode(quadrants(), "PNG"), region, 16)
    assert not isinstance(raised.value, UnreadableImage)


@pytest.mark.parametrize(("format", "extension"), [("JPEG", ".jpg"), ("PNG", ".png")])
def test_a_plain_file_is_already_portable(format, extension):
    data = encode(quadrants(), format)
    assert portable_image(data) == (data, extension)


def test_sixteen_bit_colour_is_exported_in_eight():
    data = cv2.imencode(".png", quadrants()[..., ::-1].astype(np.uint16) * 257)[1].tobytes()
    portable = cv2.imdecode(np.frombuffer(portable_image(data)[0], np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(portable[..., ::-1], quadrants())


def test_the_decoder_loads_no_heavy_library():
    code = "import sys, yesbox_vision.images; print({'torch', 'cv2', 'yesbox'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
