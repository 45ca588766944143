"""Checks the GPU paths against the CPU, and takes the GPU's figures, on rendered streets.

python benchmarks/gpu.py

`--device cpu` runs the same code at a tiny size. It shows that the script works, and no more.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from common import describe_machine, print_row
from faster_rcnn_tags import read_photos
from torch.utils.data import DataLoader

from yesbox_vision import detectors
from yesbox_vision.boxes import Detections, box_iou
from yesbox_vision.detectors.course import Course, Effort
from yesbox_vision.detectors.faster_rcnn import network, training
from yesbox_vision.detectors.faster_rcnn.sampler import Sampler
from yesbox_vision.detectors.faster_rcnn.team import join_team
from yesbox_vision.detectors.quick.batched_backbone import BatchedBackbone
from yesbox_vision.detectors.quick.extractor import (
    Extractor,
    GpuExtractor,
    best_precision,
    extractor_for,
)
from yesbox_vision.detectors.quick.feature_spec import BACKBONE, FeatureSpec
from yesbox_vision.evaluation.coco import evaluate_coco
from yesbox_vision.inference import open_exported
from yesbox_vision.sessions import images_at_once, inference_device, onnxruntime
from yesbox_vision.studies.meethal.photos import Photo
from yesbox_vision.studies.meethal.runs import Arm, Study
from yesbox_vision.virtual_world import write_street_dataset


@dataclass(frozen=True)
class Size:
    photos: int
    feature_passes: int
    quick: dict[str, str]
    faster_rcnn: dict[str, str]


FULL = Size(200, 20, {}, {"steps": "600"})
SMOKE = Size(8, 1, {"steps": "4", "refiner": "false"}, {"steps": "6", "short_side": "96"})
COMPARED_DETECTIONS = 5


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def steady_seconds(step_ends: Sequence[float]) -> float:
    """Of one step, in the second half: the first chooses kernels and fills caches.

    Every step waits for the GPU somewhere, so the clock need not.
    """
    return float(np.diff(step_ends[len(step_ends) // 2 :]).mean())


def feature_rate(photos: Sequence[Photo]) -> float:
    spec = FeatureSpec(precision=best_precision())
    extractor = extractor_for(spec)

    def extract(photo: Photo) -> None:
        extractor.image_features(photo.pixels(spec.working_side))

    with ThreadPoolExecutor(images_at_once()) as pool:
        for _ in ("to warm up", "to measure"):
            started = now()
            list(pool.map(extract, photos))
    return len(photos) / (now() - started)


def check_features(photo: Photo) -> bool:
    """Whether torch in half precision gives the exported graph's features, whole and in tiles."""
    errors, backbone = [], BatchedBackbone(BACKBONE, join_team().device)
    for cells in (32, 64):
        spec = FeatureSpec(cells, "fp32")
        found, wanted = (
            each.image_features(photo.pixels()).astype(np.float32)
            for each in (GpuExtractor(spec, backbone), Extractor(spec))
        )
        errors.append(float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted)))
    print_row("Features: error against the exported graph", f"{max(errors):.3f}", "≤ 0.05")
    return max(errors) <= 0.05


def check_export(name: str, model: detectors.TrainedModel, study: Study) -> bool:
    """Whether ONNX Runtime finds the same on the device in use as on the CPU."""
    exported = model.export(study.class_names)
    on_device = open_exported(exported)
    if inference_device() == "cpu":
        scores = evaluate_coco(p.beside(on_device.detect(p.pixels())) for p in study.test)
        print_row(f"{name}: AP50 of its export; CUDA provider not run", f"{scores.ap50:.1f}", "")
        return True
    on_cpu = onnxruntime.InferenceSession(exported, providers=["CPUExecutionProvider"])
    found = [on_device.detect(photo.pixels()) for photo in study.test]
    wanted = [Detections(*on_cpu.run(None, {"image": p.pixels()})) for p in study.test]
    ours, theirs = (evaluate_coco(map(Photo.beside, study.test, each)) for each in (found, wanted))
    overlaps = [
        box_iou(cpu.boxes[:COMPARED_DETECTIONS], device.boxes).max(axis=1, initial=0)
        for cpu, device in zip(wanted, found, strict=True)
    ]
    lowest = np.percentile(np.concatenate([[1], *overlaps]), 5)
    print_row(f"{name}: AP50 there and on the CPU", f"{ours.ap50:.1f}, {theirs.ap50:.1f}", "± 1")
    print_row(f"{name}: IoU with the CPU's boxes, 5th percentile", f"{lowest:.3f}", "≥ 0.95")
    return bool(abs(ours.ap50 - theirs.ap50) <= 1 and lowest >= 0.95)


