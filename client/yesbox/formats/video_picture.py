"""Turns a video's decoded frames into the pictures that a player shows."""

import struct

from av import AVRational, VideoFrame
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter
from PIL import Image

from yesbox.formats.tone_mapping import to_standard_range

# By the signs of the display matrix, which maps (x, y) to (ax + cy, bx + dy).
_TO_UPRIGHT: dict[tuple[int, ...], Image.Transpose] = {
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}
# An image's id is the hash of its bytes, so these must not depend on the processor.
_SCALING = (
    Interpolation.BILINEAR
    | Interpolation.FULL_CHR_H_INT
    | Interpolation.ACCURATE_RND
    | Interpolation.BITEXACT
)
_UNSPECIFIED_COLOURSPACE = 2
_TALLEST_STANDARD_DEFINITION = 576


class Display:
    """How one video is shown. Every frame gets the first one's size and orientation."""

    def __init__(self, first: VideoFrame, pixel_aspect: AVRational) -> None:
        signs = _matrix_signs(first)
        self._turn = _TO_UPRIGHT.get(signs)
        self._stored_size = max(1, round(first.width * (pixel_aspect or 1))), first.height
        order = -1 if self._turn is not None and signs[1] else 1
        self.width, self.height = self._stored_size[::order]
        # By how much the upright picture was widened and heightened to make its pixels square.
        self.stretch = (self._stored_size[0] / first.width, 1.0)[::order]

    def picture(self, frame: VideoFrame, reformatter: VideoReformatter) -> Image.Image:
        # Players take HD video that names no colour matrix as BT.709; FFmpeg would take BT.601.
        unnamed_hd = (
            frame.colorspace == _UNSPECIFIED_COLOURSPACE
            and min(frame.width, frame.height) > _TALLEST_STANDARD_DEFINITION
            and frame.format.name.startswith(("yuv", "nv"))
        )
        rgb = reformatter.reformat(
            frame,
            *self._stored_size,
            "rgb24",
            src_colorspace=Colorspace.ITU709 if unnamed_hd else None,
            interpolation=_SCALING,
        )
        picture = to_standard_range(Image.fromarray(rgb.to_ndarray()), frame.color_trc)
        return picture if self._turn is None else picture.transpose(self._turn)


def _matrix_signs(frame: VideoFrame) -> tuple[int, ...]:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1, 0, 0, 1
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    # An odd angle goes to the nearest quarter turn.
    kept = (a, 0, 0, d) if abs(a) >= abs(b) else (0, b, c, 0)
    return tuple((value > 0) - (value < 0) for value in kept)
