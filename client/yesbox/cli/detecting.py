"""`yesbox detect` and `yesbox evaluate`."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from yesbox.cli import options, output
from yesbox.cli.output import counted
from yesbox.cli.target import Target, takes_target
from yesbox.errors import InvalidInput
from yesbox.types import ClassScore, ImageDetections


@takes_target
def detect(
    target: Target,
    paths: Annotated[
        list[str], Argument(metavar="PATH", help="Folders, globs, zips, images or videos.")
    ],
    out: Annotated[Path, Option(metavar="FILE.json", help="The COCO file to write.")],
    model: Annotated[
        Path | None,
        Option(metavar="FILE", help="An exported model to run here, with no workspace."),
    ] = None,
    version: options.Version = None,
    min_score: Annotated[
        float, Option(min=0, max=1, metavar="X", help="Leave out boxes that score lower.")
    ] = 0.0,
) -> None:
    """Find objects in images, and write them as a COCO file."""
    from yesbox import full_install
    from yesbox.formats import find_images

    if model and version is not None:
        raise InvalidInput("Give either --model or --version, not both.")
    if out.is_dir():
        raise InvalidInput(f"{out} is a folder; name a file such as {out / 'detections.json'}.")
    found = find_images(paths)
    results = []
    with ExitStack() as resources:
        bar = resources.enter_context(output.progress_bar("Loading the model"))
        if model:
            file = full_install.ModelFile(model)
            class_names, detections = file.class_names, file.detect(found.images)
        else:
            project = target.open(resources.enter_context(target.connect()))
            chosen = project.model(version)
            class_names = chosen.class_names
            detections = project.detect(found, version=chosen.version)
        for result in detections:
            results.append(result)
            bar("Detecting", len(results), len(found.images))
    output.warn_refused({each.name: each.refusal for each in results if each.refusal})
    _write_detections(out, class_names, (each for each in results if not each.refusal), min_score)


def _write_detections(
    out: Path, class_names: Sequence[str], results: Iterable[ImageDetections], min_score: float
) -> None:
    from yesbox.formats import Annotation, LabelledImage, write_coco

    images = [
        LabelledImage(
            result.name,
            result.width,
            result.height,
            tuple(
                Annotation(each.class_name, each.box, score=each.score)
                for each in result.detections
                if each.score >= min_score
            ),
        )
        for result in results
    ]
    if not images:
        raise InvalidInput("None of the files is a readable image.")
    write_coco(out, class_names, images)
    boxes = sum(len(image.annotations) for image in images)
    output.say(f"Wrote {counted(boxes, 'box')} in {counted(len(images), 'image')} to {out}.")


@takes_target
def evaluate(
    target: Target,
    truth: Annotated[Path, Argument(metavar="TRUTH", help="A labelled set, in any known format.")],
    class_map: options.ClassMap = None,
    version: options.Version = None,
    as_json: options.AsJson = False,
) -> None:
    """Score the model on a labelled set: AP, miss rate and kinds of error."""
    from yesbox.formats import read_dataset

    with output.progress_bar("Reading") as bar:
        dataset = read_dataset(truth, options.parse_class_map(class_map))
        with target.connect() as client:
            scores = target.open(client).evaluate(
                dataset, version=version, on_progress=partial(bar, "Detecting")
            )
    output.warn_refused(scores.refused)
    output.warn_notes(dataset.summary.lines())
    if scores.unknown_classes:
        output.warn(f"Not scored, as the model lacks them: {', '.join(scores.unknown_classes)}")
    if as_json:
        output.print_json(asdict(scores))
        return
    output.say(
        f"Model {scores.model_version} on {counted(scores.images, 'image')}: "
        f"AP {scores.ap:.1f}, AP50 {scores.ap50:.1f}, AP75 {scores.ap75:.1f}"
    )
    output.say(f"PASCAL VOC: {scores.voc07_ap:.1f} at 11 points, {scores.voc_ap:.1f} at all")
    if scores.errors:
        lost = ", ".join(f"{kind} {gain:.1f}" for kind, gain in scores.errors.items())
        output.say(f"AP50 lost to each kind of error: {lost}")
    output.say()
    output.print_table(
        ("Class", "True boxes", "AP", "AP50", "VOC07", "Miss rate", "Log-average"),
        map(_class_row, scores.classes),
    )


def _class_row(score: ClassScore) -> tuple[object, ...]:
    precisions = (f"{each:.1f}" for each in (score.ap, score.ap50, score.voc07_ap))
    rate = score.miss_rate
    rates = (f"{rate.average:.1f}%", f"{rate.log_average:.1f}%") if rate else ("", "")
    return score.class_name, score.true_boxes, *precisions, *rates
