"""Measures what `quick` learns from tags.

python benchmarks/tags.py gain CACHE DATA/chess:0.05 DATA/rice-pests:0.1 --seeds 3
python benchmarks/tags.py start CACHE DATA/rice-pests --effort round
python benchmarks/tags.py maps CACHE DATA/rice-pests:0.1
python benchmarks/tags.py proposals CACHE DATA/rice-pests:0.1

A set is FOLDER, or FOLDER:SHARE with the share of its training photos that keep their boxes. The
others get a tag, present or absent, for every class. CACHE keeps the features between runs.
Boxes are the dense head's: the refiner learns nothing from tags, and is left out.
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import describe_machine, print_row
from tagged_sets import TaggedSet, read_set, untouched

from yesbox_vision.boxes import Floats, best_iou
from yesbox_vision.detectors.course import Course, Effort
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec
from yesbox_vision.detectors.quick.model import QuickModel
from yesbox_vision.detectors.quick.options import Options
from yesbox_vision.detectors.quick.runner import QuickRunner
from yesbox_vision.detectors.quick.syllabus import schedule_for
from yesbox_vision.detectors.quick.training import train
from yesbox_vision.evaluation.coco import EvaluatedImage, evaluate_coco
from yesbox_vision.proposals.cam_filter import near_any
from yesbox_vision.proposals.selective_search import LONG_SIDE, selective_search
from yesbox_vision.semiweak.preparing import train_maps

PROPOSED_IMAGES = 40
RIGHT_IOU, NEAR_IOU = 0.5, 0.3


def course_for(
    data: TaggedSet, images: Sequence[LabelledImage], effort: Effort, seed: int, **options: object
) -> Course:
    def no_regions(*_: object, **__: object) -> Floats:
        raise AssertionError("quick samples its own boxes.")

    settings = Options(refiner=False, **options)
    return Course(
        images, range(data.class_count), settings, data.features, no_regions, effort, seed
    )


def ap50(model: QuickModel, data: TaggedSet, test: Sequence[LabelledImage]) -> float:
    runner = QuickRunner(model)
    found = (runner.propose(data.features(image, model.spec)).as_detections() for image in test)
    return evaluate_coco(
        EvaluatedImage(image.boxes, image.labels, detections)
        for image, detections in zip(test, found, strict=True)
    ).ap50


def best_box_ious(model: QuickModel, data: TaggedSet, images: Sequence[LabelledImage]) -> Floats:
    """For each tag, the IoU of the model's best box for that class with an object of it."""
    runner, ious = QuickRunner(model), []
    for image in images:
        found = runner.propose(data.features(image, model.spec))
        for label in np.unique(image.labels):
            best = found.boxes[[(found.scores * found.class_shares[:, label]).argmax()]]
            ious += [*best_iou(best, image.boxes[image.labels == label])]
    return np.array(ious)


def gain(data: TaggedSet, share: float, seed: int, effort: Effort) -> dict[str, float]:
    """Both arms take the steps that the arm with tags takes by default."""
    boxed, others, test = data.split(share, seed)
    steps = schedule_for(effort, len(boxed), len(others), FeatureSpec()).steps
    course = course_for(data, [*boxed, *map(data.as_tags, others)], effort, seed, steps=steps)
    without, with_tags = (
        ap50(train(each), data, test) for each in (replace(course, images=boxed), course)
    )
    return {
        "Steps": steps,
        "Boxes only": without,
        "With tags": with_tags,
        "Gain": with_tags - without,
    }


def guess(data: TaggedSet, share: float, seed: int, effort: Effort) -> dict[str, float]:
    """§4.2, at the steps of `gain`."""
    boxed, others, test = data.split(share, seed)
    steps = schedule_for(effort, len(boxed), len(others), FeatureSpec()).steps
    course = course_for(data, boxed, effort, seed, steps=steps, guess_tags=True)
    course = replace(course, list_untouched=lambda: list(map(untouched, others)))
    return {"Steps": steps, "With guessed tags": ap50(train(course), data, test)}


