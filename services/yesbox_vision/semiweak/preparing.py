"""What comes before training on fixed proposals: the two pools, and a memory for the tagged one."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np

from yesbox_vision.boxes import Detections, Floats, as_boxes, box_iou
from yesbox_vision.detectors.course import Course
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.extractor import Features, best_precision
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec
from yesbox_vision.semiweak.classifier import TagClassifier, fit_classifier
from yesbox_vision.semiweak.map_boxes import MapBoxes, rate_maps
from yesbox_vision.semiweak.memory import ScoreMemory
from yesbox_vision.semiweak.pools import split_pools, spread_over_classes
from yesbox_vision.semiweak.settings import SemiWeakOptions
from yesbox_vision.sessions import images_at_once

CLASSIFIER_IMAGES = 400
CLASSIFIER_BYTES = 400_000_000
# From scores of 0, an image must be seen several times before its samples are more than chance.
HEAD_START_SCORE = 4
WHOLE_IMAGE = as_boxes([0, 0, 1, 1])

Result = TypeVar("Result")


def prepare(
    course: Course,
    options: SemiWeakOptions,
    *,
    selective_search: bool,
    pretrained: bool,
    head_start: bool = False,
) -> tuple[list[LabelledImage], list[LabelledImage], ScoreMemory]:
    """The boxed images, the tagged ones, and a memory with an entry for each of the tagged.

    With `head_start`, the activation maps' own boxes are proposals too, and are drawn first.
    """
    memory = ScoreMemory(options)
    if not options.tags:
        return [image for image in course.images if image.is_judged], [], memory
    boxed, tagged = split_pools(course.images)
    spec = FeatureSpec(precision=best_precision())
    untouched = course.list_untouched() if options.guess_tags else ()
    maps = None
    if untouched or (options.cam and any(image.unboxed for image in tagged)):
        maps = train_maps(course, [*boxed, *tagged], spec)
        tagged += guess_tags(course, maps.classifier, untouched, spec)

    def propose(image: LabelledImage) -> tuple[Floats, Detections]:
        near, mapped = None, Detections.of()
        if not image.unboxed:
            return WHOLE_IMAGE, mapped
        if maps and options.cam:
            features = course.load_features(image, spec)
            if maps.can_locate(image.unboxed):
                near = maps.classifier.areas(features, image.unboxed)
            if head_start:
                mapped = maps.trusted(features, sorted(image.unboxed))
        found = course.load_regions(
            image, selective_search=selective_search, pretrained=pretrained, near=near
        )
        found = np.concatenate([mapped.boxes, found])
        return (found if len(found) else WHOLE_IMAGE), mapped

    proposals = for_each(course, "Proposing boxes for tagged images", propose, tagged)
    for image, (boxes, mapped) in zip(tagged, proposals, strict=True):
        memory.add(image.key, boxes, image.unboxed)
        for label, overlaps in zip(mapped.labels, box_iou(mapped.boxes, boxes), strict=True):
            memory.scores_of(image.key, label)[1][:] = HEAD_START_SCORE * overlaps
    return boxed, tagged, memory


def train_maps(course: Course, images: Sequence[LabelledImage], spec: FeatureSpec) -> MapBoxes:
    examples = _classifier_examples(course, images, spec)
    rng = np.random.default_rng(course.seed)
    return rate_maps(fit_classifier(*examples, len(course.class_ids), rng), *examples)


def _classifier_examples(
    course: Course, images: Sequence[LabelledImage], spec: FeatureSpec
) -> tuple[list[LabelledImage], list[Features]]:
    """As many as it needs and memory holds. Those with boxes teach most, and get up to half."""
    limit = min(CLASSIFIER_IMAGES, max(CLASSIFIER_BYTES // spec.max_bytes, 2))
    boxed = spread_over_classes([image for image in images if len(image.boxes)], limit // 2)
    others = [image for image in images if not len(image.boxes)]
    chosen = [*boxed, *spread_over_classes(others, limit - len(boxed))]
    maps = for_each(course, "Learning the tags", lambda i: course.load_features(i, spec), chosen)
    return chosen, maps


def guess_tags(
    course: Course, classifier: TagClassifier, images: Sequence[LabelledImage], spec: FeatureSpec
) -> list[LabelledImage]:
    """§4.2: those in which the classifier sees a class, with its tags."""

    def tag(image: LabelledImage) -> LabelledImage:
        present, absent = classifier.guess(course.load_features(image, spec))
        return replace(image, present=present, complete_labels=absent)

    tagged = [image for image in for_each(course, "Guessing tags", tag, images) if image.present]
    if images:
        course.notes.append(f"Guessed tags for {len(tagged):,} of {len(images):,} images.")
    return tagged


def for_each(
    course: Course,
    stage: str,
    work: Callable[[LabelledImage], Result],
    images: Sequence[LabelledImage],
) -> list[Result]:
    """Reports before each image, which is what lets a job be cancelled."""

    def run(image: LabelledImage) -> Result:
        course.report(stage, 0)
        return work(image)

    with ThreadPoolExecutor(images_at_once()) as pool:
        return list(pool.map(run, images))
