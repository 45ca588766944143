"""Pretrained proposals, and a whole simulation, beside transformers' pipeline on the same DETR."""

import io
from argparse import Namespace
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from common import Figure, run_command, timed, watching_memory
from PIL import Image
from speed_files import PRETRAINED_MODEL, cache_models
from transformers import pipeline

from yesbox import importing
from yesbox.formats import LabelledImage, read_dataset
from yesbox.transport import Stubs
from yesbox.v1.catalog_pb2 import CreateProjectRequest
from yesbox.v1.proposals_pb2 import GetProposalsRequest
from yesbox_services.learning.wire import corners
from yesbox_vision.boxes import Detections, as_boxes
from yesbox_vision.detectors.pretrained.detector import LONG_SIDE, MIN_SCORE
from yesbox_vision.evaluation.coco import EvaluatedImage, evaluate_coco
from yesbox_vision.sessions import images_at_once


def ap_of(images: Sequence[LabelledImage], found: Sequence[Detections]) -> float:
    """For a set of one class."""
    truths = (as_boxes([each.box for each in image.annotations]) for image in images)
    return evaluate_coco(
        EvaluatedImage(boxes, np.zeros(len(boxes), np.int64), own)
        for boxes, own in zip(truths, found, strict=True)
    ).ap


def by_the_service(images: Sequence[LabelledImage], workspace: Path) -> tuple[float, float]:
    """AP and seconds, with as many calls at once as mining makes."""
    with Stubs.local(workspace, services=("catalog", "oracle", "proposals")) as stubs:
        project_id = stubs.catalog.CreateProject(CreateProjectRequest(name="timed")).project.id
        stored = importing.upload(stubs, project_id, [(each.name, each.read()) for each in images])

        def people(**picture: Any) -> Detections:
            request = GetProposalsRequest(
                project_id=project_id, pretrained_model=PRETRAINED_MODEL, **picture
            )
            found = [
                p for p in stubs.proposals.GetProposals(request).proposals if p.label == "person"
            ]
            scores = [each.score for each in found]
            return Detections.of(corners(each.box for each in found), scores, [0] * len(found))

        people(picture=images[0].read())
        with ThreadPoolExecutor(images_at_once()) as pool:
            image_ids = [stored.image_ids[image.name] for image in images]
            found, seconds = timed(lambda: list(pool.map(lambda i: people(image_id=i), image_ids)))
    return ap_of(images, found), seconds


def by_the_pipeline(images: Sequence[LabelledImage], *, at_our_size: bool) -> tuple[float, float]:
    detect = pipeline("object-detection", PRETRAINED_MODEL)
    if at_our_size:
        size = detect.image_processor.size
        size["shortest_edge"] = size["longest_edge"] = LONG_SIDE

    def people(image: LabelledImage) -> Detections:
        found = detect(Image.open(io.BytesIO(image.read())), threshold=MIN_SCORE)
        found = [each for each in found if each["label"] == "person"]
        boxes = [list(each["box"].values()) for each in found]
        return Detections.of(boxes, [each["score"] for each in found], [0] * len(found))

    people(images[0])
    found, seconds = timed(lambda: list(map(people, images)))
    return ap_of(images, found), seconds


def measure_pretrained(options: Namespace, scratch: Path) -> Iterator[Figure]:
    cache_models()
    truth = options.data / "pennfudan"
    images = read_dataset(truth).images
    ap, seconds = by_the_service(images, scratch / "workspace")
    for at_our_size, setting, target in ((True, "our resolution", 2), (False, "its defaults", 6)):
        their_ap, their_seconds = by_the_pipeline(images, at_our_size=at_our_size)
        yield Figure(
            f"Proposals for pennfudan, against transformers' pipeline at {setting}",
            f"{their_seconds / seconds:.1f}× ({seconds:.0f} and {their_seconds:.0f} s), "
            f"AP {ap:.1f} and {their_ap:.1f}",
            f"≥ {target}×, within 1 AP",
            their_seconds / seconds >= target and ap >= their_ap - 1,
        )
    with watching_memory() as gigabytes:
        seconds = run_command("simulate", truth, "--start", "pretrained", "--out", scratch / "run")
    yield Figure(
        "All of `simulate` on pennfudan, against that one pass at its defaults",
        f"{seconds / their_seconds:.2f} of the time ({seconds:.0f} s)",
        "≤ 0.5",
        seconds / their_seconds <= 0.5,
    )
    most = max(gigabytes)
    yield Figure("Its greatest memory, all processes", f"{most:.2f} GB", "≤ 3 GB", most <= 3)
