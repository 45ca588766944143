"""`yesbox study meethal`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from yesbox.cli import options, output
from yesbox.cli.simulating import Seed
from yesbox.errors import InvalidInput


def meethal(
    devkit: Annotated[
        Path, Argument(metavar="VOCDEVKIT", help="Holds VOC2007 and, for Table 4, VOC2012.")
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="For the results. Give it again to go on from there.")
    ],
    detector: Annotated[
        str, Option(metavar="NAME", help="The kind of detector to train.")
    ] = "faster-rcnn",
    settings: options.DetectorSettings = None,
    shares: Annotated[
        str, Option(metavar="A,B", help="Figure 4's percentages of photos with boxes.")
    ] = "0,5,10,20,50,100",
    seed: Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Measure what tags add to boxes, by the protocol of Meethal et al."""
    from yesbox import full_install

    percents, given = _parse_percents(shares), options.parse_settings(settings)
    if seed < 0:
        raise InvalidInput(f"--seed must be 0 or more, not {seed}.")
    if not (devkit / "VOC2007").is_dir():
        raise InvalidInput(f"{devkit} has no folder VOC2007. Name the VOCdevkit that holds it.")
    full_install.require("A study")
    with output.progress_bar("Reading the photos") as bar:
        from yesbox.bridges.meethal import study_devkit

        findings = study_devkit(
            devkit,
            out,
            detector=detector,
            settings=given,
            percents=percents,
            seed=seed,
            on_progress=lambda stage, done: bar(stage, 100 * done, 100),
            on_refusal=output.warn_refused,
        )
    if findings is None:
        return
    if as_json:
        output.print_json(asdict(findings))
        return
    for table in findings.tables():
        output.say(table.title)
        output.print_table(table.header, table.rows)
        output.say()
    output.say(f"In {out}: report.md, report.json, figure-4.png, and each run in runs/")


def _parse_percents(text: str) -> list[float]:
    try:
        percents = [float(part) for part in options.split_commas(text)]
    except ValueError:
        percents = []
    if not (percents and all(0 <= percent <= 100 for percent in percents)):
        raise InvalidInput(f"--shares takes numbers from 0 to 100, such as 5,10,20, not {text!r}.")
    return percents
