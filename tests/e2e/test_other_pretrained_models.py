"""A detector of another family, from a folder: random weights, a fixed size and sigmoid scores."""

import numpy as np
import pytest
import torch
from transformers import (
    ConditionalDetrConfig,
    ConditionalDetrForObjectDetection,
    ConditionalDetrImageProcessor,
    ResNetConfig,
)

from yesbox_vision.boxes import best_iou
from yesbox_vision.detectors.pretrained.detector import PretrainedDetector, pretrained_labels
from yesbox_vision.model_cache import ModelUnavailable
from yesbox_vision.virtual_world import render_street

pytestmark = pytest.mark.slow


def test_it_gives_what_transformers_gives(tmp_path, monkeypatch):
    monkeypatch.setenv("YESBOX_MODEL_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)
    backbone = ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], out_features=["stage1"])
    sizes = {"d_model": 32, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8, "num_queries": 5}
    config = ConditionalDetrConfig(
        backbone_config=backbone,
        encoder_layers=1,
        decoder_layers=1,
        id2label={0: "bolt", 1: "nut"},
        **sizes,
    )
    model = ConditionalDetrForObjectDetection(config).eval()
    torch.nn.init.normal_(model.class_labels_classifier.weight, std=0.2)
    torch.nn.init.zeros_(model.class_labels_classifier.bias)
    processor = ConditionalDetrImageProcessor(size={"height": 64, "width": 96})
    model.save_pretrained(tmp_path / "model")
    processor.save_pretrained(tmp_path / "model")

    image = render_street(0, (192, 128)).image
    detector = PretrainedDetector(str(tmp_path / "model"))
    found = detector.detect(image)
    with torch.no_grad():
        output = model(**processor(image, return_tensors="pt"))
    (expected,) = processor.post_process_object_detection(output, 0.05, [(1, 1)], top_k=10)

    assert detector.labels == ["bolt", "nut"]
    assert len(found) > 0
    assert found.scores.tolist() == pytest.approx(expected["scores"].tolist(), abs=0.01)
    assert best_iou(found.boxes, np.clip(expected["boxes"].numpy(), 0, 1)).min() > 0.98


def test_a_folder_that_holds_no_detector_is_refused_by_name(tmp_path):
    ResNetConfig(architectures=["ResNetForImageClassification"]).save_pretrained(tmp_path)
    with pytest.raises(ModelUnavailable, match="is not a transformers object detector"):
        pretrained_labels(str(tmp_path))
