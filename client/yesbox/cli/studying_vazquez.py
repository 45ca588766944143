"""`yesbox study vazquez`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from yesbox.cli import output
from yesbox.cli.simulating import Seed


def vazquez(
    train: Annotated[
        Path, Argument(metavar="TRAIN", help="Labelled pedestrians, in any known format.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="For the figures and results.json.")],
    tests: Annotated[
        list[Path] | None,
        Option("--test", metavar="SET", help="A labelled set to test on. Repeat for more."),
    ] = None,
    negatives: Annotated[
        Path | None,
        Option(metavar="DIR", help="Images without pedestrians, if not the empty ones of TRAIN."),
    ] = None,
    class_names: Annotated[
        list[str] | None,
        Option("--class", metavar="NAME", help="A class that is pedestrians, if not person."),
    ] = None,
    test_share: Annotated[
        float,
        Option(min=0.01, max=0.99, metavar="X", help="Held out of TRAIN if there is no test set."),
    ] = 0.3,
    seed: Seed = 0,
) -> None:
    """Redraw Figures 4, 5 and 6 of Vázquez et al.: boxes from a virtual world and yes or no."""
    from yesbox.bridges.vazquez import run_study
    from yesbox.pedestrian_sets import read_pedestrian_sets

    with output.progress_bar("Reading the sets") as bar:
        sets = read_pedestrian_sets(
            train,
            tests or (),
            negatives,
            class_names=class_names or (),
            test_share=test_share,
            seed=seed,
        )
        output.warn_refused(sets.refused)
        results, files = run_study(sets, out, seed, lambda step, done: bar(step, 100 * done, 100))

    output.print_table(
        ("Average miss rate", "Pedestrians", *results.test_images),
        (
            (
                each.kind,
                f"{each.pedestrians:,} ({each.share:.0%})",
                *(f"{rates.average:.1f}" for rates in each.miss_rates.values()),
            )
            for each in results.classifiers
        ),
    )
    output.say()
    output.say(
        f"The oracle said yes to {results.validated:,} of {results.crops_shown:,} crops, "
        f"whose mean IoU is {results.mean_iou:.2f}."
    )
    output.say(results.negatives)
    output.say("Human time in Figure 6 is modelled, not measured.")
    output.say(f"In {out}: {', '.join(files)}")
