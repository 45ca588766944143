import numpy as np
import pytest
import torch
from transformers import Dinov2Model

from yesbox_vision.detectors.quick import networks
from yesbox_vision.detectors.quick.dense_head import DenseHead
from yesbox_vision.detectors.quick.extractor import extractor_for
from yesbox_vision.detectors.quick.feature_spec import (
    BACKBONE,
    CROP_CELLS,
    FEATURE_WIDTH,
    FeatureSpec,
)
from yesbox_vision.detectors.quick.model import QuickModel
from yesbox_vision.detectors.quick.refiner import Refiner
from yesbox_vision.detectors.quick.runner import QuickRunner
from yesbox_vision.detectors.quick.training import starting_head
from yesbox_vision.graphs import FLOAT, INT8, Graph
from yesbox_vision.sessions import Session
from yesbox_vision.virtual_world import render_street


def random_features(*shape):
    return torch.randint(-20, 20, (*shape, FEATURE_WIDTH), dtype=torch.int8)


def untrained_model(class_ids):
    head, refiner = DenseHead(FEATURE_WIDTH, len(class_ids)), Refiner(FEATURE_WIDTH)
    return QuickModel(FeatureSpec(), class_ids, *map(networks.to_onnx, (head, refiner)), "")


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: DenseHead(FEATURE_WIDTH, 1), (1, 2, 32)),
        (lambda: DenseHead(FEATURE_WIDTH, 14), (1, 21, 17)),
        (lambda: Refiner(FEATURE_WIDTH), (1, CROP_CELLS, CROP_CELLS)),
        (lambda: Refiner(FEATURE_WIDTH), (5, CROP_CELLS, CROP_CELLS)),
    ],
)
def test_onnx_gives_what_torch_gives(make, shape):
    torch.manual_seed(0)
    network, features = make().eval(), random_features(*shape)
    network.project.standardise_for(features)
    expected = network(features)
    expected = list(expected) if isinstance(expected, tuple) else [expected]

    graph = Graph()
    outputs = graph.call(networks.to_onnx(network), graph.input("features", INT8, features.shape))
    for number, (output, tensor) in enumerate(zip(outputs, expected, strict=True)):
        graph.output(f"output{number}", output, FLOAT, tensor.shape)
    for found, tensor in zip(Session(graph.model())(features.numpy()), expected, strict=True):
        np.testing.assert_allclose(found, tensor.detach(), atol=1e-3)


def test_a_stored_model_starts_the_next_with_its_classes_in_their_new_places():
    stored = QuickModel.from_bytes(untrained_model((3, 7)).to_bytes())
    old, head = networks.weights_of(stored.head), starting_head([1, 7, 3], stored)
    assert torch.equal(head.classify.weight[1:], old["classify.weight"].flip(0))
    assert torch.equal(head.blocks[0].weight, old["blocks.0.weight"])


def test_a_head_that_sees_nothing_still_proposes_one_box_for_the_next_step():
    found = QuickRunner(untrained_model((1,))).propose(random_features(9, 9).numpy())
    assert len(found.boxes) >= 1
    assert found.scores.max() < 0.05


def test_int8_features_are_those_of_the_original_network():
    image = render_street(0, (448, 336)).image
    pixels = (torch.tensor(image) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
        [0.229, 0.224, 0.225]
    )
    with torch.no_grad():
        normalised = pixels.permute(2, 0, 1)[None]
        states = Dinov2Model.from_pretrained(BACKBONE)(normalised, output_hidden_states=True)
    tokens = [torch.layer_norm(states.hidden_states[block][0, 1:], (384,)) for block in (8, 12)]
    found = torch.tensor(extractor_for(FeatureSpec()).image_features(image)).flatten(0, 1).float()
    assert torch.cosine_similarity(found, torch.cat(tokens, dim=1)).mean() > 0.97
