"""Small ICC profiles, put together from the published primaries and curves."""

import itertools
import struct

D50 = (0.9642, 1.0, 0.8249)
# Red, green and blue in XYZ, adapted to D50.
SRGB = ((0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141))
DISPLAY_P3 = ((0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841))
ADOBE_RGB = ((0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446))


def _fixed(*values):
    return b"".join(struct.pack(">i", round(value * 65536)) for value in values)


def _curve(gamma):
    if gamma is None:
        srgb = _fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
        return b"para" + bytes(4) + struct.pack(">HH", 3, 0) + srgb
    return b"para" + bytes(8) + _fixed(gamma)


def _profile(kind, space, connection, tags):
    tags = {b"wtpt": b"XYZ " + bytes(4) + _fixed(*D50), **tags}
    start, table, body = 132 + 12 * len(tags), b"", b""
    for name, data in tags.items():
        table += name + struct.pack(">II", start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    header = struct.pack(">III", start + len(body), 0, 0x02400000) + kind + space + connection
    header += bytes(12) + b"acsp" + bytes(28) + _fixed(*D50)
    return header.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def rgb_profile(primaries, gamma=None):
    """With no `gamma`, it has sRGB's curve."""
    tags = {}
    for letter, xyz in zip((b"r", b"g", b"b"), primaries, strict=True):
        tags[letter + b"XYZ"] = b"XYZ " + bytes(4) + _fixed(*xyz)
        tags[letter + b"TRC"] = _curve(gamma)
    return _profile(b"mntr", b"RGB ", b"XYZ ", tags)


def grey_profile(gamma):
    return _profile(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": _curve(gamma)})


def cmyk_profile(cyan_lab):
    """White paper, on which cyan alone prints as that colour and any other ink as black."""
    printed = {(0, 0, 0, 0): (100, 0, 0), (1, 0, 0, 0): cyan_lab}
    corners = (printed.get(inks, (0, 0, 0)) for inks in itertools.product((0, 1), repeat=4))
    grid = b"".join(bytes((round(light * 2.55), a + 128, b + 128)) for light, a, b in corners)
    table = b"mft1" + bytes(4) + bytes((4, 3, 2, 0)) + _fixed(1, 0, 0, 0, 1, 0, 0, 0, 1)
    table += bytes(range(256)) * 4 + grid + bytes(range(256)) * 3
    return _profile(b"prtr", b"CMYK", b"Lab ", {b"A2B0": table})
