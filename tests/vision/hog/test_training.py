import json
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from yesbox_vision import detectors
from yesbox_vision.boxes import Detections, as_boxes, best_iou, scale_of
from yesbox_vision.detectors.course import Course, Effort
from yesbox_vision.detectors.hog import examples
from yesbox_vision.detectors.hog.negatives import Background
from yesbox_vision.detectors.hog.options import Options
from yesbox_vision.evaluation.coco import EvaluatedImage, evaluate_coco
from yesbox_vision.inference import open_exported

SIZE_WH = (256, 192)
NAMES = ['ring "é"', "unseen", "bar"]


def scene(seed):
    """A round thing of label 0 on the left, and a wide one of label 2 on the right."""
    random = np.random.default_rng(seed)
    image = cv2.resize(random.integers(60, 200, (16, 20, 3), np.uint8), SIZE_WH)
    x, y, radius, top, half = random.integers([45, 45, 28, 20, 38], [80, 145, 40, 130, 50]).tolist()
    cv2.circle(image, (x, y), radius - 4, (20, 20, 20), 8)
    bar = 190 - half, top, 190 + half, top + half * 4 // 5
    cv2.rectangle(image, bar[:2], bar[2:], (250, 250, 250), -1)
    return image, as_boxes([(x - radius, y - radius, x + radius, y + radius), bar])


def lesson(seed, complete=True):
    image, boxes = scene(seed)
    fractions = boxes / scale_of(SIZE_WH)
    return examples.plain_lesson(
        str(seed), SIZE_WH, lambda _: image, fractions, [0, 2], complete=complete
    )


def course(images, **settings):
    return Course(images, [7, 8, 9], Options(**settings), None, None, effort=Effort.ROUND)


@pytest.fixture(scope="module")
def taught():
    lessons = course([lesson(seed) for seed in range(10)])
    return lessons, detectors.train("hog", lessons)


def test_each_class_with_boxes_is_learnt_in_a_window_of_its_shape(taught):
    lessons, model = taught
    sizes = {label: each.window.size_wh for label, each in model.templates.items()}
    assert sizes == {0: (88, 88), 2: (128, 64)}
    assert model.class_ids == (7, 8, 9)
    assert lessons.notes == [
        "Negatives came from: completely boxed images (10).",
        "Classes with no box, which it cannot detect: 1.",
    ]
    detector = open_exported(model.export(NAMES))
    assert detector.class_names == NAMES
    for search in detector.detect, detector.propose:
        tests = [
            EvaluatedImage(boxes, np.array([0, 2]), search(image))
            for image, boxes in map(scene, range(100, 103))
        ]
        assert evaluate_coco(tests).ap50 > 95
        for each in tests:
            likely = each.detections[each.detections.scores >= 0.55]
            assert len(likely) and best_iou(likely.boxes, each.boxes).min() > 0.6
            assert each.detections.scores.max() <= 1


def test_a_model_is_stored_whole_and_a_newer_one_is_refused(taught):
    data = taught[1].to_bytes()
    again = detectors.read_model("hog", data)
    assert again.to_bytes() == data
    assert np.array_equal(again.templates[2].weights, taught[1].templates[2].weights)
    with pytest.raises(ValueError, match="newer yesbox"):
        detectors.read_model("hog", json.dumps(json.loads(data) | {"format_version": 99}).encode())


def test_opencv_alone_runs_the_export(taught, tmp_path):
    path = tmp_path / f"model{taught[1].file_suffix}"
    path.write_bytes(taught[1].export(NAMES))
    image, boxes = scene(100)
    for label, box in zip((0, 2), boxes, strict=True):
        hog = cv2.HOGDescriptor()
        assert hog.load(str(path), f"class_{label}")
        windows, scores = hog.detectMultiScale(image, padding=(24, 24), groupThreshold=0)
        x, y, width, height = windows[np.argmax(scores)]
        assert (x + width / 2, y + height / 2) == pytest.approx((box[:2] + box[2:]) / 2, abs=10)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:5000],
        lambda data: b'{"images": []}',
        lambda data: data.replace(b" 128,", b" 120,", 1),
        lambda data: data.replace(b'"zoom": ', b'"zoom": -'),
    ],
)
def test_a_damaged_export_is_refused_in_one_line(taught, damage):
    with pytest.raises(ValueError, match="not a whole HOG model"):
        open_exported(damage(taught[1].export(NAMES)))


def test_images_that_are_not_complete_give_only_their_rejected_boxes():
    no = Detections.of([[0.4, 0, 0.6, 0.3]], [0.5], [0])
    images = [replace(lesson(seed, complete=False), rejected=no) for seed in range(3)]
    used, unused = (course(images, use_rejected=use, bootstrap_rounds=0) for use in (True, False))
    models = [detectors.train("hog", each).to_bytes() for each in (used, unused, used)]
    assert used.notes[0] == "Negatives came from: rejected boxes (3), virtual scenes (24)."
    assert unused.notes[0] == "Negatives came from: virtual scenes (24)."
    assert models[0] == models[2] != models[1]


def test_images_that_their_objects_fill_give_no_negatives():
    pixels = scene(0)[0][:32, :32]
    images = [
        examples.plain_lesson(str(key), (32, 32), lambda _: pixels, [0, 0, 1, 1], complete=True)
        for key in range(10)
    ]
    filled = course(images, bootstrap_rounds=0)
    assert list(detectors.train("hog", filled).templates) == [0]
    assert "virtual scenes" in filled.notes[0]


def test_a_no_counts_where_the_class_is_absent_but_never_on_top_of_a_yes():
    image = lesson(0, complete=False)
    no = Detections.of([image.boxes[0]] * 3, [1] * 3, [0, 1, 2])
    image = replace(image, rejected=no, complete_labels=frozenset({1}))
    assert examples.rejected(image, only_where_absent=False).labels.tolist() == [1, 2]
    assert examples.rejected(image, only_where_absent=True).labels.tolist() == [1]


def test_objects_and_candidates_with_no_verdict_are_not_background():
    image = replace(lesson(0), ignored=as_boxes([0.4, 0.8, 0.6, 1]))
    boxes = as_boxes([*image.boxes, [0.45, 0.85, 0.55, 0.95], [0.4, 0, 0.5, 0.1]])
    free = Background(image, frozenset({0})).is_free(boxes, 0)
    assert free.tolist() == [False, True, False, True]


def test_tags_alone_cannot_teach_it():
    tagged = examples.plain_lesson("a", SIZE_WH, None, complete=False)
    with pytest.raises(ValueError, match="only from boxes"):
        detectors.train("hog", course([replace(tagged, present=frozenset({0}))]))


def test_training_does_not_load_torch():
    code = "import sys, yesbox_vision.detectors.hog.training; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
