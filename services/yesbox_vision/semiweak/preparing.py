"""What comes before training on fixed proposals: the two pools, and a memory for the tagged one."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np

from yesbox_vision.boxes import Floats, as_boxes
from yesbox_vision.detectors.course import Course
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.extractor import Features
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec, precision_for
from yesbox_vision.semiweak.classifier import TagClassifier, fit_classifier
from yesbox_vision.semiweak.memory import ScoreMemory
from yesbox_vision.semiweak.pools import split_pools, spread_over_classes
from yesbox_vision.semiweak.settings import SemiWeakOptions
from yesbox_vision.sessions import images_at_once, inference_device

CLASSIFIER_IMAGES = 400
CLASSIFIER_BYTES = 400_000_000
WHOLE_IMAGE = as_boxes([0, 0, 1, 1])

Result = TypeVar("Result")


def prepare(
    course: Course, options: SemiWeakOptions, *, selective_search: bool, pretrained: bool
) -> tuple[list[LabelledImage], list[LabelledImage], ScoreMemory]:
    """The boxed images, the tagged ones, and a memory with an entry for each of the tagged."""
    memory = ScoreMemory(options)
    if not options.tags:
        return [image for image in course.images if image.is_judged], [], memory
    boxed, tagged = split_pools(course.images)
    spec = FeatureSpec(precision=precision_for(inference_device()))
    untouched = course.list_untouched() if options.guess_tags else ()
    classifier = None
    if untouched or (options.cam and any(image.unboxed for image in tagged)):
        classifier = train_classifier(course, [*boxed, *tagged], spec)
        tagged += guess_tags(course, classifier, untouched, spec)

    def propose(image: LabelledImage) -> Floats:
        if not image.unboxed:
            return WHOLE_IMAGE
        near = None
        if classifier and options.cam:
            near = classifier.areas(course.load_features(image, spec), image.unboxed)
        found = course.load_regions(
            image, selective_search=selective_search, pretrained=pretrained, near=near
        )
        return found if len(found) else WHOLE_IMAGE

    proposals = for_each(course, "Proposing boxes for tagged images", propose, tagged)
    for image, boxes in zip(tagged, proposals, strict=True):
        memory.add(image.key, boxes, image.unboxed)
    return boxed, tagged, memory


def train_classifier(
    course: Course, images: Sequence[LabelledImage], spec: FeatureSpec
) -> TagClassifier:
    examples = classifier_examples(course, images, spec)
    return fit_classifier(*examples, len(course.class_ids), np.random.default_rng(course.seed))


def classifier_examples(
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
