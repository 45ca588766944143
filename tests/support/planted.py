"""Feature maps with objects planted in them, so that learning can be tested with no backbone."""

from dataclasses import replace

import numpy as np

from yesbox_vision.boxes import Detections, as_boxes
from yesbox_vision.detectors.course import Course, Effort
from yesbox_vision.detectors.lessons import LabelledImage
from yesbox_vision.detectors.quick.feature_spec import FEATURE_WIDTH
from yesbox_vision.detectors.quick.options import Options

CELLS, SIDE, CLASSES = 8, 3, 2
_LOOKS = np.random.default_rng(0).normal(0, 6, (CLASSES, FEATURE_WIDTH))


def boxed(number):
    """One object, whose class is the number's parity."""
    corner = np.random.default_rng(number).integers(1, CELLS - SIDE, 2)
    return LabelledImage(
        key=str(number),
        size_wh=(448, 448),
        pixels=None,
        boxes=as_boxes([*corner, *(corner + SIDE)]) / CELLS,
        labels=np.array([number % CLASSES]),
        exact=np.array([True]),
        tight=np.array([False]),
        rejected=Detections.of(),
        ignored=as_boxes([]),
        complete=True,
    )


def untouched(number):
    image = boxed(number)
    emptied = {name: getattr(image, name)[:0] for name in ("boxes", "labels", "exact", "tight")}
    return replace(image, complete=False, **emptied)


def tagged(number):
    present = frozenset({number % CLASSES})
    others = frozenset(range(CLASSES)) - present
    return replace(untouched(number), present=present, complete_labels=others)


def features(image, spec=None):
    truth = boxed(int(image.key))
    cells = np.random.default_rng(int(image.key)).normal(0, 4, (CELLS, CELLS, FEATURE_WIDTH))
    left, top, right, bottom = (truth.boxes[0] * CELLS).astype(int)
    cells[top:bottom, left:right] += _LOOKS[truth.labels[0]]
    return cells.astype(np.int8)


def course_of(images, steps=6, options=None, **fields):
    settings = Options(**{"steps": steps, "refiner": False} | (options or {}))
    fields = {"load_features": features, "load_regions": None, "effort": Effort.ROUND} | fields
    return Course(images, range(CLASSES), settings, **fields)
