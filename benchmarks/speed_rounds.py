"""A round of the loop, and the memory that it takes, from 300 images to 100,000."""

import io
import itertools
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from common import Figure, watching_memory
from PIL import Image
from seeding import WIDTH, Boxes, Seeder

import yesbox
from yesbox.types import Box
from yesbox.v1.resources_pb2 import ORIGIN_DRAWN, ORIGIN_VERIFIED
from yesbox_services.learning.pictures import Pictures
from yesbox_services.oracle import round_images, tables
from yesbox_services.oracle.scope import prepared
from yesbox_services.runtime.objects import image_key
from yesbox_services.runtime.objects.files import FileStore
from yesbox_services.runtime.settings import Settings
from yesbox_vision.detectors.quick.extractor import Features, extractor_for
from yesbox_vision.detectors.quick.feature_spec import FeatureSpec, cells_for
from yesbox_vision.virtual_world import CLASS_NAMES, render_street

STREETS = 40
DRAWN_IMAGES, JUDGED_SHARE = 6, 0.6
# Of the images that wait to be mined, so many have their features cached.
NEXT_MINED = 120
# So that the backbone runs, and takes its memory, in the small projects as in the large ones.
UNCACHED_EVERY = 12
PATIENCE_SECONDS = 600


class Street(NamedTuple):
    file: Path
    boxes: Boxes
    features: Features


def render_streets(folder: Path) -> tuple[list[Street], FeatureSpec]:
    scenes = list(map(render_street, range(STREETS)))
    boxes, labels = (np.concatenate([getattr(s, n) for s in scenes]) for n in ("boxes", "labels"))
    spec = FeatureSpec(cells_for(boxes, labels, np.full(len(boxes), WIDTH)))
    streets = []
    for number, scene in enumerate(scenes):
        Image.fromarray(scene.image).save(buffer := io.BytesIO(), "JPEG", quality=90)
        (file := folder / f"{number}.jpg").write_bytes(buffer.getvalue())
        class_ids, boxes = (scene.labels + 1).tolist(), map(Box._make, scene.boxes.tolist())
        features = extractor_for(spec).image_features(scene.image)
        streets.append(Street(file, list(zip(class_ids, boxes, strict=True)), features))
    return streets, spec


def seed(workspace: Path, image_count: int, streets: list[Street], spec: FeatureSpec) -> Seeder:
    """Its images are those few streets, over and over."""
    seeder = Seeder(workspace, CLASS_NAMES, image_count)
    street_of = {i.id: street for i, street in zip(seeder.images, itertools.cycle(streets))}
    for image_id, street in street_of.items():
        path = seeder.workspace.objects / image_key(seeder.project.id, image_id)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(street.file)
    judged = list(street_of)[: int(JUDGED_SHARE * image_count)]
    drawn, verified = judged[:DRAWN_IMAGES], judged[DRAWN_IMAGES:]
    seeder.accept({id_: street_of[id_].boxes for id_ in drawn}, ORIGIN_DRAWN, complete=True)
    seeder.accept({id_: street_of[id_].boxes for id_ in verified}, ORIGIN_VERIFIED)

    with seeder.oracle() as scope:
        fresh = prepared(tables.images, tables.images.c.id).where(~tables.images.c.touched)
        next_mined = scope.column(fresh.order_by(tables.images.c.turn).limit(NEXT_MINED))
        cached = {*next_mined, *(round_images.choose(scope) or judged)}
    context = SimpleNamespace(objects=FileStore(seeder.workspace.objects), settings=Settings())
    pictures = Pictures(context, seeder.project.id)
    for image in seeder.images:
        if image.id in cached and image.position % UNCACHED_EVERY:
            pictures.keep_features(image, spec, street_of[image.id].features)
    return seeder


def page_from(project: yesbox.Project, version: int) -> yesbox.Page:
    """Waits for that model, and says yes to any older pages until there is one of its own."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if any(model.version == version for model in project.models()):
            task = project.next_task()
            if isinstance(task, yesbox.Page):
                if any(crop.model_version == version for crop in task.crops):
                    return task
                project.answer_page(task, [True] * len(task.crops))
                continue
        time.sleep(0.2)
    raise TimeoutError(project.progress())


def time_a_round(seeder: Seeder) -> float:
    """The first training fits the refiner. The second is timed."""
    with yesbox.local(seeder.workspace.root) as client:
        project = client.get_project("default")
        project.next_task()
        page = page_from(project, 1)
        while not isinstance(
            extra := project.next_task(wait_for_learning=True, held=[page]), yesbox.Page
        ):
            time.sleep(0.2)
        project.release(extra)
        with seeder.oracle() as scope:
            # So that the next answer is the one that makes a round due.
            scope.state.trained_lessons, scope.state.reviewer_waits = 0, False
        started = time.perf_counter()
        project.answer_page(page, [True] * len(page.crops))
        page_from(project, 2)
        return time.perf_counter() - started


def measure_rounds(options: Namespace, scratch: Path) -> Iterator[Figure]:
    streets, spec = render_streets(scratch)
    seconds, gigabytes = {}, {}
    for image_count in (300, 1000, 30_000, 100_000):
        seeder = seed(scratch / f"of-{image_count}", image_count, streets, spec)
        with watching_memory() as samples:
            seconds[image_count] = time_a_round(seeder)
        gigabytes[image_count] = max(samples)
    yield Figure(
        "A round, from its verdict to the new model's page: at 300, 1,000, 30,000, 100,000 images",
        ", ".join(f"{each:.1f}" for each in seconds.values()) + " s",
        "≤ 15 s",
        max(seconds.values()) <= 15,
    )
    yield Figure(
        "The services' greatest memory in those four runs",
        ", ".join(f"{each:.2f}" for each in gigabytes.values()) + " GB",
        "≤ 3 GB, flat",
        max(gigabytes.values()) <= 3 and gigabytes[100_000] <= 1.1 * gigabytes[1000],
    )
