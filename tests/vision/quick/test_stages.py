"""The ONNX glue, with a backbone that only averages each cell's pixels."""

import numpy as np
import pytest

from yesbox_vision.boxes import as_boxes
from yesbox_vision.detectors.quick import stages
from yesbox_vision.detectors.quick.extractor import image_input
from yesbox_vision.detectors.quick.feature_spec import (
    CELL,
    CROP_CELLS,
    CROP_CONTEXT,
    FEATURE_WIDTH,
    FeatureSpec,
    cells_for,
)
from yesbox_vision.graphs import FLOAT, INT8, Graph
from yesbox_vision.sessions import Session


def averaging_backbone():
    graph = Graph()
    pixels = graph.input("pixels", FLOAT, ["n", 3, "h", "w"])
    cells = graph.AveragePool(pixels, kernel_shape=[CELL] * 2, strides=[CELL] * 2)
    wide = graph.Tile(graph.Transpose(cells, perm=[0, 2, 3, 1]), [1, 1, 1, FEATURE_WIDTH // 3])
    for name in ("image_map", "crop_map"):
        graph.output(
            name, graph.Cast(graph.Round(wide), to=INT8), INT8, ["n", "r", "c", FEATURE_WIDTH]
        )
    return graph.model()


@pytest.mark.parametrize(
    ("size_hw", "cells", "grid"),
    [
        ((480, 640), 32, (24, 32)),
        ((900, 2000), 96, (44, 96)),
        ((3000, 5), 64, (64, 2)),
        ((1, 1), 48, (48, 48)),
    ],
)
def test_tiles_are_put_back_where_they_came_from(size_hw, cells, grid):
    spec, graph = FeatureSpec(cells), Graph()
    planes = stages.working_planes(graph, image_input(graph), spec)
    features = stages.image_features(graph, averaging_backbone(), planes, spec)
    graph.output("features", features, INT8, ["r", "c", FEATURE_WIDTH])
    down, across = np.meshgrid(*((np.arange(n) + 0.5) / n * 120 for n in size_hw), indexing="ij")
    (found,) = Session(graph.model())(np.dstack([down, across, across]).round().astype(np.uint8))

    assert found.shape == (*grid, FEATURE_WIDTH)
    if min(size_hw) > 100:
        rows, columns = np.meshgrid(*((np.arange(n) + 0.5) / n * 120 for n in grid), indexing="ij")
        assert np.abs(found[..., :2] - np.dstack([rows, columns])).max() <= 1


def test_both_looks_map_the_refiners_edges_back_to_the_image():
    """A refiner that always moves the left edge in, moves the right one when it is mirrored."""
    margin = (1 - 1 / CROP_CONTEXT) / 2
    refiner = Graph()
    crops = refiner.input("crops", INT8, ["n", CROP_CELLS, CROP_CELLS, FEATURE_WIDTH])
    edges = [margin + 0.25 / CROP_CONTEXT, margin, 1 - margin, 1 - margin]
    count = refiner.Concat(refiner.Shape(crops, end=1), [4], axis=0)
    refiner.output("edges", refiner.Expand(edges, count), FLOAT, ["n", 4])

    graph = Graph()
    planes = stages.working_planes(graph, image_input(graph), FeatureSpec())
    boxes = graph.input("rough", FLOAT, ["n", 4])
    refined = stages.refine(graph, averaging_backbone(), refiner.model(), planes, boxes)
    graph.output("first", refined.first_boxes, FLOAT, ["n", 4])
    graph.output("final", refined.boxes, FLOAT, ["n", 4])
    first, final = Session(graph.model())(
        np.zeros((90, 60, 3), np.uint8), as_boxes([0.2, 0.1, 0.6, 0.9])
    )

    assert first[0].tolist() == pytest.approx([0.2, 0.1, 0.5, 0.9])
    assert final[0].tolist() == pytest.approx(
        [0.2 + 0.075 * stages.SECOND_LOOK_WEIGHT, 0.1, 0.5, 0.9]
    )


@pytest.mark.parametrize(
    ("sides", "long_side", "cells"),
    [
        ([200], 640, 32),
        ([40], 2000, 96),
        ([600] * 30 + [40] * 5, 2000, 96),
        ([600] * 30 + [40], 2000, 32),
        ([4], 640, 64),
        ([3], 9000, 256),
    ],
)
def test_resolution_follows_the_smallest_class(sides, long_side, cells):
    boxes = as_boxes([[0, 0, side, side] for side in sides])
    assert cells_for(boxes, np.array(sides), np.full(len(sides), long_side)) == cells


@pytest.mark.parametrize(("large", "small", "cells"), [(300, 0, 24), (100, 0, 32), (270, 30, 32)])
def test_resolution_is_lowered_only_on_ample_evidence(large, small, cells):
    boxes = as_boxes([[0, 0, 200, 200]] * large + [[0, 0, 40, 40]] * small)
    assert cells_for(boxes, np.zeros(len(boxes), int), np.full(len(boxes), 640)) == cells
