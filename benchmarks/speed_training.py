"""From labelled images to a detector, beside fine-tuning torchvision's Faster R-CNN.

yesbox trains once, with its defaults, from an empty workspace. The peer trains on the same images,
and is scored on the held-out ones now and then, off the clock. Its time is that of the last check
before it scores as high, so the ratio is a lower bound.
"""

import math
import random
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from common import Figure, timed
from safetensors.torch import load_file
from speed_files import cache_models
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

import yesbox
from yesbox.formats import Dataset, LabelledImage, read_dataset
from yesbox.simulation import split_dataset
from yesbox_vision.boxes import Detections, as_boxes
from yesbox_vision.evaluation.coco import EvaluatedImage, evaluate_coco
from yesbox_vision.images import decode_image
from yesbox_vision.model_cache import model_file

PEER_WEIGHTS = "timm/resnet18.tv_in1k"
# Its defaults of 800 pixels and 512 regions would leave it a quarter of the steps on a CPU.
PEER_SETTINGS = {"min_size": 416, "max_size": 640, "box_batch_size_per_image": 128}
LEARNING_RATE, WARM_UP = 0.005, 0.05
CHECKS = 10

Example = tuple[torch.Tensor, dict[str, torch.Tensor]]


def as_example(image: LabelledImage, class_names: Sequence[str]) -> Example:
    pixels = decode_image(image.read(), min_long_side=PEER_SETTINGS["max_size"])
    boxes = as_boxes([each.box for each in image.annotations]) * pixels.shape[1] / image.width
    labels = [class_names.index(each.class_name) + 1 for each in image.annotations]
    target = {"boxes": torch.from_numpy(boxes), "labels": torch.tensor(labels, dtype=torch.int64)}
    return torch.from_numpy(pixels).permute(2, 0, 1), target


def mirrored(pixels: torch.Tensor, target: dict[str, torch.Tensor]) -> Example:
    boxes = target["boxes"].clone()
    boxes[:, [0, 2]] = pixels.shape[2] - boxes[:, [2, 0]]
    return pixels.flip(2), target | {"boxes": boxes}


def fine_tune(pool: Dataset, test: Dataset, seconds: float) -> Iterator[float]:
    """SGD on one image a step, with a warm-up and a cosine. Yields AP50 at even intervals."""
    torch.manual_seed(0)
    chance, started = random.Random(0), time.perf_counter()
    backbone = resnet_fpn_backbone(backbone_name="resnet18", weights=None, trainable_layers=3)
    weights = load_file(model_file(PEER_WEIGHTS, "model.safetensors"))
    backbone.body.load_state_dict({name: weights[name] for name in backbone.body.state_dict()})
    network = FasterRCNN(backbone, len(pool.class_names) + 1, **PEER_SETTINGS).train()
    trained = [each for each in network.parameters() if each.requires_grad]
    optimiser = torch.optim.SGD(trained, LEARNING_RATE, momentum=0.9, weight_decay=1e-4)
    examples = [as_example(image, pool.class_names) for image in pool.images]
    checks = 0
    while checks < CHECKS:
        if (done := (time.perf_counter() - started) / seconds) >= (checks + 1) / CHECKS:
            score, pause = timed(lambda: peer_ap50(network.eval(), test))
            yield score
            network.train()
            checks, started = checks + 1, started + pause
            continue
        rate = LEARNING_RATE * min(done / WARM_UP, 1) * (1 + math.cos(math.pi * done)) / 2
        optimiser.param_groups[0]["lr"] = rate
        example = chance.choice(examples)
        pixels, target = mirrored(*example) if chance.random() < 0.5 else example
        optimiser.zero_grad()
        sum(network([pixels / 255], [target]).values()).backward()
        torch.nn.utils.clip_grad_norm_(trained, 10)
        optimiser.step()


@torch.no_grad()
def peer_ap50(network: FasterRCNN, test: Dataset) -> float:
    evaluated = []
    for image in test.images:
        pixels, target = as_example(image, test.class_names)
        (found,) = network([pixels / 255])
        detections = Detections.of(*(found[key].numpy() for key in ("boxes", "scores", "labels")))
        truth = (np.asarray(target[key]) for key in ("boxes", "labels"))
        evaluated.append(EvaluatedImage(*truth, detections))
    return evaluate_coco(evaluated).ap50


def train_ours(pool: Dataset, test: Dataset, workspace: Path) -> tuple[float, float]:
    """AP50, and the seconds from before the services start."""
    started = time.perf_counter()
    with yesbox.local(workspace) as client:
        project = client.create_project("timed", start="examples")
        project.import_dataset(pool).wait()
        project.train().wait()
        seconds = time.perf_counter() - started
        return project.evaluate(test).ap50, seconds


def measure_training(options: Namespace, scratch: Path) -> Iterator[Figure]:
    cache_models()
    for name in ("pennfudan", "chess"):
        pool, test = split_dataset(read_dataset(options.data / name), 0.3, 0)
        pool = replace(pool, images=tuple(replace(image, split="train") for image in pool.images))
        ap50, seconds = train_ours(pool, test, scratch / name)
        their_seconds, scores = 0.0, []
        for score in fine_tune(pool, test, 60 * options.peer_minutes):
            scores.append(f"{score:.1f}")
            if score >= ap50:
                break
            their_seconds += 60 * options.peer_minutes / CHECKS
        yield Figure(
            f"From the images of {name} to a detector, against Faster R-CNN",
            f"at least {their_seconds / seconds:.1f}× sooner: {ap50:.1f} AP50 in {seconds:.0f} s, "
            f"which the peer lacked after {their_seconds:.0f} s (it had {', '.join(scores)})",
            "≥ 20×",
            their_seconds / seconds >= 20,
        )
