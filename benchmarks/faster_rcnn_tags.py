"""Measures what `faster-rcnn` learns from tags, and which parts of the method matter.

python benchmarks/faster_rcnn_tags.py OUT DATA/chess:0.05 DATA/rice-pests:0.1
torchrun --nproc-per-node 4 benchmarks/faster_rcnn_tags.py OUT DATA/chess:0.05

A set is FOLDER:SHARE, with the share of its training photos that keep their boxes; the others are
tagged. Every arm takes the same steps. Finished runs in OUT are not repeated.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from common import describe_machine, print_row

from yesbox.bridges.meethal import photos_of
from yesbox.cli import output
from yesbox.cli.options import parse_settings
from yesbox.formats import read_dataset
from yesbox.simulation.truth import classes_with_boxes
from yesbox_vision.detectors.faster_rcnn.team import join_team
from yesbox_vision.evaluation.errors import ERROR_KINDS
from yesbox_vision.studies.meethal.photos import Photo, split_by_photo, without_repeats
from yesbox_vision.studies.meethal.proposal_recall import measure_proposals
from yesbox_vision.studies.meethal.runs import BOXES_ONLY, Arm, Study

TEST_SHARE = 0.3


def arms_for(share: float) -> dict[str, dict[str, str]]:
    return {
        "boxes-only": BOXES_ONLY,
        "with-tags": {},
        # Table 2: photos are drawn alike, whether boxed or tagged.
        "ratio-unbalanced": {"ratio": str(share)},
        "ratio-0.5": {"ratio": "0.5"},
        # Table 1.
        "propagation-all": {"propagation": "all"},
        "propagation-best": {"propagation": "best"},
        # Table 3.
        "no-cam": {"cam": "false"},
        "no-head-start": {"head_start": "false"},
        "pseudo-boxes-teach-classes": {"pseudo_boxes": "classes"},
        "pretrained-regions": {"regions": "pretrained"},
    }


def read_photos(folder: Path, limit: int | None) -> tuple[tuple[str, ...], list[Photo]]:
    dataset = read_dataset(folder)
    names = classes_with_boxes(dataset)
    photos = [
        # Roboflow names every copy of a photo PHOTO.rf.HASH.
        replace(photo, origin=Path(image.name).name.partition(".rf.")[0])
        for image in dataset.images[:limit]
        for photo in photos_of([image], names, output.warn_refused)
    ]
    return names, without_repeats(photos)


def compare(folder: Path, share: float, options: argparse.Namespace, bar: output.Bar) -> None:
    names, photos = read_photos(folder, options.max_photos)
    test, training = split_by_photo(photos, TEST_SHARE, f"test {options.seed}")
    boxed, tagged = split_by_photo(training, share, options.seed)
    study = Study(
        options.out / f"{folder.name}-{share:g}-seed-{options.seed}",
        names,
        test,
        settings=parse_settings(options.set),
        seed=options.seed,
        report=lambda stage, done: bar(stage, 100 * done, 100),
    )
    results = {
        name: study.run(Arm(name, boxed, tagged, settings=settings))
        for name, settings in arms_for(share).items()
        if name == "boxes-only" or name in options.arms
    }
    if not join_team().leads:
        return
    baseline = results["boxes-only"]
    print(f"\n{folder.name}: {len(boxed)} boxed, {len(tagged)} tagged, {len(test)} test photos")
    print(*baseline.notes)
    print_row("Arm", "AP50", "Gain", "AP", *ERROR_KINDS, "Seconds")
    for name, r in results.items():
        figures = (r.ap50, r.ap50 - baseline.ap50, r.ap, *r.errors.values(), r.training_seconds)
        print_row(name, *(f"{figure:.1f}" for figure in figures))
    for cam in (False, True) if tagged else ():
        found = measure_proposals(study, tagged, cam=cam)
        print(f"CAM {cam}: {found.proposals_a_photo:.0f} proposals, recall {found.recall:.1f}%")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("sets", nargs="+", metavar="FOLDER:SHARE")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--arms", nargs="+", choices=list(arms_for(0)), default=list(arms_for(0)))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-photos", type=int, help="Use only so many of each set.")
    options = parser.parse_args()

    if (team := join_team()).leads:
        print(f"{describe_machine()}; {team.size} × {team.device.type}")
    with output.progress_bar("Reading the photos") as bar:
        for each in options.sets:
            folder, _, share = each.rpartition(":")
            compare(Path(folder), float(share), options, bar)


if __name__ == "__main__":
    main()
