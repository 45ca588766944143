"""A Faster R-CNN small enough to train in a test, and pictures of coloured squares for it."""

from dataclasses import replace

import numpy as np
import timm
import torch
from safetensors.torch import save_file

from yesbox_vision.boxes import Detections, as_boxes, scale_of
from yesbox_vision.detectors import read_options
from yesbox_vision.detectors.course import Course
from yesbox_vision.detectors.lessons import LabelledImage

SIZE_WH = (96, 64)
GRID = as_boxes(
    [(x, y, x + 32, y + 32) for x in range(0, 65, 8) for y in range(0, 33, 8)] / scale_of(SIZE_WH)
)


def tiny_settings(folder):
    """Writes weights into the folder. Of them, only the batch norms have seen pictures."""
    torch.manual_seed(0)
    backbone = timm.create_model("test_resnet")
    pixels = torch.tensor(np.stack([square(number)[0] for number in range(8)]))
    torch.optim.swa_utils.update_bn([pixels.permute(0, 3, 1, 2) / 58 - 2], backbone)
    save_file(backbone.state_dict(), folder / "model.safetensors")
    sizes = {"pyramid_width": "16", "short_side": "64", "steps": "4"}
    return {"backbone": "test_resnet", "weights": str(folder), **sizes}


def square(number):
    """A red square (label 0) or a green one, on noise: its pixels, its box and its label."""
    rng, label = np.random.default_rng(number), number % 2
    pixels = rng.integers(90, 140, (*SIZE_WH[::-1], 3), np.uint8)
    x, y = 8 * rng.integers(9), 8 * rng.integers(5)
    pixels[y : y + 32, x : x + 32] = 255 * (np.arange(3) == label)
    return pixels, as_boxes([x, y, x + 32, y + 32]), label


def lesson(key="image", boxes=(), labels=(), **said):
    """Nothing is known of it but what is given."""
    exact = np.ones(len(labels), bool)
    blank = LabelledImage(
        key,
        SIZE_WH,
        None,
        as_boxes(boxes),
        np.array(labels, np.int64),
        exact,
        ~exact,
        Detections.of(),
        as_boxes([]),
        complete=False,
    )
    return replace(blank, **said)


def boxed(number):
    pixels, box, label = square(number)
    fractions = box / scale_of(SIZE_WH)
    return lesson(str(number), fractions, [label], pixels=lambda _: pixels, complete=True)


def tagged(number):
    pixels, _, label = square(number)
    present, absent = frozenset({label}), frozenset({1 - label})
    return lesson(str(number), pixels=lambda _: pixels, present=present, complete_labels=absent)


def course_of(settings, images=None, **more):
    images = images or [*map(boxed, range(8)), *map(tagged, range(8, 12))]
    options = read_options("faster-rcnn", {"cam": "false"} | settings)
    return Course(images, (5, 9), options, None, lambda image, **_: GRID, **more)
