"""`yesbox import` and `yesbox export`."""

from collections.abc import Sequence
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
    from yesbox import ImportJob, ImportSummary, Project
    from yesbox.cli.import_plan import ImportPlan
    from yesbox.project.tag_import import TagImportSummary

# The others take seconds to start. Proposals says which classes the pretrained detector knows.
_FOR_EXPORTS = ("catalog", "oracle")
_FOR_IMPORTS = (*_FOR_EXPORTS, "proposals")

TagsFile = Annotated[
    Path | None,
    Option(
        metavar="FILE.csv",
        help="Which classes are in each image: a row a tag, tags in a cell, or a column a class.",
    ),
]
TagsFromFolders = Annotated[
    bool, Option("--tags-from-folders", help="Tag each image with its folder's name.")
]
AllTags = Annotated[
    bool, Option("--all-tags", help="A class that a tagged image is not tagged with is absent.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The tags file's, such as cp1250, if it is misread.")
]
Fps = Annotated[
    float | None,
    Option(
        min=0,
        metavar="N",
        help="The most frames to take from a second of video; 0 for all. By default 10, "
        "or all if it has labels.",
    ),
]


class Format(StrEnum):
    COCO = "coco"
    YOLO = "yolo"
    VOC = "voc"
    MOT = "mot"
    MODEL = "model"
    ONNX = "onnx"


@takes_target
def import_(
    target: Target,
    paths: Annotated[
        list[str] | None,
        Argument(
            metavar="PATH",
            help="Folders, globs, zips, s3:// prefixes, images, videos or label files.",
        ),
    ] = None,
    tags: TagsFile = None,
    tags_from_folders: TagsFromFolders = False,
    all_tags: AllTags = False,
    encoding: Encoding = None,
    negatives: options.Negatives = None,
    fps: Fps = None,
    class_map: options.ClassMap = None,
    as_predictions: Annotated[
        bool, Option("--as-predictions", help="Queue the boxes for verdicts, not as true.")
    ] = False,
    classes: options.Classes = None,
    start: options.StartOption = None,
) -> None:
    """Add images, videos, tags, or a labelled set whose format is recognised."""
    from yesbox.cli.import_plan import ImportPlan

    if not (paths or negatives or tags or tags_from_folders):
        raise InvalidInput("Name a PATH to import, or give --tags or --negatives.")
    class_names, renames = options.split_commas(classes), options.parse_class_map(class_map)
    with target.connect(create=bool(paths or negatives), services=_FOR_IMPORTS) as client:
        existing = target.find(client) if paths or negatives else target.open(client)
        with output.progress_bar("Reading"):
            plan = ImportPlan(existing, class_names)
            plan.read_paths(paths or (), renames, as_predictions, fps)
            plan.read_tags(tags, tags_from_folders, all_tags, encoding)
            plan.read_negatives(negatives, fps)
        _carry_out(plan, target.set_up(client, class_names, start, None, None))


def import_files(
    project: "Project",
    paths: Sequence[str] = (),
    *,
    tags: Path | None = None,
    tags_from_folders: bool = False,
    all_tags: bool = False,
    encoding: str | None = None,
    negatives: str | None = None,
    fps: float | None = None,
) -> None:
    """Adds images, though not their label files, and then tags and negatives; says what it did.

    It returns when all is stored. A fault in the tags is raised before anything is changed.
    """
    from yesbox.cli.import_plan import ImportPlan

    with output.progress_bar("Reading"):
        plan = ImportPlan(project)
        plan.read_images(paths, fps)
        plan.read_tags(tags, tags_from_folders, all_tags, encoding)
        plan.read_negatives(negatives, fps)
    _carry_out(plan, project)


def _carry_out(plan: "ImportPlan", project: "Project") -> None:
    summaries = [finish_import(job) for job in plan.start_each(project)]
    if tagged := plan.store_tags(project, summaries):
        _report_tags(project, tagged)
    if plan.negatives:  # Last, so that they count for the classes that came with the rest.
        count = len(set(finish_import(project.add_negatives(plan.negatives)).image_ids.values()))
        output.say(f"Marked {counted(count, 'image')} as holding none of the classes.")


def _report_tags(project: "Project", summary: "TagImportSummary") -> None:
    output.warn_refused(summary.refused)
    output.warn_notes(summary.notes)
    if contradicted := summary.contradicted_image_ids:
        output.warn(
            "Note: images with a box of a class tagged as absent, whose box stands: "
            f"{len(contradicted):,} (first: {project.image(contradicted[0]).names[0]})"
        )
    parts = [
        f"Tagged {counted(summary.images, 'image')}: {summary.present:,} present, "
        f"{summary.absent:,} absent ({summary.changed:,} changed)"
    ]
    if summary.classes_added:
        parts.append(f"new classes: {', '.join(summary.classes_added)}")
    if summary.refused:
        parts.append(f"{counted(len(summary.refused), 'row')} refused")
    output.say("; ".join(parts) + ".")


def finish_import(job: "ImportJob") -> "ImportSummary":
    with output.progress_bar("Importing") as bar:
        summary = job.wait(partial(bar, "Importing"))
    output.warn_refused(summary.refused)
    if not summary.image_ids:
        raise InvalidInput("None of the files is a readable image.")
    output.warn_notes(summary.notes)
    output.say(_describe_import(summary))
    return summary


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
    out: Annotated[
        Path,
        Argument(metavar="OUT", help="A folder; NAME.json for labels alone; a file for a model."),
    ],
    format: Annotated[
        Format, Option(help="A dataset format, or model; onnx is the same as model.")
    ] = Format.COCO,
    only_complete: Annotated[
        bool, Option("--only-complete", help="Only images in which every object is boxed.")
    ] = False,
    version: options.Version = None,
) -> None:
    """Write the labelled dataset, or the model as one file."""
    if format in (Format.MODEL, Format.ONNX):
        with target.connect() as client:
            _export_model(target.open(client), out, version)
        return
    if version is not None:
        raise InvalidInput("--version names a model, so it goes with --format model.")
    with target.connect(services=_FOR_EXPORTS) as client, output.progress_bar("Exporting") as bar:
        summary = target.open(client).export(
            out, format, only_complete=only_complete, on_progress=partial(bar, "Exporting")
        )
    output.warn_notes(summary.notes)
    labels_of = "the labels of " if summary.folder.is_file() else ""
    output.say(
        f"Wrote {labels_of}{counted(summary.images, 'image')} "
        f"({summary.images_complete:,} complete, {summary.images_reviewed:,} reviewed) "
        f"and {counted(summary.boxes, 'box')} to {out}."
    )
    if summary.images_left_out:
        lacking = "complete" if only_complete else "reviewed"
        output.say(f"Left out, as not {lacking}: {counted(summary.images_left_out, 'image')}.")
    if unboxed := round(summary.estimated_unboxed):
        output.say(f"Thought to be still unboxed in the project: {counted(unboxed, 'object')}.")


def _export_model(project: "Project", out: Path, version: int | None) -> None:
    model = project.model(version)
    # A name with no extension is a folder that is yet to be made, as it is for a dataset.
    if out.is_dir() or not (out.suffix or out.exists()):
        out /= f"model{model.file_suffix}"
    elif out.suffix.lower() == ".onnx" != model.file_suffix:
        raise InvalidInput(
            f"Model {model.version} is a {model.detector} detector, whose file is not ONNX. "
            f"Name it {out.with_suffix(model.file_suffix)}, or name a folder."
        )
    with output.progress_bar("Exporting the model"):
        path = project.download_model(out, model.version)
    output.say(f"Wrote model {model.version} ({', '.join(model.class_names)}) to {path}.")
