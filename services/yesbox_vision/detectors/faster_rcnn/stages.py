"""torchvision's steps between the networks, as ONNX operators.

Boxes are pixels of the resized image, whose width, height, width and height are `limits`.
"""

import math
from collections.abc import Sequence

import numpy as np

from yesbox_vision.detectors.faster_rcnn import architecture as shape
from yesbox_vision.detectors.faster_rcnn.architecture import Architecture, Sides
from yesbox_vision.detectors.quick.stages import MAX_DETECTIONS, MIN_SCORE, suppress
from yesbox_vision.graph_images import resize, size_hw, size_xyxy
from yesbox_vision.graphs import FLOAT, INT64, Graph, Value

# As in torchvision.
_MAX_LOG_GROWTH = math.log(1000 / 16)
_MIN_PROPOSAL_SIDE = 1e-3
_MIN_DETECTION_SIDE = 1e-2
_NO_SCORE = -1e9
_END = [2**62]


def network_input(graph: Graph, planes: Value, sides: Sides) -> tuple[Value, Value]:
    """The resized, normalised and padded image, and its limits."""
    size = size_hw(graph, planes)
    zoom = graph.Min(
        graph.Div(float(sides.short), graph.ReduceMin(size)),
        graph.Div(float(sides.long), graph.ReduceMax(size)),
    )
    new_size = graph.Max(graph.Cast(graph.Round(graph.Mul(size, zoom)), to=INT64), 1)
    resized = resize(graph, planes, new_size)
    centred = graph.Sub(resized, np.reshape(shape.PIXEL_MEAN, (3, 1, 1)))
    pixels = graph.Div(centred, np.reshape(shape.PIXEL_DEVIATION, (3, 1, 1)))
    padding = graph.Mod(graph.Neg(new_size), shape.PADDED_TO)
    return graph.Pad(pixels, graph.Concat([0] * 6, padding, axis=0)), size_xyxy(graph, resized)


def propose(
    graph: Graph,
    architecture: Architecture,
    logits: Sequence[Value],
    offsets: Sequence[Value],
    limits: Value,
) -> Value:
    """The regions that the first stage finds, from its outputs for each map."""
    all_boxes, all_scores = [], []
    levels = zip(architecture.anchor_sides.items(), logits, offsets, strict=True)
    for (stride, sides), level_logits, level_offsets in levels:
        by_anchor = graph.Reshape(graph.Transpose(level_logits, perm=[0, 2, 3, 1]), [-1])
        best_logits, best = _best(graph, by_anchor, architecture.candidates)
        moves = graph.Reshape(graph.Transpose(level_offsets, perm=[0, 2, 3, 1]), [-1, 4])
        anchors = _anchors(graph, best, graph.Shape(level_logits, start=3), stride, sides)
        boxes = _move(graph, anchors, graph.Gather(moves, best), limits)
        # Logits, since ONNX Runtime's sigmoid is too coarse to rank the unlikely ones.
        scores = _unless_flat(graph, best_logits, boxes, _MIN_PROPOSAL_SIDE)
        kept = suppress(graph, boxes, scores, shape.PROPOSAL_NMS_IOU, _NO_SCORE)
        all_boxes.append(graph.Gather(boxes, kept))
        all_scores.append(graph.Gather(scores, kept))
    _, best = _best(graph, graph.Concat(*all_scores, axis=0), architecture.proposals)
    return graph.Gather(graph.Concat(*all_boxes, axis=0), best)


def pool(
    graph: Graph, architecture: Architecture, maps: Sequence[Value], regions: Value
) -> tuple[Value, Value]:
    """The regions in a new order, and their features from the map that suits their size."""
    side = graph.Sqrt(graph.ReduceProd(_sides(graph, regions), [-1], keepdims=0))
    strides = architecture.pooled_strides
    level = graph.Div(graph.Log(graph.Mul(side, 16 / shape.CANONICAL_SIDE)), math.log(2))
    level = graph.Floor(graph.Add(level, 1e-6))
    level = graph.Cast(graph.Clip(level, math.log2(strides[0]), math.log2(strides[-1])), to=INT64)
    groups, pooled = [], []
    for stride, features in zip(strides, maps, strict=True):
        own = graph.Compress(regions, graph.Equal(level, int(math.log2(stride))), axis=0)
        # A region with no area is never detected, and spares the next steps an empty batch.
        groups.append(own := graph.Concat(own, [[0.0] * 4], axis=0))
        pooled.append(
            graph.RoiAlign(
                features,
                own,
                graph.Expand(0, graph.Shape(own, end=1)),
                coordinate_transformation_mode="output_half_pixel",
                output_height=shape.POOLED_SIDE,
                output_width=shape.POOLED_SIDE,
                sampling_ratio=shape.SAMPLES_A_BIN,
                spatial_scale=1 / stride,
            )
        )
    return graph.Concat(*groups, axis=0), graph.Concat(*pooled, axis=0)


