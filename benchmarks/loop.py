"""Runs `yesbox simulate` on labelled sets, and prints the medians.

python benchmarks/loop.py OUT DATA/pennfudan:pretrained DATA/chess:examples [--seeds 3] [OPTION...]

Options that it does not know, such as --precision=0.98 or --sweep, go to `yesbox simulate`.
"""

import argparse
from pathlib import Path
from statistics import median

from common import describe_machine, print_row, simulate

COLUMNS = {
    "found_share": ("Objects found", "{:.1%}"),
    "precision": ("Precision", "{:.1%}"),
    "mean_iou": ("Mean IoU", "{:.3f}"),
    "crops_per_box": ("Crops a box", "{:.2f}"),
    "drawn_share": ("Drawn or corrected", "{:.1%}"),
    "modelled_saving": ("Modelled saving", "{:.1f}×"),
    "wall_seconds": ("Wall time", "{:.0f} s"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", nargs="+", metavar="SET:START")
    parser.add_argument("--seeds", type=int, default=3)
    options, passed_on = parser.parse_known_args()

    print(describe_machine(), *passed_on)
    print_row("Set and start", "Seeds", *(title for title, _ in COLUMNS.values()), "Held-out AP50")
    for run in options.runs:
        folder, _, start = run.rpartition(":")
        truth = Path(folder)
        name = f"{truth.name}-{start}{''.join(passed_on)}"
        reports = [
            simulate(
                truth, options.out / f"{name}-{seed}", "--start", start, "--seed", seed, *passed_on
            )
            for seed in map(str, range(options.seeds))
        ]
        medians = (
            form.format(median(r[key] for r in reports)) for key, (_, form) in COLUMNS.items()
        )
        held_out = [report["test"]["ap50"] for report in reports if report["test"]]
        ap50 = f"{median(held_out):.1f}" if held_out else "none"
        print_row(f"{truth.name}, {start}", options.seeds, *medians, ap50)


if __name__ == "__main__":
    main()
