"""`yesbox train` and `yesbox model`."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument

from yesbox.cli import options, output
from yesbox.cli.output import counted
from yesbox.cli.target import Target, takes_target
from yesbox.errors import InvalidInput
from yesbox.types import Model


def describe_quality(model: Model) -> str:
    if model.held_out_ap50 is None:
        return "not validated"
    return f"AP50 {model.held_out_ap50:.1f} on held-out verdicts"


@takes_target
def train(
    target: Target,
    detector: options.Detector = None,
    settings: options.DetectorSettings = None,
    as_json: options.AsJson = False,
) -> None:
    """Train a detector on all the boxes and tags so far."""
    given = options.parse_settings(settings)
    if "detector" in given:
        raise InvalidInput("Name the detector with --detector.")
    with target.connect() as client, output.progress_bar("Starting") as bar:
        project = target.open(client)
        job = project.train(detector, **given).wait(
            lambda job: bar(job.stage or job.state, 100 * job.fraction_done, 100)
        )
        model = project.model(job.model_version)
    if as_json:
        output.print_json(asdict(model))
        return
    output.say(
        f"Trained model {model.version} on {counted(model.training_boxes, 'box')} in "
        f"{counted(model.training_images, 'image')}, in {job.seconds:.0f} s on {model.device}: "
        f"{describe_quality(model)}."
    )
    output.say(f"It is {'' if model.in_use else 'not '}in use. {model.note}".rstrip())


@takes_target
def list_models(target: Target, as_json: options.AsJson = False) -> None:
    """List the versions, newest first."""
    with target.connect() as client:
        models = target.open(client).models()
    if as_json:
        output.print_json([asdict(model) for model in models])
    elif not models:
        output.say("There is no model yet. Review some images, or run `yesbox train`.")
    else:
        output.print_table(
            ("Version", "Detector", "Trained", "Images", "Boxes", "Held-out AP50", "Note"),
            (
                (
                    f"{model.version} (in use)" if model.in_use else model.version,
                    model.detector,
                    f"{model.created.astimezone():%Y-%m-%d %H:%M}",
                    model.training_images,
                    model.training_boxes,
                    "not validated"
                    if model.held_out_ap50 is None
                    else f"{model.held_out_ap50:.1f}",
                    model.note,
                )
                for model in models
            ),
        )


@takes_target
def use_model(target: Target, version: Annotated[int, Argument(metavar="VERSION")]) -> None:
    """Put a version in use, as in rolling back."""
    with target.connect() as client:
        model = target.open(client).use_model(version)
    output.say(f"Model {model.version} is in use ({describe_quality(model)}).")
