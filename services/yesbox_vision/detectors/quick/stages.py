"""Each step of inference, as ONNX operators. Services run them apart; an export joins them.

Boxes here are fractions of the image, so no step needs to know at what size it was decoded.
"""

from typing import NamedTuple

import onnx

from yesbox_vision.detectors.quick.feature_spec import (
    CELL,
    CROP_CELLS,
    CROP_CONTEXT,
    FEATURE_WIDTH,
    TILE_CELLS,
    FeatureSpec,
)
from yesbox_vision.graph_images import as_planes, grid_for, resize, shrink, size_xyxy
from yesbox_vision.graphs import FLOAT, INT8, INT64, Graph, Value

MAX_DETECTIONS = 1000
MIN_SCORE = 0.05
DENSE_NMS_IOU = 0.5
# Refining brings a box's near misses together, so less overlap than this is another object.
REFINED_NMS_IOU = 0.6
SECOND_LOOK_WEIGHT = 0.55
# The backbone's outputs.
IMAGE_MAP, CROP_MAP = 0, 1
_REVERSED = ([-1], [-(2**62)], [3], [-1])


class Tiles(NamedTuple):
    # (tiles, 3, H, W), row by row.
    pixels: Value
    # How many there are down and across, and how many cells each has.
    counts: Value
    grid: Value


class Proposed(NamedTuple):
    """Best first; never empty."""

    boxes: Value
    scores: Value
    class_shares: Value


class Refined(NamedTuple):
    boxes: Value
    # After the first look alone.
    first_boxes: Value
    crop_features: Value


def working_planes(graph: Graph, image: Value, spec: FeatureSpec) -> Value:
    return shrink(graph, as_planes(graph, image), spec.working_side)


def cut_tiles(graph: Graph, planes: Value, spec: FeatureSpec) -> Tiles:
    grid = grid_for(graph, planes, spec.cells)
    counts = _divide_rounding_up(graph, grid, TILE_CELLS)
    tile_grid = _divide_rounding_up(graph, grid, counts)
    tile_size = graph.Mul(tile_grid, CELL)
    pixels = resize(graph, planes, graph.Mul(tile_size, counts))
    if spec.cells > TILE_CELLS:
        down_across = graph.Gather(graph.Concat([3], counts, tile_size, axis=0), [0, 1, 3, 2, 4])
        tiles = graph.Transpose(graph.Reshape(pixels, down_across), perm=[1, 3, 0, 2, 4])
        pixels = graph.Reshape(tiles, graph.Concat([-1, 3], tile_size, axis=0))
    return Tiles(pixels, counts, tile_grid)


def image_features(
    graph: Graph, backbone: onnx.ModelProto, planes: Value, spec: FeatureSpec
) -> Value:
    """(rows, columns, D), int8."""
    tiles, counts, tile_grid = cut_tiles(graph, planes, spec)
    if spec.cells <= TILE_CELLS:
        return graph.Squeeze(_run(graph, backbone, tiles, IMAGE_MAP), [0])

    # One tile at a time: memory stays flat, and no tile's int8 scale depends on another.
    body = Graph(graph)
    tile = body.input("tile", FLOAT, [1, 3, "tile_height", "tile_width"])
    features = _run(body, backbone, tile, IMAGE_MAP)
    body.output("tile_features", features, INT8, [1, "tile_rows", "tile_columns", FEATURE_WIDTH])
    by_tile = graph.Concat(counts, tile_grid, [FEATURE_WIDTH], axis=0)
    maps = graph.Reshape(graph.scan(body, graph.Unsqueeze(tiles, [1])), by_tile)
    whole = graph.Concat(graph.Mul(tile_grid, counts), [FEATURE_WIDTH], axis=0)
    return graph.Reshape(graph.Transpose(maps, perm=[0, 2, 1, 3, 4]), whole)


