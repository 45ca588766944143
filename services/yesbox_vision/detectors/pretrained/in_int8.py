"""An 8-bit copy of a pretrained detector, if it finds what the original finds."""

from contextlib import suppress

import numpy as np
import onnx
from sklearn.datasets import load_sample_images

from yesbox_vision.boxes import box_iou
from yesbox_vision.quantising import with_int8_convolutions
from yesbox_vision.sessions import Session
from yesbox_vision.virtual_world import render_street

CALIBRATION_STREETS, CHECKED_STREETS = range(2), range(2, 8)
SURE_SCORE = 0.9
MIN_SURE_BOXES = 10
# The overlap that three in four of the sure boxes must keep, and the mean loss in their scores.
MIN_IOU, MAX_SCORE_LOSS = 0.9, 0.05


def in_int8(model: onnx.ModelProto) -> onnx.ModelProto:
    """`model` takes an image, and gives boxes and their class scores."""
    photos = load_sample_images().images
    streets = [render_street(seed).image for seed in CALIBRATION_STREETS]
    examples = [np.ascontiguousarray(image) for image in (*photos, *streets)]
    # A graph that cannot be quantised still runs as it is. Those errors share no base class.
    with suppress(Exception):
        # Not its transformer: in 8 bits, that moves DETR's boxes to an IoU of 0.6.
        fast = with_int8_convolutions(model, examples)
        if agrees(Session(fast), Session(model)):
            return fast
    return model


def agrees(fast: Session, exact: Session) -> bool:
    """A detector that is sure of nothing on a street cannot be checked, and so does not pass."""
    overlaps, losses = [], []
    for seed in CHECKED_STREETS:
        image = render_street(seed).image
        (boxes, scores), (wanted_boxes, wanted_scores) = fast(image), exact(image)
        for query, label in zip(*np.nonzero(wanted_scores >= SURE_SCORE), strict=True):
            ious = box_iou(wanted_boxes[[query]], boxes)[0]
            match = (ious * scores[:, label]).argmax()
            overlaps.append(ious[match])
            losses.append(wanted_scores[query, label] - scores[match, label])
    return bool(
        len(overlaps) >= MIN_SURE_BOXES
        and np.percentile(overlaps, 25) >= MIN_IOU
        and np.mean(losses) <= MAX_SCORE_LOSS
    )
