"""Image operations as ONNX operators, so that services and exported files share them."""

from collections.abc import Sequence

from yesbox_vision.graphs import FLOAT, INT64, Graph, Value

MIN_GRID_SIDE = 2


def as_planes(graph: Graph, image: Value) -> Value:
    """(H, W, 3) to (1, 3, H, W), of the same type."""
    return graph.Transpose(graph.Unsqueeze(image, [0]), perm=[0, 3, 1, 2])


def size_hw(graph: Graph, planes: Value) -> Value:
    """Height and width, as floats."""
    return graph.Cast(graph.Shape(planes, start=2), to=FLOAT)


def grid_for(graph: Graph, planes: Value, long_side: Value | int) -> Value:
    """Rows and columns of about the image's shape, the larger being `long_side`."""
    size = size_hw(graph, planes)
    scaled = graph.Div(graph.Mul(size, graph.Cast(long_side, to=FLOAT)), graph.ReduceMax(size))
    return graph.Max(graph.Cast(graph.Round(scaled), to=INT64), MIN_GRID_SIDE)


def resize(graph: Graph, planes: Value, size: Value | Sequence[int]) -> Value:
    """Anti-aliased, to a height and width. The result is float."""
    shape = graph.Concat([1, 3], size, axis=0)
    resized = graph.Resize(planes, "", "", shape, mode="linear", antialias=1, exclude_outside=1)
    return graph.Cast(resized, to=FLOAT)


def shrink(graph: Graph, planes: Value, long_side: int) -> Value:
    """Like `resize`, but keeps the shape and never enlarges."""
    own_size = graph.Shape(planes, start=2)
    return resize(graph, planes, graph.Min(own_size, grid_for(graph, planes, long_side)))


def size_xyxy(graph: Graph, planes: Value) -> Value:
    """What turns boxes from fractions of the image into its pixels."""
    return graph.Gather(size_hw(graph, planes), [1, 0, 1, 0])
