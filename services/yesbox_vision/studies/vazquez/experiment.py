"""Trains Det, GT and Real beside the virtual detector, and tests them all."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from yesbox_vision.boxes import Detections, Floats, box_iou, box_sides, scale_of
from yesbox_vision.detectors.course import Effort
from yesbox_vision.detectors.hog import training
from yesbox_vision.detectors.hog.examples import plain_lesson, side_by_side
from yesbox_vision.detectors.hog.model import HogModel
from yesbox_vision.detectors.hog.options import Options
from yesbox_vision.detectors.hog.pyramid import TESTING
from yesbox_vision.detectors.hog.search import find
from yesbox_vision.detectors.hog.template import Template
from yesbox_vision.detectors.hog.virtual import PEDESTRIAN
from yesbox_vision.detectors.lessons import LabelledImage, ReportProgress
from yesbox_vision.evaluation.coco import EvaluatedImage
from yesbox_vision.evaluation.miss_rate import REASONABLE_HEIGHT, MissRates, miss_rates
from yesbox_vision.studies.vazquez.annotation import (
    Crop,
    Photo,
    annotate,
    false_detections,
    shown_until,
)

SHARES = (0.25, 0.5, 0.75)
# A larger set is sampled, since liblinear needs 180 kB for each pedestrian.
MAX_PEDESTRIANS = 5000
# Low enough for every curve to pass one false positive an image.
_CURVE_THRESHOLD = -1.5


class NothingToStudy(ValueError):
    """The message says what the data lacks."""


@dataclass(frozen=True)
class Classifier:
    # "Virtual", "Det", "GT" or "Real".
    kind: str
    # Of the real pedestrians that it learnt from: how many, and their share of all.
    pedestrians: int
    share: float
    # By test set.
    miss_rates: dict[str, MissRates]


@dataclass(frozen=True)
class Results:
    seed: int
    training_images: int
    training_pedestrians: int
    test_images: dict[str, int]
    crops_shown: int
    validated: int
    # Of the validated detections, with their true boxes.
    mean_iou: float
    negatives: str
    # The crops shown up to each yes.
    crops_until_yes: list[int]
    classifiers: list[Classifier]


@dataclass(frozen=True)
class _Variant:
    kind: str
    # Each with the index of its photo.
    positives: list[tuple[int, Floats]]
    shown: Sequence[Crop]


def check_test_sets(tests: Mapping[str, Sequence[Photo]]) -> None:
    for name, photos in tests.items():
        heights = (box_sides(photo.pedestrians)[:, 1] for photo in photos)
        if not any((each >= REASONABLE_HEIGHT).any() for each in heights):
            raise NothingToStudy(
                f"The test set ({name}) has no completely boxed image with a pedestrian of "
                f"{REASONABLE_HEIGHT} pixels or more. Test on other images, or on more."
            )


def run_study(
    virtual: HogModel,
    photos: Sequence[Photo],
    empty: Sequence[Photo],
    tests: Mapping[str, Sequence[Photo]],
    *,
    seed: int,
    report: ReportProgress,
) -> Results:
    """`photos` are for training, and `empty` have no pedestrian."""
    check_test_sets(tests)
    photos, empty = _sample(photos, seed), _sample(empty, seed)
    crops = annotate(virtual, photos, lambda done: report("Proposing boxes", 0.5 * done))
    pairs = [(crop.box, crop.truth) for crop in crops if crop.truth is not None]
    if not pairs:
        raise NothingToStudy("The virtual detector finds none of the training set's pedestrians.")
    total = sum(len(photo.pedestrians) for photo in photos)
    variants = _variants(photos, crops, total)

    report("Mining negatives", 0.5)
    # As in the paper, rejected crops are left out, unless there is little else that is real.
    options = Options(use_rejected=len(empty) < training.MIN_REAL_BACKGROUNDS)
    lessons = _lessons(photos, empty, variants, false_detections(virtual, empty, total))
    # Each variant is a class of one training, so that all share the same passes over the images.
    templates, negatives = training.learn(
        lessons,
        dict.fromkeys(range(len(variants)), PEDESTRIAN),
        replace(training.PLANS[Effort.FULL], max_boxes=4 * MAX_PEDESTRIANS),
        options,
        seed,
        lambda step, done: report(step, 0.5 + 0.35 * done),
    )
    templates[len(variants)] = virtual.templates[0]
    variants.append(_Variant("Virtual", [], ()))
    curves = {
        name: _test(templates, images, lambda done: report("Testing", 0.85 + 0.15 * done))
        for name, images in tests.items()
    }
    return Results(
        seed=seed,
        training_images=len(photos),
        training_pedestrians=total,
        test_images={name: len(images) for name, images in tests.items()},
        crops_shown=len(crops),
        validated=len(pairs),
        mean_iou=float(np.mean([box_iou(box[None], truth[None]) for box, truth in pairs])),
        negatives=negatives,
        crops_until_yes=[number for number, crop in enumerate(crops, 1) if crop.accepted],
        classifiers=[
            Classifier(
                variant.kind,
                len(variant.positives),
                len(variant.positives) / total,
                {name: curves[name][label] for name in tests},
            )
            for label, variant in enumerate(variants)
        ],
    )


def _sample(photos: Sequence[Photo], seed: int) -> list[Photo]:
    shuffled = Random(seed).sample(photos, len(photos))
    before = np.cumsum([0, *(len(photo.pedestrians) for photo in shuffled)])[:-1]
    return shuffled[: int((before < MAX_PEDESTRIANS).sum())]


def _variants(photos: Sequence[Photo], crops: Sequence[Crop], total: int) -> list[_Variant]:
    """Det and GT for each share that can be reached and for every yes; then Real."""
    validated = sum(crop.accepted for crop in crops)
    counts = sorted({round(share * total) for share in SHARES} & set(range(1, validated)))
    variants = []
    for shown in [*(shown_until(crops, count) for count in counts), crops]:
        pairs = [(crop.photo, crop.box, crop.truth) for crop in shown if crop.truth is not None]
        variants.append(_Variant("Det", [(photo, box) for photo, box, _ in pairs], shown))
        variants.append(_Variant("GT", [(photo, truth) for photo, _, truth in pairs], shown))
    everyone = [(index, box) for index, photo in enumerate(photos) for box in photo.pedestrians]
    return [*variants, _Variant("Real", everyone, crops)]


def _lessons(
    photos: Sequence[Photo],
    empty: Sequence[Photo],
    variants: Sequence[_Variant],
    mined: Sequence[Crop],
) -> list[LabelledImage]:
    """Only the empty photos are complete: what has had no answer is not taken as background."""
    accepted: defaultdict[int, list[tuple[Floats, int]]] = defaultdict(list)
    rejected: defaultdict[int, list[tuple[Floats, int]]] = defaultdict(list)
    for label, variant in enumerate(variants):
        for index, box in variant.positives:
            accepted[index].append((box, label))
        for crop in variant.shown:
            if not (crop.accepted or crop.skipped):
                rejected[crop.photo].append((crop.box, label))
        for crop in mined[: len(variant.positives)]:
            rejected[len(photos) + crop.photo].append((crop.box, label))

    lessons = []
    for index, photo in enumerate([*photos, *empty]):
        yes, no = (_in_fractions(rows[index], photo) for rows in (accepted, rejected))
        complete = index >= len(photos)
        lesson = plain_lesson(
            str(index), photo.size_wh, photo.pixels, yes.boxes, yes.labels, complete=complete
        )
        lessons.append(replace(lesson, rejected=no))
    return lessons


def _in_fractions(rows: Sequence[tuple[Floats, int]], photo: Photo) -> Detections:
    boxes = [box / scale_of(photo.size_wh) for box, _ in rows]
    return Detections.of(boxes, np.ones(len(rows)), [label for _, label in rows])


def _test(
    templates: Mapping[int, Template],
    photos: Sequence[Photo],
    tick: Callable[[float], None],
) -> dict[int, MissRates]:
    def detect(photo: Photo) -> Detections:
        return find(photo.whole(), templates, TESTING, _CURVE_THRESHOLD)

    detections = []
    for found in side_by_side(detect, photos):
        detections.append(found)
        tick(len(detections) / len(photos))
    curves = {}
    for label in templates:
        images = map(evaluated, photos, detections, [label] * len(photos))
        if rates := miss_rates(images, label, reasonable=True):
            curves[label] = rates
    return curves


def evaluated(photo: Photo, found: Detections, label: int = 0) -> EvaluatedImage:
    boxes = np.concatenate([photo.pedestrians, photo.ignored])
    crowd = np.arange(len(boxes)) >= len(photo.pedestrians)
    return EvaluatedImage(boxes, np.full(len(boxes), label), found, crowd)
