"""One job's work: train on a snapshot, and judge the result against the model in use."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row

from yesbox.v1.training_pb2 import Model
from yesbox_services.learning.models import load_model
from yesbox_services.learning.pictures import Pictures
from yesbox_services.runtime.service import Context
from yesbox_services.training import registry
from yesbox_services.training.snapshot import Snapshot, take_snapshot
from yesbox_vision.boxes import Detections
from yesbox_vision.detectors.course import Course, Effort, LoadFeatures
from yesbox_vision.detectors.lessons import LabelledImage, ReportProgress
from yesbox_vision.detectors.quick.model import QuickModel
from yesbox_vision.detectors.quick.options import Options
from yesbox_vision.detectors.quick.runner import QuickRunner
from yesbox_vision.detectors.quick.training import train, training_device
from yesbox_vision.evaluation.coco import EvaluatedImage, evaluate_coco
from yesbox_vision.evaluation.promotion import outcomes, scorable, shows_harm
from yesbox_vision.sessions import images_at_once

MIN_HELD_OUT_BOXES = 20
MIN_HELD_OUT_IMAGES = 5
MAX_HELD_OUT_IMAGES = 100


@dataclass(frozen=True)
class Trained:
    description: Model
    promote: bool


def run_job(context: Context, job: Row[Any], report: ReportProgress) -> Trained:
    """Stores the model's parts; the caller records the version."""
    report("Reading the answers", 0)
    snapshot = take_snapshot(context, job.project_id)
    with context.database.read() as connection:
        current = registry.in_use(connection, job.project_id)
    incumbent = load_model(context.objects, current.object_key) if current else None
    pictures = Pictures(context, job.project_id)
    load_features: LoadFeatures = lambda image, spec: pictures.features(  # noqa: E731
        snapshot.images[image.key], spec
    )
    seed = hashlib.sha256(f"{snapshot.project.seed} {snapshot.log_position}".encode()).digest()
    model = train(
        Course(
            snapshot.training,
            snapshot.class_ids,
            Options(),
            load_regions=None,
            # A user's own job starts afresh, so that it forgets answers that were taken back.
            previous=incumbent if job.ticket else None,
            effort=_effort(job),
            seed=int.from_bytes(seed[:4]),
            load_features=load_features,
            report=report,
        )
    )
    description = Model(
        detector=job.detector,
        log_position=snapshot.log_position,
        training_images=len(snapshot.training),
        training_boxes=sum(len(image.boxes) for image in snapshot.training),
        class_ids=model.class_ids,
        object_key=f"{job.project_id}/models/{job.id}-{job.attempt}.zip",
        device=training_device().type,
    )
    description.create_time.GetCurrentTime()
    report("Checking it on held-out images", 1)
    promote = _validate(model, incumbent, snapshot, load_features, description)
    if promote and incumbent:
        pictures.drop_spare_slots(incumbent.spec, model.spec)
    context.objects.put(description.object_key, model.to_bytes())
    return Trained(description, promote)


def _effort(job: Row[Any]) -> Effort:
    if not job.ticket:
        return Effort.FULL
    return Effort.THOROUGH if job.thorough else Effort.ROUND


def _validate(
    model: QuickModel,
    incumbent: QuickModel | None,
    snapshot: Snapshot,
    load_features: LoadFeatures,
    description: Model,
) -> bool:
    """Notes the result in `description`, and returns whether to put the model in use."""
    images = snapshot.held_out[:MAX_HELD_OUT_IMAGES]
    boxes = sum(len(image.boxes) for image in images)
    if boxes < MIN_HELD_OUT_BOXES or len(images) < MIN_HELD_OUT_IMAGES:
        description.note = f"Not validated: only {boxes} boxes in {len(images)} held-out images."
        return True

    def detect(detector: QuickModel) -> list[Detections]:
        runner = QuickRunner(detector)
        labels = [snapshot.class_ids.index(class_id) for class_id in detector.class_ids]

        def in_image(image: LabelledImage) -> Detections:
            found = runner.propose(load_features(image, detector.spec)).as_detections()
            return Detections.of(found.boxes, found.scores, [labels[i] for i in found.labels])

        with ThreadPoolExecutor(images_at_once()) as pool:
            return list(pool.map(in_image, images))

    found = detect(model)
    description.held_out_ap50 = evaluate_coco(
        EvaluatedImage(image.boxes, image.labels, scorable(detections, image))
        for detections, image in zip(found, images, strict=True)
    ).ap50
    description.note = f"Validated on {boxes} boxes in {len(images)} held-out images."
    if incumbent is None:
        return True
    new, old = (list(map(outcomes, each, images)) for each in (found, detect(incumbent)))
    if shows_harm(new, old):
        description.note = f"Not put in use: worse than the last on {boxes} held-out boxes."
        return False
    return True
