"""How far a model disagrees with the boxes that have been accepted."""

import numpy as np

from yesbox_vision.boxes import Detections, Floats, box_iou

# A detection backs a box not at all below the first IoU, and fully from the second.
NO_FIT_IOU, FULL_FIT_IOU = 0.3, 0.9


def doubts_about(accepted: Detections, found: Detections) -> Floats:
    """From 0, if the model is sure of that very box and class, to 1."""
    fit = (box_iou(accepted.boxes, found.boxes) - NO_FIT_IOU) / (FULL_FIT_IOU - NO_FIT_IOU)
    backing = fit.clip(0, 1) * found.scores * (accepted.labels[:, None] == found.labels)
    return np.asarray(1 - backing.max(axis=1, initial=0), np.float32)
