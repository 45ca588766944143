import subprocess
import sys

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from yesbox_vision.boxes import Detections, as_boxes
from yesbox_vision.evaluation.coco import CocoScores, EvaluatedImage, evaluate_coco

LEFT, MIDDLE, RIGHT = (0, 0, 10, 10), (20, 0, 30, 10), (40, 0, 50, 10)


def image(truth, found, **flags):
    """One class; the detections are given best first."""
    detections = Detections.of(found, np.linspace(0.9, 0.1, len(found)), [0] * len(found))
    flags = {name: np.array(values, bool) for name, values in flags.items()}
    return EvaluatedImage(as_boxes(truth), np.zeros(len(truth), np.int64), detections, **flags)


def test_a_false_alarm_between_two_hits():
    # Precision is 1 at the 51 recalls up to a half, and 2/3 at the other 50.
    scores = evaluate_coco([image([LEFT, RIGHT], [LEFT, MIDDLE, RIGHT])])
    assert scores.ap == pytest.approx(100 * (51 + 50 * 2 / 3) / 101)


def test_a_loose_box_counts_only_at_the_thresholds_that_it_reaches():
    # IoU 0.62 passes 0.50, 0.55 and 0.60.
    scores = evaluate_coco([image([LEFT], [(0, 0, 10, 6.2)])])
    assert (scores.ap, scores.ap50, scores.ap75) == pytest.approx((30, 100, 0))


def test_no_detections_score_zero_for_each_class():
    scores = evaluate_coco([image([LEFT, RIGHT], [])])
    assert (scores.ap, scores.classes[0].ap50, scores.classes[0].true_boxes) == (0, 0, 2)


@pytest.mark.parametrize("images", [[], [image([], [LEFT])], [image([LEFT], [], crowd=[1])]])
def test_without_truth_there_is_no_class_to_score(images):
    assert evaluate_coco(images) == CocoScores()


def test_a_detection_on_an_empty_image_is_a_false_alarm():
    assert evaluate_coco([image([], [LEFT]), image([LEFT], [LEFT])]).ap == pytest.approx(50)


def test_a_crowd_excuses_every_detection_inside_it():
    scores = evaluate_coco([image([(0, 0, 35, 10), RIGHT], [LEFT, MIDDLE, RIGHT], crowd=[1, 0])])
    assert (scores.ap, scores.classes[0].true_boxes) == (pytest.approx(100), 1)


@pytest.mark.parametrize(
    ("found", "expected"), [([RIGHT], 100), ([LEFT, RIGHT], 100), ([(0, 0, 3, 3), RIGHT], 50)]
)
def test_a_difficult_box_excuses_only_a_detection_that_matches_it(found, expected):
    assert evaluate_coco([image([LEFT, RIGHT], found, difficult=[1, 0])]).ap == pytest.approx(
        expected
    )


def random_image(random):
    corners = random.uniform(0, 200, (random.integers(0, 7), 2))
    boxes = as_boxes(np.hstack([corners, corners + random.uniform(20, 120, corners.shape)]))
    labels = random.choice([0, 3, 7], len(boxes))
    found = np.repeat(boxes, 2, axis=0) + random.normal(0, 4, (2 * len(boxes), 4))
    # Label 9 is never true, and must not count.
    guesses = np.where(random.random(len(found)) < 0.8, np.repeat(labels, 2), random.choice([3, 9]))
    detections = Detections.of(found, random.random(len(found)), guesses)
    return EvaluatedImage(boxes, labels, detections, crowd=random.random(len(boxes)) < 0.15)


def score_with_pycocotools(images):
    truth, found = [], []
    for image_id, item in enumerate(images):
        for rows, boxes, labels, key, values in (
            (truth, item.boxes, item.labels, "iscrowd", item.crowd),
            (found, item.detections.boxes, item.detections.labels, "score", item.detections.scores),
        ):
            for (x1, y1, x2, y2), label, value in zip(boxes.tolist(), labels, values, strict=True):
                row = {"id": len(rows) + 1, "image_id": image_id, "category_id": int(label)}
                size = {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1)}
                rows.append(row | size | {key: value.item()})
    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": image_id} for image_id in range(len(images))],
        "categories": [{"id": label} for label in (0, 3, 7, 9)],
        "annotations": truth,
    }
    coco.createIndex()
    evaluation = COCOeval(coco, coco.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation


def test_agrees_with_pycocotools_and_prints_nothing(capfd):
    random = np.random.default_rng(0)
    images = [random_image(random) for _ in range(40)]
    scores = evaluate_coco(iter(images))
    assert capfd.readouterr() == ("", "")

    reference = score_with_pycocotools(images)
    assert [scores.ap, scores.ap50, scores.ap75] == pytest.approx(100 * reference.stats[:3])
    by_class = 100 * reference.eval["precision"][:, :, :3, 0, -1].mean(axis=(0, 1))
    assert list(scores.classes) == [0, 3, 7]
    assert [row.ap for row in scores.classes.values()] == pytest.approx(by_class)


def test_importing_it_does_not_load_torch():
    script = "import sys, yesbox_vision.evaluation.coco; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