def propose(graph: Graph, head: onnx.ModelProto, features: Value) -> Proposed:
    batch = graph.Unsqueeze(features, [0])
    object_logits, class_logits, boxes = (graph.Squeeze(x, [0]) for x in graph.call(head, batch))
    grid = graph.Gather(graph.Cast(graph.Shape(features), to=FLOAT), [1, 0, 1, 0])
    boxes = graph.Clip(graph.Div(boxes, grid), 0.0, 1.0)
    scores = graph.Sigmoid(object_logits)
    # Just under the best score at most, since the next steps cannot take an empty batch.
    floor = graph.Min(graph.Mul(graph.ReduceMax(scores), 0.99), MIN_SCORE)
    kept = suppress(graph, boxes, scores, DENSE_NMS_IOU, floor)
    shares = graph.Softmax(graph.Gather(class_logits, kept))
    return Proposed(graph.Gather(boxes, kept), graph.Gather(scores, kept), shares)


def suppress(
    graph: Graph, boxes: Value, scores: Value, max_iou: float, floor: Value | float
) -> Value:
    """The indices that non-maximum suppression keeps, whatever their classes, best first."""
    kept = graph.NonMaxSuppression(
        graph.Unsqueeze(boxes, [0]),
        graph.Unsqueeze(scores, [0, 1]),
        [MAX_DETECTIONS],
        [max_iou],
        graph.Reshape(floor, [1]),
    )
    return graph.Gather(kept, 2, axis=1)


def crop_windows(graph: Graph, boxes: Value) -> Value:
    margins = graph.Mul(_sides(graph, boxes), [-1.0, -1.0, 1.0, 1.0])
    return graph.Add(boxes, graph.Mul(margins, (CROP_CONTEXT - 1) / 2))


def cut_crops(graph: Graph, planes: Value, windows: Value) -> Value:
    """(N, 3, H, W). Beyond the image's edge a crop is black."""
    first_image = graph.Expand(0, graph.Shape(windows, end=1))
    return graph.RoiAlign(
        planes,
        graph.Mul(windows, size_xyxy(graph, planes)),
        first_image,
        output_height=CROP_CELLS * CELL,
        output_width=CROP_CELLS * CELL,
    )


def crop_features(
    graph: Graph, backbone: onnx.ModelProto, planes: Value, windows: Value, *, mirrored: bool
) -> Value:
    """(N, CROP_CELLS, CROP_CELLS, D), int8."""
    crops = cut_crops(graph, planes, windows)
    if mirrored:
        crops = graph.Slice(crops, *_REVERSED)
    return _run(graph, backbone, crops, CROP_MAP)


def refine(
    graph: Graph, backbone: onnx.ModelProto, refiner: onnx.ModelProto, planes: Value, boxes: Value
) -> Refined:
    """Looks twice. One look is mirrored, so that the errors of the two differ."""

    def look(start: Value, *, mirrored: bool) -> tuple[Value, Value]:
        windows = crop_windows(graph, start)
        features = crop_features(graph, backbone, planes, windows, mirrored=mirrored)
        (edges,) = graph.call(refiner, features)
        if mirrored:
            swapped = graph.Gather(edges, [2, 1, 0, 3], axis=1)
            edges = graph.Add(graph.Mul(swapped, [-1.0, 1.0, -1.0, 1.0]), [1.0, 0.0, 1.0, 0.0])
        origins = graph.Gather(windows, [0, 1, 0, 1], axis=1)
        found = graph.Add(origins, graph.Mul(edges, _sides(graph, windows)))
        return graph.Clip(found, 0.0, 1.0), features

    first, _ = look(boxes, mirrored=True)
    second, features = look(first, mirrored=False)
    blended = graph.Add(first, graph.Mul(graph.Sub(second, first), SECOND_LOOK_WEIGHT))
    return Refined(blended, first, features)


def count_above(graph: Graph, scores: Value, floor: float) -> Value:
    return graph.ReduceSum(graph.Cast(graph.Greater(scores, floor), to=INT64))


def _run(graph: Graph, backbone: onnx.ModelProto, pixels: Value, output: int) -> Value:
    return graph.call(backbone, pixels, outputs=slice(output, output + 1))[0]


def _sides(graph: Graph, boxes: Value) -> Value:
    """Width, height, width, height."""
    ends, starts = (graph.Gather(boxes, order, axis=1) for order in ([2, 3, 2, 3], [0, 1, 0, 1]))
    return graph.Sub(ends, starts)


def _divide_rounding_up(graph: Graph, value: Value, divisor: Value | int) -> Value:
    return graph.Div(graph.Sub(graph.Add(value, divisor), 1), divisor)
