"""The one feature extractor, for training and for detection."""

import functools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
from numpy.typing import NDArray

from yesbox_vision.boxes import Floats, Pixels
from yesbox_vision.detectors.quick import stages
from yesbox_vision.detectors.quick.feature_spec import (
    CROP_BLOCKS,
    CROP_CELLS,
    FEATURE_WIDTH,
    IMAGE_BLOCKS,
    FeatureSpec,
    precision_for,
)
from yesbox_vision.graphs import FLOAT, INT8, INT64, UINT8, Graph, Shape, Value
from yesbox_vision.model_cache import converted
from yesbox_vision.sessions import Session, has_gpu, images_at_once

Features = NDArray[np.int8]

MAP_SHAPE: Shape = ["rows", "columns", FEATURE_WIDTH]
CROPS_SHAPE: Shape = ["boxes", CROP_CELLS, CROP_CELLS, FEATURE_WIDTH]
# Few enough that a crowded image is shared out among the cores.
CROPS_AT_ONCE = 8
_REVISION = 1


@functools.cache
def backbone_network(name: str, precision: str) -> onnx.ModelProto:
    converter = "yesbox_vision.detectors.quick.convert_backbone"
    return converted(converter, name, precision, revision=(_REVISION, IMAGE_BLOCKS, CROP_BLOCKS))


def image_input(graph: Graph) -> Value:
    return graph.input("image", UINT8, ["height", "width", 3])


def in_batches(session: Session, image: Pixels, boxes: Floats) -> list[NDArray[np.generic]]:
    """Runs a graph of an image and at least one box, and joins its outputs."""
    image = np.ascontiguousarray(image)
    # As many for each thread, so that none idles while another works through the last batch.
    threads = images_at_once()
    count = threads * math.ceil(len(boxes) / (threads * CROPS_AT_ONCE))
    batches = np.array_split(boxes, min(count, len(boxes)))
    with ThreadPoolExecutor(threads) as pool:
        results = list(pool.map(lambda batch: session(image, batch), batches))
    return [np.concatenate(parts) for parts in zip(*results, strict=True)]


class Extractor:
    """Takes upright RGB images, best decoded at no less than `spec.working_side`."""

    def __init__(self, spec: FeatureSpec) -> None:
        self.spec = spec
        self._backbone = backbone_network(spec.backbone, spec.precision)

    def image_features(self, image: Pixels) -> Features:
        """(rows, columns, D). The cells span the whole image."""
        return self._image_session(image)[0]

    def lone_image_features(self, image: Pixels) -> Features:
        """The same, on all cores, for an image that somebody is waiting for."""
        return self._lone_image_session(image)[0]

    def crop_features(self, image: Pixels, boxes: Floats) -> tuple[Features, Floats]:
        """The features around boxes, and the windows that they cover, in fractions of the image."""
        features, windows = in_batches(self._crop_session, image, boxes)
        return features.astype(np.int8, copy=False), windows.astype(np.float32, copy=False)

    @functools.cached_property
    def _image_session(self) -> Session:
        return Session(self._image_graph(), callers=images_at_once())

    @functools.cached_property
    def _lone_image_session(self) -> Session:
        return Session(self._image_graph())

    def _image_graph(self) -> onnx.ModelProto:
        graph = Graph()
        planes = stages.working_planes(graph, image_input(graph), self.spec)
        features = stages.image_features(graph, self._backbone, planes, self.spec)
        graph.output("features", features, INT8, MAP_SHAPE)
        return graph.model()

    @functools.cached_property
    def _crop_session(self) -> Session:
        graph = Graph()
        planes = stages.working_planes(graph, image_input(graph), self.spec)
        windows = stages.crop_windows(graph, graph.input("boxes", FLOAT, ["boxes", 4]))
        features = stages.crop_features(graph, self._backbone, planes, windows, mirrored=False)
        graph.output("features", features, INT8, CROPS_SHAPE)
        graph.output("windows", windows, FLOAT, ["boxes", 4])
        return Session(graph.model(), callers=images_at_once())


class GpuExtractor(Extractor):
    """Cuts images up with the same graphs, on the CPU, and leaves the backbone to torch."""

    def __init__(self, spec: FeatureSpec, backbone: Callable[[Floats, int], Features]) -> None:
        super().__init__(spec)
        self._run_backbone = backbone

        graph = Graph()
        planes = stages.working_planes(graph, image_input(graph), spec)
        tiles = stages.cut_tiles(graph, planes, spec)
        graph.output("tiles", tiles.pixels, FLOAT, ["tiles", 3, "tile_height", "tile_width"])
        graph.output("counts", tiles.counts, INT64, [2])
        self._cut_tiles = Session(graph.model(), callers=images_at_once(), on_cpu=True)

        graph = Graph()
        planes = stages.working_planes(graph, image_input(graph), spec)
        windows = stages.crop_windows(graph, graph.input("boxes", FLOAT, ["boxes", 4]))
        crops = stages.cut_crops(graph, planes, windows)
        graph.output("crops", crops, FLOAT, ["boxes", 3, "side", "side"])
        graph.output("windows", windows, FLOAT, ["boxes", 4])
        self._cut_crops = Session(graph.model(), callers=images_at_once(), on_cpu=True)

    def image_features(self, image: Pixels) -> Features:
        tiles, (down, across) = self._cut_tiles(image)
        maps = self._run_backbone(tiles, stages.IMAGE_MAP)
        _, rows, columns, width = maps.shape
        by_tile = maps.reshape(down, across, rows, columns, width)
        return by_tile.swapaxes(1, 2).reshape(down * rows, across * columns, width)

    lone_image_features = image_features

    def crop_features(self, image: Pixels, boxes: Floats) -> tuple[Features, Floats]:
        crops, windows = self._cut_crops(image, boxes)
        return self._run_backbone(crops, stages.CROP_MAP), windows


def best_precision() -> str:
    """For a new model's features, on this machine."""
    return precision_for("cuda" if has_gpu() else "cpu")


@functools.lru_cache(maxsize=2)
def extractor_for(spec: FeatureSpec) -> Extractor:
    if spec.precision == "int8" or not has_gpu():
        return Extractor(spec)
    # Late, so that machines without a GPU detect without loading torch.
    from yesbox_vision.detectors.quick.batched_backbone import backbone_on_gpu

    return GpuExtractor(spec, backbone_on_gpu(spec.backbone))
