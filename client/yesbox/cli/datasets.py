"""`yesbox import` and `yesbox export`."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from yesbox.cli import options, output
from yesbox.cli.output import counted
from yesbox.cli.target import Target, takes_target
from yesbox.errors import InvalidInput

if TYPE_CHECKING:
    from yesbox import Image, ImportJob, ImportSummary, Project
    from yesbox.formats import Dataset

# The others take seconds to start. Proposals says which classes the pretrained detector knows.
_FOR_EXPORTS = ("catalog", "oracle")
_FOR_IMPORTS = (*_FOR_EXPORTS, "proposals")


class Format(StrEnum):
    COCO = "coco"
    YOLO = "yolo"
    VOC = "voc"
    ONNX = "onnx"


@takes_target
def import_(
    target: Target,
    paths: Annotated[
        list[str],
        Argument(
            metavar="PATH", help="Folders, globs, zips, s3:// prefixes, images or label files."
        ),
    ],
    class_map: options.ClassMap = None,
    as_predictions: Annotated[
        bool, Option("--as-predictions", help="Queue the boxes for verdicts, not as true.")
    ] = False,
    classes: options.Classes = None,
    start: options.StartOption = None,
) -> None:
    """Add images, or a labelled set whose format is recognised."""
    renames = options.parse_class_map(class_map)
    with target.connect(create=True, services=_FOR_IMPORTS) as client:
        existing = target.find(client)
        # All is read first, so that a wrong path changes nothing.
        datasets, plain = _read(paths, renames, list(existing.images()) if existing else [])
        if not datasets and (renames or as_predictions):
            raise InvalidInput(
                f"--class-map and --as-predictions need labels, and {plain[0]} has only images."
            )
        project = target.set_up(client, options.split_commas(classes), start, None, None)
        if plain:
            finish_import(project.add_images(plain))
        for dataset in datasets:
            finish_import(project.import_dataset(dataset, as_predictions=as_predictions))


def _read(
    paths: Sequence[str], class_map: Mapping[str, str], held: Sequence["Image"]
) -> tuple[list["Dataset"], list[str]]:
    """Returns the labelled sets, and the paths that hold only images."""
    from yesbox.formats import NoLabels, find_images, read_dataset

    datasets, plain = [], []
    with output.progress_bar("Reading"):
        for path in paths:
            try:
                datasets.append(read_dataset(path, class_map, held=held))
            except NoLabels:
                plain.append(path)
        if plain:
            find_images(plain)
    return datasets, plain


def finish_import(job: "ImportJob") -> None:
    with output.progress_bar("Importing") as bar:
        summary = job.wait(partial(bar, "Importing"))
    output.warn_refused(summary.refused)
    if not summary.image_ids:
        raise InvalidInput("None of the files is a readable image.")
    output.warn_notes(summary.notes)
    output.say(_describe_import(summary))


def _describe_import(summary: "ImportSummary") -> str:
    parts = [f"Added {counted(summary.images_added, 'image')}"]
    if summary.format:
        boxes = counted(summary.labels_added, "box")
        classes = counted(len(summary.class_names), "class")
        parts[0] += f" and {boxes} of {classes} ({summary.format})"
    if summary.predictions_added:
        parts.append(f"{counted(summary.predictions_added, 'prediction')} to verify")
    if summary.images_known:
        parts.append(f"{counted(summary.images_known, 'image')} already there")
    if summary.refused:
        parts.append(f"{len(summary.refused):,} refused")
    return "; ".join(parts) + "."


@takes_target
def export(
    target: Target,
    out: Annotated[Path, Argument(metavar="OUT", help="A folder; for onnx, the file to write.")],
    format: Annotated[
        Format, Option(help="A dataset format, or onnx for the model.")
    ] = Format.COCO,
    only_complete: Annotated[
        bool, Option("--only-complete", help="Only images in which every object is boxed.")
    ] = False,
    version: options.Version = None,
) -> None:
    """Write the labelled dataset, or the model as one ONNX file."""
    if format is Format.ONNX:
        with target.connect() as client:
            _export_model(target.open(client), out, version)
        return
    if version is not None:
        raise InvalidInput("--version names a model, so it goes with --format onnx.")
    with target.connect(services=_FOR_EXPORTS) as client, output.progress_bar("Exporting") as bar:
        summary = target.open(client).export(
            out, format, only_complete=only_complete, on_progress=partial(bar, "Exporting")
        )
    output.warn_notes(summary.notes)
    output.say(
        f"Wrote {counted(summary.images, 'image')} ({summary.images_complete:,} complete, "
        f"{summary.images_reviewed:,} reviewed) and {counted(summary.boxes, 'box')} to {out}."
    )
    if summary.images_left_out:
        lacking = "complete" if only_complete else "reviewed"
        output.say(f"Left out, as not {lacking}: {counted(summary.images_left_out, 'image')}.")
    if unboxed := round(summary.estimated_unboxed):
        output.say(f"Thought to be still unboxed in the project: {counted(unboxed, 'object')}.")


def _export_model(project: "Project", out: Path, version: int | None) -> None:
    model = project.model(version)
    with output.progress_bar("Exporting the model"):
        path = project.download_model(out / "model.onnx" if out.is_dir() else out, model.version)
    output.say(f"Wrote model {model.version} ({', '.join(model.class_names)}) to {path}.")
