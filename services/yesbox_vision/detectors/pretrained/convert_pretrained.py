"""Converts a transformers detector to ONNX: an RGB image in; boxes and class scores out."""

from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from yesbox_vision.conversion import export_network, run_converter
from yesbox_vision.detectors.pretrained.detector import LONG_SIDE
from yesbox_vision.detectors.pretrained.in_int8 import in_int8
from yesbox_vision.graph_images import as_planes, grid_for, resize
from yesbox_vision.graphs import FLOAT, UINT8, Graph
from yesbox_vision.model_cache import ModelUnavailable, model_file

# Sides are multiples of this, the coarsest stride among the usual backbones.
STRIDE = 32


class ScoredQueries(nn.Module):
    """Pixels (1, 3, H, W) from 0 to 255 in; xyxy from 0 to 1 and (queries, classes) scores out."""

    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__()
        self.model = model
        normalises = processor.do_normalize
        self.scale = processor.rescale_factor if processor.do_rescale else 1.0
        self.mean = torch.tensor(processor.image_mean if normalises else [0.0] * 3).view(3, 1, 1)
        self.deviation = torch.tensor(processor.image_std if normalises else [1.0] * 3).view(
            3, 1, 1
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(pixel_values=(pixels * self.scale - self.mean) / self.deviation)
        logits = output.logits[0]
        centres, sides = output.pred_boxes[0].split(2, dim=1)
        # DETR and YOLOS add a "no object" class; their successors score each class alone.
        has_no_object = logits.shape[1] > self.model.config.num_labels
        scores = logits.softmax(dim=1)[:, :-1] if has_no_object else logits.sigmoid()
        return torch.cat([centres - sides / 2, centres + sides / 2], dim=1).clamp(0, 1), scores


def load_detector(name: str) -> tuple[ScoredQueries, tuple[int, int] | None]:
    """The network, and its height and width if it takes only one size."""
    for file_name in ("config.json", "preprocessor_config.json"):
        model_file(name, file_name)
    folder: Path = model_file(name, "model.safetensors").parent
    try:
        processor = AutoImageProcessor.from_pretrained(folder)
        model = AutoModelForObjectDetection.from_pretrained(
            folder, use_safetensors=True, attn_implementation="eager"
        )
    except (ValueError, OSError) as error:
        raise ModelUnavailable(
            f"transformers cannot load {name} as an object detector ({str(error).splitlines()[0]})"
            " Choose another with --pretrained-model, or use --start examples."
        ) from error
    height, width = processor.size.get("height"), processor.size.get("width")
    return ScoredQueries(model, processor).eval(), (height, width) if height and width else None


def convert(name: str, precision: str) -> onnx.ModelProto:
    detector, fixed_size = load_detector(name)
    example = torch.zeros(1, 3, *(fixed_size or (LONG_SIDE - 5 * STRIDE, LONG_SIDE)))
    network = export_network(detector, [example], [() if fixed_size else (2, 3)])

    graph = Graph()
    planes = as_planes(graph, graph.input("image", UINT8, ["height", "width", 3]))
    size = fixed_size or graph.Mul(grid_for(graph, planes, LONG_SIDE // STRIDE), STRIDE)
    boxes, scores = graph.call(network, resize(graph, planes, size))
    graph.output("boxes", boxes, FLOAT, ["queries", 4])
    graph.output("scores", scores, FLOAT, ["queries", "classes"])
    return in_int8(graph.model()) if precision == "int8" else graph.model()


if __name__ == "__main__":
    run_converter(convert)