def detect(
    graph: Graph, regions: Value, logits: Value, offsets: Value, limits: Value
) -> tuple[Value, Value, Value]:
    """Boxes, scores and labels, best first, after suppression within each class."""
    moves = graph.Transpose(graph.Reshape(offsets, [0, -1, 4]), perm=[1, 0, 2])
    moves = graph.Div(graph.Slice(moves, [1], _END), shape.BOX_WEIGHTS)
    boxes = _move(graph, regions, moves, limits)
    scores = graph.Slice(graph.Transpose(graph.Softmax(logits)), [1], _END)
    scores = _unless_flat(graph, scores, boxes, _MIN_DETECTION_SIDE)
    # Each class has boxes of its own, so it takes the place of an image in a batch.
    kept = graph.NonMaxSuppression(
        boxes,
        graph.Unsqueeze(scores, [1]),
        [MAX_DETECTIONS],
        [shape.DETECTION_NMS_IOU],
        [MIN_SCORE],
    )
    labels, rows = graph.Gather(kept, 0, axis=1), graph.Gather(kept, 2, axis=1)
    kept = graph.Add(graph.Mul(labels, graph.Shape(regions, end=1)), rows)
    scores, best = _best(graph, graph.Gather(graph.Reshape(scores, [-1]), kept), MAX_DETECTIONS)
    boxes = graph.Gather(graph.Reshape(boxes, [-1, 4]), graph.Gather(kept, best))
    return boxes, scores, graph.Gather(labels, best)


def _best(graph: Graph, values: Value, limit: int) -> list[Value]:
    """The highest values, and their indices."""
    return graph.apply("TopK", 2, values, graph.Min(graph.Shape(values), limit))


def _anchors(
    graph: Graph, indices: Value, columns: Value, stride: int, sides: tuple[int, ...]
) -> Value:
    around_origin = shape.cell_anchors(sides)
    cells = graph.Unsqueeze(graph.Div(indices, len(around_origin)), [1])
    x, y = graph.Mod(cells, columns), graph.Div(cells, columns)
    shifts = graph.Cast(graph.Mul(graph.Concat(x, y, x, y, axis=1), stride), to=FLOAT)
    return graph.Add(shifts, graph.Gather(around_origin, graph.Mod(indices, len(around_origin))))


def _move(graph: Graph, boxes: Value, offsets: Value, limits: Value) -> Value:
    """R-CNN's box regression, kept inside the image."""
    sides = _sides(graph, boxes)
    shift, growth = _halves(graph, offsets)
    centres = graph.Add(_halves(graph, boxes)[0], graph.Mul(sides, graph.Add(shift, 0.5)))
    reach = graph.Mul(graph.Mul(sides, 0.5), graph.Exp(graph.Min(growth, _MAX_LOG_GROWTH)))
    moved = graph.Concat(graph.Sub(centres, reach), graph.Add(centres, reach), axis=-1)
    return graph.Min(graph.Relu(moved), limits)


def _unless_flat(graph: Graph, scores: Value, boxes: Value, min_side: float) -> Value:
    """Takes away the score of a box with no area."""
    thinnest = graph.ReduceMin(_sides(graph, boxes), [-1], keepdims=0)
    return graph.Where(graph.Less(thinnest, min_side), _NO_SCORE, scores)


def _sides(graph: Graph, boxes: Value) -> Value:
    starts, ends = _halves(graph, boxes)
    return graph.Sub(ends, starts)


def _halves(graph: Graph, rows: Value) -> list[Value]:
    return [graph.Slice(rows, [start], [start + 2], [-1]) for start in (0, 2)]
