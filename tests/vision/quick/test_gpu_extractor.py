"""The GPU's way to features, on a GPU if there is one and otherwise on the CPU."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from yesbox_vision.boxes import as_boxes
from yesbox_vision.detectors.quick import batched_backbone
from yesbox_vision.detectors.quick.batched_backbone import BatchedBackbone
from yesbox_vision.detectors.quick.extractor import Extractor, GpuExtractor
from yesbox_vision.detectors.quick.feature_spec import BACKBONE, FeatureSpec
from yesbox_vision.detectors.quick.training import training_device


class Echo(torch.nn.Module):
    """Gives each image's first value, negated in the second map. Its first pass waits."""

    def __init__(self):
        super().__init__()
        self.batches, self.go_on = [], threading.Event()

    def forward(self, pixels):
        self.go_on.wait(10)
        self.batches.append(len(pixels))
        if (pixels < 0).any():
            raise RuntimeError("out of memory")
        first = pixels[:, :1, :1, :1].to(torch.int8)
        return first, -first


@pytest.fixture
def echo(monkeypatch):
    network = Echo()
    monkeypatch.setattr(batched_backbone, "load_backbone", lambda *_, **__: network)
    return network


def ask_at_once(echo, requests):
    backbone = BatchedBackbone("echo", training_device())
    with ThreadPoolExecutor(len(requests)) as pool:
        answers = [
            pool.submit(backbone, np.full((1, 3, side, side), value, np.float32), output)
            for value, side, output in requests
        ]
        threading.Timer(0.3, echo.go_on.set).start()
    return backbone, answers


def test_threads_share_passes_and_each_gets_its_own_features(echo):
    requests = [(value, 2 + value % 2, value % 3 // 2) for value in range(1, 41)]

    _, answers = ask_at_once(echo, requests)

    wanted = [-value if output else value for value, _, output in requests]
    assert [answer.result().item() for answer in answers] == wanted
    assert len(echo.batches) < 20


def test_a_failed_pass_reaches_all_its_callers_and_no_others(echo):
    backbone, answers = ask_at_once(echo, [(-1, 2, 0)] * 5 + [(7, 3, 0)])

    assert [str(answer.exception()) for answer in answers[:5]] == ["out of memory"] * 5
    assert answers[5].result().item() == 7
    assert backbone(np.ones((1, 3, 2, 2), np.float32), 0).item() == 1


def test_a_large_request_goes_through_in_parts(echo, monkeypatch):
    monkeypatch.setattr(batched_backbone, "MAX_PIXELS", 12)
    echo.go_on.set()
    pixels = np.arange(7, dtype=np.float32).reshape(7, 1, 1, 1) * np.ones((3, 2, 2), np.float32)

    features = BatchedBackbone("echo", training_device())(pixels, 0)

    assert features.ravel().tolist() == list(range(7))
    assert echo.batches == [3, 3, 1]


@pytest.mark.slow
@pytest.mark.parametrize(("cells", "shape"), [(8, (90, 130)), (34, (700, 100)), (34, (100, 700))])
def test_half_precision_gives_the_exported_graphs_features(cells, shape):
    spec = FeatureSpec(cells, "fp32")
    ours, exact = GpuExtractor(spec, BatchedBackbone(BACKBONE, training_device())), Extractor(spec)
    image = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    boxes = as_boxes([[0.1, 0.2, 0.6, 0.9], [0.7, 0, 1, 0.4]])

    crops, windows = ours.crop_features(image, boxes)
    exact_crops, exact_windows = exact.crop_features(image, boxes)

    np.testing.assert_allclose(ours.image_features(image), exact.image_features(image), atol=3)
    np.testing.assert_allclose(crops, exact_crops, atol=3)
    np.testing.assert_array_equal(windows, exact_windows)
