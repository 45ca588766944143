from types import SimpleNamespace

import numpy as np

from yesbox_vision.boxes import Detections, as_boxes
from yesbox_vision.detectors.quick.feature_spec import CROP_CELLS, FEATURE_WIDTH
from yesbox_vision.detectors.quick.runner import Proposals, Refinement
from yesbox_vision.mining import Known, mine

LEFT, MIDDLE, RIGHT = ([x, 0.25, x + 0.25, 0.5] for x in (0, 0.375, 0.75))
CAT, DOG = 4, 9
NOTHING = Detections.of()


class SeesCats:
    """Stands in for both the model and the extractor."""

    model = SimpleNamespace(class_ids=(CAT, DOG))

    def __init__(self, *boxes):
        self.boxes, self.decoded = as_boxes(boxes), 0

    def pixels(self):
        self.decoded += 1

    def propose(self, features):
        count = len(self.boxes)
        return Proposals(
            self.boxes, np.full(count, 0.8, np.float32), np.tile([0.55, 0.45], (count, 1))
        )

    def crop_features(self, pixels, boxes):
        return np.ones((len(boxes), CROP_CELLS, CROP_CELLS, FEATURE_WIDTH), np.int8), boxes

    def refine(self, pixels, boxes):
        return Refinement(boxes, boxes, self.crop_features(pixels, boxes)[0])

    def mine(self, pretrained=NOTHING, accepted=NOTHING, rejected=NOTHING, complete=()):
        known = Known(accepted, rejected, NOTHING, complete)
        found = mine(self.pixels, known, pretrained, (self, None), self)
        return sorted((each.box.tolist(), each.class_id, each.pretrained) for each in found)


def one(box, class_id):
    return Detections.of([box], [0.99], [class_id])


def test_an_image_with_nothing_new_is_not_even_decoded():
    model = SeesCats(LEFT)
    assert model.mine(accepted=one(LEFT, DOG)) == []
    assert model.decoded == 0


def test_after_a_no_a_box_is_offered_as_its_next_class_and_then_not_at_all():
    model = SeesCats(LEFT, RIGHT)
    assert model.mine(rejected=one(LEFT, CAT)) == [(LEFT, DOG, False), (RIGHT, CAT, False)]
    both = Detections.join([one(LEFT, CAT), one(LEFT, DOG)])
    assert model.mine(rejected=both) == [(RIGHT, CAT, False)]


def test_where_both_detectors_agree_the_pretrained_box_is_shown():
    tighter = [0.375, 0.25, 0.59375, 0.5]
    found = SeesCats(LEFT, MIDDLE).mine(pretrained=one(tighter, CAT))
    assert found == [(LEFT, CAT, False), (tighter, CAT, True)]


def test_a_class_that_is_complete_in_the_image_is_not_asked_about():
    assert SeesCats(LEFT).mine(one(RIGHT, CAT), complete=[CAT]) == [(LEFT, DOG, False)]
