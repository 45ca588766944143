from types import SimpleNamespace

import numpy as np

from yesbox_vision.boxes import Detections, as_boxes
from yesbox_vision.detectors.quick.feature_spec import CROP_CELLS, FEATURE_WIDTH
from yesbox_vision.detectors.quick.runner import Proposals, Refinement
from yesbox_vision.mining import Known, QuickView, mine

LEFT, MIDDLE, RIGHT = ([x, 0.25, x + 0.25, 0.5] for x in (0, 0.375, 0.75))
CAT, DOG = 4, 9
NOTHING = Detections.of()


class SeesCats:
    """Stands in for both the model and the extractor."""

    maps = None

    def __init__(self, *boxes, score=0.8):
        self.boxes, self.score, self.decoded = as_boxes(boxes), score, 0

    def pixels(self):
        self.decoded += 1

    def propose(self, features):
        count = len(self.boxes)
        return Proposals(
            self.boxes, np.full(count, self.score, np.float32), np.tile([0.55, 0.45], (count, 1))
        )

    def crop_features(self, pixels, boxes):
        return np.ones((len(boxes), CROP_CELLS, CROP_CELLS, FEATURE_WIDTH), np.int8), boxes

    def refine(self, pixels, boxes):
        return Refinement(boxes, boxes, self.crop_features(pixels, boxes)[0])

    def mine(
        self, pretrained=NOTHING, accepted=NOTHING, rejected=NOTHING, complete=(), missed=(), **how
    ):
        known = Known(accepted, rejected, NOTHING, complete, missed)
        found = mine(
            self.pixels,
            known,
            pretrained,
            QuickView(self, None, (CAT, DOG), self.maps),
            lambda: self,
            **how,
        )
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


def test_a_tagged_class_with_no_box_gets_its_best_guess_however_doubtful():
    model = SeesCats(LEFT, RIGHT, score=0.06)
    assert model.mine() == []
    assert model.mine(missed=[DOG]) == [(LEFT, DOG, False)]
    assert model.mine(rejected=one(LEFT, DOG), missed=[DOG]) == [(RIGHT, DOG, False)]


def test_the_guess_is_the_activation_maps_box_until_that_has_had_a_no():
    model = SeesCats(LEFT, score=0.06)
    model.maps = SimpleNamespace(rated=lambda _, labels: Detections.of([MIDDLE], [0.6], labels))
    assert model.mine(missed=[DOG]) == [(MIDDLE, DOG, False)]
    assert model.mine(rejected=one(MIDDLE, DOG), missed=[DOG]) == [(LEFT, DOG, False)]
    model.maps.fallbacks = lambda _, label: Detections.of([RIGHT], [0.5], [label])
    guesses = [(MIDDLE, DOG, False), (RIGHT, DOG, False)]
    assert model.mine(missed=[DOG], thorough=True) == guesses
    model.maps = SimpleNamespace(rated=lambda *_: NOTHING)
    assert model.mine(missed=[DOG]) == [(LEFT, DOG, False)]


def test_another_detectors_boxes_need_no_network():
    pixels = np.random.default_rng(0).integers(255, size=(40, 40, 3), dtype=np.uint8)
    found = Detections.of([LEFT, RIGHT], [0.7, 0.4], [CAT, CAT])
    (mined,) = mine(lambda: pixels, Known(accepted=one(LEFT, CAT)), NOTHING, found, None)
    assert (mined.box.tolist(), round(mined.prior, 2)) == (RIGHT, 0.4)
    assert 0 < mined.evidence.look < 2**63