def start(data: TaggedSet, share: float, seed: int, effort: Effort) -> dict[str, float]:
    """With no box at all. The best boxes are of the tagged images, as in the loop."""
    _, others, test = data.split(0, seed)
    model = train(course_for(data, list(map(data.as_tags, others)), effort, seed))
    ious = best_box_ious(model, data, others)
    return {
        f"Best box at IoU {RIGHT_IOU}, %": 100 * (ious >= RIGHT_IOU).mean(),
        f"At {NEAR_IOU}, %": 100 * (ious >= NEAR_IOU).mean(),
        "Test AP50": ap50(model, data, test),
    }


def maps(data: TaggedSet, share: float, seed: int, effort: Effort) -> dict[str, float]:
    """The boxes that `start` learns from, and the tags that §4.2 would guess."""
    boxed, others, _ = data.split(share, seed)
    course = course_for(data, list(map(data.as_tags, others)), effort, seed)
    from_tags = train_maps(course, course.images, spec := FeatureSpec()).classifier
    from_boxes = train_maps(course, boxed, spec).classifier
    ious, guessed, right = [], 0, 0
    for image in others:
        features, labels = data.features(image, spec), set(image.labels.tolist())
        found = from_tags.best_boxes(features, sorted(labels))
        for box, label in zip(found.boxes, found.labels, strict=True):
            ious += [*best_iou(box[None], image.boxes[image.labels == label])]
        present, _ = from_boxes.guess(features)
        guessed, right = guessed + len(present), right + len(present & labels)
    return {
        f"Map's box at IoU {RIGHT_IOU}, %": 100 * (np.array(ious) >= RIGHT_IOU).mean(),
        "Guessed tags: precision, %": 100 * right / max(guessed, 1),
        "Recall, %": 100 * right / len(ious),
    }


def proposals(data: TaggedSet, share: float, seed: int, effort: Effort) -> dict[str, float]:
    """Selective search on some of the tagged images, with and without §4.1's filter."""
    boxed, others, _ = data.split(share, seed)
    course = course_for(data, [*boxed, *map(data.as_tags, others)], effort, seed)
    classifier = train_maps(course, course.images, spec := FeatureSpec()).classifier
    chosen = others[:: max(len(others) // PROPOSED_IMAGES, 1)][:PROPOSED_IMAGES]
    every = [selective_search(image.pixels(LONG_SIDE)) for image in chosen]
    kept = [
        boxes[near_any(boxes, classifier.areas(data.features(image, spec), set(image.labels)))]
        for image, boxes in zip(chosen, every, strict=True)
    ]
    figures = {}
    for name, found in (("All", every), ("With CAM", kept)):
        ious = np.concatenate([best_iou(i.boxes, f) for i, f in zip(chosen, found, strict=True)])
        figures[f"{name}: boxes an image"] = np.mean(list(map(len, found)))
        figures[f"{name}: recall, %"] = 100 * (ious >= RIGHT_IOU).mean()
    return figures


def main() -> None:
    measures = {each.__name__: each for each in (gain, guess, start, maps, proposals)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("cache", type=Path)
    parser.add_argument("sets", nargs="+", metavar="FOLDER[:SHARE]")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--effort", type=Effort, choices=list(Effort), default=Effort.THOROUGH)
    parser.add_argument("--max-photos", type=int, help="Use only so many of each set.")
    options = parser.parse_args()

    print(describe_machine())
    for each in options.sets:
        folder, _, share = each.partition(":")
        data, rows = read_set(Path(folder), options.cache, options.max_photos), []
        for seed in range(options.seeds):
            started = time.process_time()
            row = measures[options.measure](data, float(share or 0), seed, options.effort)
            rows.append([*row.values(), time.process_time() - started])
            if seed == 0:
                print_row("Set", "Seed", *row, "CPU seconds")
            print_row(data.name, seed, *(f"{figure:.1f}" for figure in rows[-1]))
        if len(rows) > 1:
            print_row(data.name, "mean", *(f"{figure:.1f}" for figure in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
