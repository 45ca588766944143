"""Runs `yesbox simulate` with default settings on labelled sets, and prints the medians.

python benchmarks/loop.py OUT DATA/pennfudan:pretrained DATA/chess:examples [--seeds 3]
"""

import argparse
from pathlib import Path
from statistics import median

from common import describe_machine, print_row, simulate

COLUMNS = {
    "found_share": ("Objects found", "{:.1%}"),
    "mean_iou": ("Mean IoU", "{:.3f}"),
    "crops_per_box": ("Crops a box", "{:.2f}"),
    "drawn_share": ("Drawn or corrected", "{:.1%}"),
    "modelled_saving": ("Modelled saving", "{:.1f}×"),
    "wall_seconds": ("Wall time", "{:.0f} s"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", nargs="+", metavar="SET:START")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    print(describe_machine())
    print_row("Set and start", "Seeds", *(title for title, _ in COLUMNS.values()))
    for run in options.runs:
        folder, _, start = run.rpartition(":")
        truth = Path(folder)
        reports = [
            simulate(
                truth,
                options.out / f"{truth.name}-{start}-{seed}",
                "--start",
                start,
                "--seed",
                seed,
            )
            for seed in map(str, range(options.seeds))
        ]
        medians = (
            form.format(median(r[key] for r in reports)) for key, (_, form) in COLUMNS.items()
        )
        print_row(f"{truth.name}, {start}", options.seeds, *medians)


if __name__ == "__main__":
    main()
