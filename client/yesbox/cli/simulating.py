"""`yesbox simulate` and `yesbox demo`."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from yesbox.cli import options, output
from yesbox.cli.target import Target, takes_target
from yesbox.errors import InvalidInput
from yesbox.types import Start

if TYPE_CHECKING:
    from yesbox.simulation import SimulationSettings

DEMO_IMAGES = 60

Seed = Annotated[int, Option(metavar="N", help="Seeds all that is left to chance.")]


@takes_target
def simulate(
    target: Target,
    truth: Annotated[Path, Argument(metavar="TRUTH", help="A labelled set, in any known format.")],
    out: Annotated[
        Path, Option(metavar="DIR", help="For the results; the workspace is DIR/workspace.")
    ],
    seed: Seed = 0,
    test_share: Annotated[
        float, Option(metavar="X", help="Hold out this share of images, to score the model on.")
    ] = 0.0,
    oracle_error: Annotated[
        float, Option(metavar="X", help="The chance that the oracle flips an answer to a crop.")
    ] = 0.0,
    oracle_iou: Annotated[
        float, Option(metavar="X", help="The overlap from which the oracle says yes.")
    ] = 0.5,
    start: options.StartOption = None,
    detector: options.Detector = None,
    pretrained_model: options.PretrainedModel = None,
    precision: options.Precision = None,
    sweep: Annotated[
        bool, Option("--sweep", help="Then look through every image for what is still missing.")
    ] = False,
    source: options.SourceSet = None,
    negatives: options.Negatives = None,
    class_map: options.ClassMap = None,
    as_json: options.AsJson = False,
) -> None:
    """Run the loop with an oracle that answers from true boxes."""
    from yesbox.simulation import SimulationSettings

    settings = SimulationSettings(
        seed=seed,
        start=start or Start.AUTO,
        detector=detector,
        pretrained_model=options.locate_model(pretrained_model),
        test_share=test_share,
        oracle_error=oracle_error,
        oracle_iou=oracle_iou,
        precision=precision,
        sweep=sweep,
        source=source,
        negatives=negatives,
    )
    _simulate(target, truth, out, settings, options.parse_class_map(class_map), as_json)


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="For the images and the results.")] = Path(
        "yesbox-demo"
    ),
    images: Annotated[int, Option(min=1, metavar="N", help="How many to render.")] = DEMO_IMAGES,
    seed: Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Simulate the whole loop on a rendered street."""
    from yesbox import full_install
    from yesbox.simulation import SimulationSettings

    settings = SimulationSettings(seed=seed, start=Start.EXAMPLES)
    # Named for what it holds, so that it never mixes with the street of another run.
    street = out / f"street-{images}-seed-{seed}"
    try:
        with output.progress_bar(f"Rendering {output.counted(images, 'street scene')}"):
            classes = full_install.write_street_dataset(street, images, seed)
    except OSError as error:
        raise InvalidInput(f"{street} cannot be written: {error.strerror}.") from error
    _simulate(Target(), street, out, settings, {}, as_json)
    if not as_json:
        again = f"yesbox label {street / 'images'} --classes {','.join(classes)} --start examples"
        output.say(f"To be the oracle yourself: {again}")


def _simulate(
    target: Target,
    truth: Path,
    out: Path,
    settings: "SimulationSettings",
    class_map: Mapping[str, str],
    as_json: bool,
) -> None:
    from yesbox.simulation import Simulation
    from yesbox.simulation.report import headline_figures

    target = replace(target, workspace=target.workspace or out / "workspace")
    with output.progress_bar("Starting") as bar:
        simulation = Simulation(truth, out, settings, class_map=class_map)
        with target.connect(create=True) as client:
            report = simulation.run(client, target.project_name(client), on_progress=bar)
    output.warn_refused(report.refused)
    output.warn_notes(simulation.dataset.summary.lines())
    if as_json:
        output.print_json(asdict(report))
        return
    output.print_table((), headline_figures(report).items())
    output.say()
    output.say("Human time is modelled, not measured.")
    model = f", {report.model_file}" if report.model_file else ""
    output.say(f"In {out}: report.html, report.json, labels.json, answers.jsonl{model}")
