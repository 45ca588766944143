"""Small videos whose frames show their own numbers."""

import io
from fractions import Fraction

import av
import numpy as np
from PIL import Image

RED = (220, 30, 30)
_BITS = 8


def frame_pixels(number, width=64, height=48):
    """The top half is red on the left and grey on the right; the bottom one counts in binary."""
    pixels = np.full((height, width, 3), 128, np.uint8)
    pixels[: height // 2, : width // 2] = RED
    bits = np.array([number >> bit & 1 for bit in range(_BITS)]).repeat(width // _BITS)
    pixels[height // 2 :] = (bits * 255)[:, None]
    return pixels


def pixels_of(file):
    return np.asarray(Image.open(io.BytesIO(file.read()), formats=["JPEG"]))


def number_shown(file):
    row = pixels_of(file)[-4, :, 1].reshape(_BITS, -1).mean(axis=1)
    return sum(1 << bit for bit in range(_BITS) if row[bit] > 128)


def write_video(path, numbers, *, rate=10, codec="libx264", times=None, prepare=None, **options):
    """`times` are in milliseconds. `prepare` gets the stream; `options` go to the encoder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    muxing = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", container_options=muxing) as container:
        stream = container.add_stream(codec, rate, options={"g": "12", **options})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 64, 48, "yuv420p"
        encoder.thread_count = 1
        if times:
            encoder.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, number in enumerate(numbers):
            frame = av.VideoFrame.from_ndarray(frame_pixels(number, encoder.width, encoder.height))
            frame = frame.reformat(
                format=encoder.pix_fmt,
                dst_colorspace="ITU709" if encoder.colorspace == 1 else "ITU601",
                dst_color_range=encoder.color_range or 1,
                threads=1,
            )
            frame.pts = times[index] if times else index
            frame.time_base = Fraction(1, 1000 if times else rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
