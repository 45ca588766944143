"""Slides the templates over the pyramid, and merges the windows that show one object."""

from collections.abc import Iterator, Mapping

import numpy as np

from yesbox_vision.boxes import (
    Detections,
    Floats,
    Pixels,
    as_boxes,
    box_iou,
    box_sides,
    scale_of,
    shared_areas,
)
from yesbox_vision.detectors.hog.pyramid import Level, Scan, levels
from yesbox_vision.detectors.hog.template import Template

# Of one class in one image.
MAX_DETECTIONS = 300
_MAX_WINDOWS = 20_000
# A window joins a stronger one that covers this much of it. Not the other way round: a limb
# that happens to score well must not hide the whole.
_SAME_OBJECT = 0.5
# Members that overlap the strongest this much have a say in the box.
_SAME_BOX_IOU = 0.5
# A member's say falls by e for each such step that its score lies below the strongest's.
_SCORE_STEP = 0.25


def score_maps(
    image: Pixels, templates: Mapping[int, Template], zooms: Mapping[int, float], scan: Scan
) -> Iterator[tuple[int, Level, Floats]]:
    """Each label's SVM scores at every level, from the zoom that is wanted for it down."""
    size_wh = image.shape[1], image.shape[0]
    first = {label: scan.first_zoom(zooms[label], size_wh) for label in templates}
    if not first:
        return
    for level in levels(image, max(first.values()), scan):
        pending = False
        for label, template in templates.items():
            if level.zoom > first[label] * scan.scale_step**0.501:
                pending = True
            elif (scores := level.scores(template.window, template.weights)).size:
                pending = True
                yield label, level, scores + template.bias
        if not pending:
            return


def find(
    image: Pixels, templates: Mapping[int, Template], scan: Scan, threshold: float
) -> Detections:
    """Boxes in pixels, with their SVM scores, best first."""
    size_wh = image.shape[1], image.shape[0]
    zooms = {label: template.reach.zoom_for(size_wh) for label, template in templates.items()}
    windows: dict[int, list[Detections]] = {label: [Detections.of()] for label in templates}
    for label, level, scores in score_maps(image, templates, zooms, scan):
        rows, columns = np.nonzero(scores >= threshold)
        boxes = level.boxes(templates[label].window, rows, columns) * scale_of(size_wh)
        hits = Detections.of(boxes, scores[rows, columns], np.full(len(rows), label))
        windows[label].append(_best_first(hits)[:_MAX_WINDOWS])
    merged = [cluster(Detections.join(hits)) for hits in windows.values()]
    found = _best_first(Detections.join([Detections.of(), *merged]))
    inside = np.clip(found.boxes, 0, scale_of(size_wh))
    return Detections(inside, found.scores, found.labels)[box_sides(inside).min(axis=1) > 0]


def cluster(windows: Detections) -> Detections:
    """Non-maximum suppression by greedy clustering, for windows of one class.

    The strongest window left takes all that overlap it. The cluster gets its score, and a weighted
    mean of the boxes close to it, which lies between the steps of the search.
    """
    left = _best_first(windows)[:_MAX_WINDOWS]
    boxes: list[Floats] = []
    scores: list[float] = []
    while len(left) and len(boxes) < MAX_DETECTIONS:
        leader, areas = left.boxes[:1], box_sides(left.boxes).prod(axis=1)
        joins = shared_areas(leader, left.boxes)[0] >= _SAME_OBJECT * areas
        members = left[joins]
        close = members[box_iou(leader, members.boxes)[0] >= _SAME_BOX_IOU]
        say = np.exp((close.scores - left.scores[0]) / _SCORE_STEP)
        boxes.append(np.average(close.boxes, axis=0, weights=say))
        scores.append(left.scores[0])
        left = left[~joins]
    return Detections.of(as_boxes(boxes), scores, windows.labels[: len(boxes)])


def _best_first(found: Detections) -> Detections:
    return found[np.argsort(-found.scores, kind="stable")]
