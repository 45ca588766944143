from dataclasses import replace

import numpy as np
from tests.support.planted import boxed, course_of, tagged, untouched

from yesbox_vision.boxes import Detections, as_boxes
from yesbox_vision.proposals.cam_filter import near_any
from yesbox_vision.semiweak.classifier import regions
from yesbox_vision.semiweak.pools import split_pools, spread_over_classes
from yesbox_vision.semiweak.preparing import prepare

CORNER = [0, 0, 0.1, 0.1]


def keys(images):
    return [int(image.key) for image in images]


def prepared(images, untouched_images=(), head_start=False, **options):
    def load_regions(image, *, selective_search, pretrained, near):
        found = as_boxes([CORNER, boxed(int(image.key)).boxes[0]])
        return found if near is None else found[near_any(found, near)]

    course = course_of(
        images, options=options, load_regions=load_regions, list_untouched=lambda: untouched_images
    )
    sources = {"selective_search": True, "pretrained": False}
    return prepare(course, course.options, **sources, head_start=head_start)


def test_images_go_to_the_pool_that_they_teach_by():
    partly = replace(boxed(2), complete=False, present=frozenset({0}))
    images = [
        boxed(0),
        tagged(1),
        partly,
        replace(partly, key="3", present=frozenset({0, 1})),
        replace(untouched(4), complete_labels=frozenset({0})),
        replace(untouched(5), rejected=Detections.of(CORNER, [1], [0])),
        untouched(6),
    ]
    assert list(map(keys, split_pools(images))) == [[0, 2, 5], [1, 3, 4]]


def test_a_rare_class_gets_its_turn_whatever_the_order():
    images = [*map(tagged, range(0, 40, 2)), tagged(1)]
    assert 1 in keys(spread_over_classes(images, 2))
    assert keys(spread_over_classes(images, 5)) == keys(spread_over_classes(images[::-1], 5))


def test_regions_come_strongest_first():
    activation = np.float32([[9, 0, 6, 6], [0, 0, 1, 6]])
    assert regions(activation, 0.5).tolist() == [[0.5, 0, 1, 1], [0, 0, 0.25, 0.5]]
    assert regions(-activation, 0.5).tolist() == [[0, 0, 1, 1]]


def test_cam_drops_the_proposal_that_is_far_from_the_tagged_object():
    images = list(map(tagged, range(8)))
    assert prepared(images)[2].scores_of("3", 1)[0].tolist() == boxed(3).boxes.tolist()
    assert len(prepared(images, cam=False)[2].scores_of("3", 1)[0]) == 2
    assert prepared(images, tags=False)[1] == []


def test_maps_that_miss_the_boxed_objects_filter_nothing():
    elsewhere = [replace(boxed(n), boxes=as_boxes([[0, 0, 0.02, 0.02]])) for n in range(20, 30)]
    assert len(prepared([*elsewhere, *map(tagged, range(16))])[2].scores_of("3", 1)[0]) == 2


def test_with_a_head_start_the_maps_own_box_is_drawn_from_the_first_step():
    images = list(map(tagged, range(8)))
    assert not prepared(images)[2].scores_of("3", 1)[1].any()
    proposals, scores = prepared(images, head_start=True)[2].scores_of("3", 1)
    assert proposals[0].tolist() == boxed(3).boxes[0].tolist()
    assert scores.tolist() == [4, 4]


def test_a_classifier_of_the_boxed_images_tags_the_untouched():
    _, guessed, memory = prepared(
        [boxed(0), boxed(1)], [untouched(2), untouched(3)], guess_tags=True
    )
    assert [(image.unboxed, image.absent) for image in guessed] == [({0}, {1}), ({1}, {0})]
    assert "3" in memory