def check_torch(model: detectors.TrainedModel, course: Course, photo: Photo) -> bool:
    """Whether the network gives the same maps on the GPU in mixed precision as on the CPU."""
    course, device = replace(course, previous=model), join_team().device
    plan = training.plan_for(course, course.options, join_team())
    backbone = training.starting_network(course, course.options, plan).backbone.eval()
    pixels = torch.from_numpy(photo.pixels()[:256, :256]).permute(2, 0, 1)[None] / 64 - 2
    with torch.no_grad():
        wanted = backbone(pixels)["0"]
        with torch.autocast(device.type, training.half_precision(plan, device) or torch.bfloat16):
            found = backbone.to(device)(pixels.to(device))["0"].float().cpu()
    error = float((found - wanted).norm() / wanted.norm())
    print_row("faster-rcnn: error of its maps in mixed precision", f"{error:.3f}", "≤ 0.05")
    return error <= 0.05


def train_timed(course: Course) -> tuple[detectors.TrainedModel, float, float]:
    """The model, the seconds of a step, and the share of them in sampling and propagation."""
    step_ends, spent = [], []

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = method(*arguments)
            spent.append(time.perf_counter() - started)
            return result

        return call

    with patch.multiple(Sampler, sample=timed(Sampler.sample), update=timed(Sampler.update)):
        model = training.train(course, lambda *_: step_ends.append(time.perf_counter()))
    step = steady_seconds(step_ends)
    return model, step, 2 * float(np.mean(spent[len(spent) // 2 :])) / step


def load_plainly(photos: list[Photo]) -> list[tuple[torch.Tensor, ...]]:
    arrays = ((p.pixels().transpose(2, 0, 1), p.boxes, p.labels + 1) for p in photos)
    return [tuple(map(torch.from_numpy, each)) for each in arrays]


def plain_step_seconds(course: Course, photos: Sequence[Photo]) -> float:
    """torchvision's own fp32 loop, on the same network, sizes, batch and count of regions."""
    device, plan = join_team().device, training.plan_for(course, course.options, join_team())
    net = training.starting_network(course, course.options, plan).to(device)
    net.transform.min_size = plan.short_sides
    net.roi_heads.fg_bg_sampler.batch_size_per_image = plan.regions_an_image
    network.start_training(net)
    optimiser = torch.optim.SGD([w for w in net.parameters() if w.requires_grad], 1e-4, 0.9)
    drawn = [photos[n % len(photos)] for n in range(min(plan.steps, 100) * plan.batch)]
    workers, step_ends = 4 * (device.type == "cuda"), []
    for batch in DataLoader(drawn, plan.batch, collate_fn=load_plainly, num_workers=workers):
        images = [pixels.to(device) / 255 for pixels, _, _ in batch]
        targets = [{"boxes": b.to(device), "labels": c.to(device)} for _, b, c in batch]
        optimiser.zero_grad()
        sum(net(images, targets).values()).backward()
        optimiser.step()
        step_ends.append(time.perf_counter())
    return steady_seconds(step_ends)


def measure(folder: Path, size: Size) -> bool:
    write_street_dataset(folder / "street", size.photos)
    names, photos = read_photos(folder / "street", None)
    test, photos = photos[: size.photos // 4], photos[size.photos // 4 :]
    print_row("Figure", "Measured", "Target")
    rate = feature_rate([*photos] * size.feature_passes)
    print_row("Features from JPEG, images a second", f"{rate:.0f}", "≥ 1,000")

    study = Study(folder, names, test, "quick", size.quick)
    course = replace(study.course(Arm("quick", photos)), effort=Effort.ROUND)
    first, started = detectors.train("quick", course), now()
    model = detectors.train("quick", replace(course, previous=first))
    print_row("quick: a round's training, features cached", f"{now() - started:.1f} s", "≤ 3 s")
    agree = [check_features(test[0]), check_export("quick", model, study)]

    study = Study(folder, names, test, "faster-rcnn", size.faster_rcnn)
    course = study.course(Arm("faster-rcnn", photos[::2], photos[1::2]))
    model, step, share = train_timed(course)
    plain = plain_step_seconds(course, photos)
    times = f"{plain / step:.2f}× ({1000 * step:.0f} and {1000 * plain:.0f} ms a step)"
    print_row("faster-rcnn: speed against torchvision's plain loop", times, "≥ 2×")
    print_row("faster-rcnn: sampling and propagation in a step", f"{share:.1%}", "< 5%")
    agree += [check_export("faster-rcnn", model, study), check_torch(model, course, test[0])]
    return all(agree)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    device = parser.parse_args().device
    if device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    elif not torch.cuda.is_available():
        sys.exit("There is no GPU here. To see that the script runs, use --device cpu.")
    card = torch.cuda.get_device_name() if device == "cuda" else "no GPU, so these are no figures"
    print(f"{describe_machine()}; {card}; ONNX Runtime on {inference_device()}")
    with tempfile.TemporaryDirectory() as folder:
        agree = measure(Path(folder), FULL if device == "cuda" else SMOKE)
    if not agree:
        sys.exit("The GPU and the CPU disagree.")
    if inference_device() != device:
        sys.exit("ONNX Runtime did not use the GPU, so its CUDA provider was not checked.")


if __name__ == "__main__":
    main()
