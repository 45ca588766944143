import numpy as np
import pytest

from yesbox_vision.boxes import Detections, as_boxes
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.evaluation.promotion import Outcomes, outcomes, pooled_ap, shows_harm

ACCEPTED, REJECTED, UNJUDGED = [0, 0, 0.2, 0.2], [0.4, 0, 0.6, 0.2], [0.7, 0.7, 0.9, 0.9]


def image(*, complete):
    flags, rejected = np.zeros(1, bool), Detections.of([REJECTED], [1], [0])
    boxes, labels = as_boxes(ACCEPTED), np.array([0])
    return LabelledImage(
        "", (9, 9), None, boxes, labels, flags, flags, rejected, as_boxes([]), complete
    )


@pytest.mark.parametrize(("complete", "ap"), [(False, 1 / 2), (True, 1 / 3)])
def test_a_find_that_nobody_judged_counts_against_a_model_only_in_a_complete_image(complete, ap):
    found = Detections.of([UNJUDGED, REJECTED, ACCEPTED, ACCEPTED], [0.9, 0.8, 0.7, 0.6], [0] * 4)
    assert pooled_ap([outcomes(found, image(complete=complete))]) == pytest.approx(ap)


def finding(share, seed):
    hits = np.random.default_rng(seed).random((30, 4)) < share
    return [Outcomes(np.ones(row.sum(), np.float32), row[row], 4) for row in hits]


def test_only_a_clearly_worse_model_is_held_back():
    assert shows_harm(finding(0.5, 0), finding(0.9, 1))
    assert not shows_harm(finding(0.9, 1), finding(0.5, 0))
    false_alarms = [shows_harm(finding(0.8, seed), finding(0.8, seed + 99)) for seed in range(40)]
    assert np.mean(false_alarms) <= 0.1
