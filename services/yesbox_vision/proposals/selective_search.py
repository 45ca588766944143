"""Selective search (Uijlings et al. 2013), through OpenCV."""

import cv2
import numpy as np

from yesbox_vision.boxes import Floats, Pixels, as_boxes, box_sides, scale_of

LONG_SIDE = 224
MAX_PROPOSALS = 2000
# In pixels at LONG_SIDE. Thinner regions are edges, not objects.
MIN_SIDE = 4


def selective_search(image: Pixels) -> Floats:
    """At least one box, in fractions of the image. The largest come first."""
    height, width = image.shape[:2]
    zoom = LONG_SIDE / max(height, width)
    size_wh = (max(round(width * zoom), MIN_SIDE), max(round(height * zoom), MIN_SIDE))
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    small = cv2.resize(
        np.ascontiguousarray(image[..., ::-1]), size_wh, interpolation=cv2.INTER_AREA
    )
    search.setBaseImage(small)
    search.switchToSelectiveSearchFast()
    boxes = as_boxes([(0, 0, *size_wh), *search.process()])
    boxes[:, 2:] += boxes[:, :2]
    # OpenCV finds the same boxes every time, but shuffles them with the C library's generator.
    boxes = np.unique(boxes[box_sides(boxes).min(axis=1) >= MIN_SIDE], axis=0)
    order = np.argsort(-box_sides(boxes).prod(axis=1), kind="stable")
    # Thinned evenly, so that every size keeps its share.
    kept = np.linspace(0, len(order) - 1, min(len(order), MAX_PROPOSALS)).round().astype(int)
    return as_boxes(boxes[order[kept]] / scale_of(size_wh))
