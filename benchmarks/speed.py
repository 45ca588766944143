"""Times yesbox beside what users would run instead, and at sizes up to 100,000 images.

python benchmarks/speed.py DATA [PART...] [--peer-minutes 30]

DATA holds pennfudan and chess. With no PART it runs them all, which takes about half an hour and
twice the peer's minutes. It needs 10 GB of disk, and cores with nothing else to do.
"""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from common import describe_machine, print_row

# Each is imported when its turn comes, since some load torch.
PARTS = {
    "import": "speed_files",
    "first_page": "speed_files",
    "pages": "speed_records",
    "growth": "speed_records",
    "export": "speed_records",
    "rounds": "speed_rounds",
    "pretrained": "speed_pretrained",
    "quick": "speed_quick",
    "training": "speed_training",
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--peer-minutes", type=float, default=30, help="of Faster R-CNN, a set")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")

    print(describe_machine())
    print_row("Work", "Measured", "Target", "Met")
    all_met = True
    for part in options.parts or PARTS:
        measure = getattr(importlib.import_module(PARTS[part]), f"measure_{part}")
        with tempfile.TemporaryDirectory(prefix="yesbox-speed-") as scratch:
            for figure in measure(options, Path(scratch)):
                print_row(*figure[:3], "yes" if figure.met else "**no**")
                all_met &= figure.met
    return not all_met


if __name__ == "__main__":
    sys.exit(main())
