"""One job's work: train on a snapshot, and judge the result against the model in use."""

import hashlib
import json
import sys
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Row

from yesbox.errors import NotReady
from yesbox.v1.proposals_pb2 import GetRegionsRequest
from yesbox.v1.resources_pb2 import Project
from yesbox.v1.training_pb2 import Model
from yesbox_services.learning import wire
from yesbox_services.learning.models import load_model
from yesbox_services.runtime.peers import get_project
from yesbox_services.runtime.service import Context
from yesbox_services.training import registry, snapshot
from yesbox_services.training.checkpoints import StoredCheckpoints
from yesbox_services.training.snapshot import Snapshot
from yesbox_services.training.validation import validate
from yesbox_vision import detectors
from yesbox_vision.boxes import Floats, scale_of
from yesbox_vision.detectors import TrainedModel
from yesbox_vision.detectors.course import Course, Effort
from yesbox_vision.detectors.lessons import LabelledImage, ReportProgress
from yesbox_vision.detectors.quick.model import QuickModel


@dataclass(frozen=True)
class Trained:
    description: Model
    promote: bool


def run_job(context: Context, job: Row[Any], report: ReportProgress) -> Trained:
    """Stores the model's parts; the caller records the version."""
    description = Model(
        detector=job.detector,
        object_key=f"{job.project_id}/models/{job.id}-{job.attempt}.zip",
        from_source=job.from_source,
    )
    project = get_project(context.stubs, job.project_id)
    if job.from_source and not project.source_project_id:
        model, promote = _from_the_rendered_street(project, description, report), True
    else:
        model, promote = _from_labels(context, job, project, description, report)
    description.class_ids.extend(model.class_ids)
    description.file_suffix = model.file_suffix
    torch = sys.modules.get("torch") if description.detector != "hog" else None
    description.device = "cuda" if torch and torch.cuda.is_available() else "cpu"
    description.create_time.GetCurrentTime()
    context.objects.put(description.object_key, model.to_bytes())
    return Trained(description, promote)


def _from_the_rendered_street(
    project: Project, description: Model, report: ReportProgress
) -> TrainedModel:
    from yesbox_vision.detectors.hog.virtual import virtual_pedestrians

    description.detector = "hog"
    description.note = "Trained on the rendered street alone."
    for each in project.classes:
        if each.source_label:
            return virtual_pedestrians(each.id, report)
    raise NotReady("The project's start has changed. Retry to go on.")


def _from_labels(
    context: Context, job: Row[Any], project: Project, description: Model, report: ReportProgress
) -> tuple[TrainedModel, bool]:
    report("Reading the answers", 0)
    checkpoints = StoredCheckpoints(context.objects, job)
    if job.from_source:
        labels = snapshot.take_source_snapshot(context, project)
    else:
        labels = snapshot.take_snapshot(
            context, project.id, checkpoints.log_position, for_a_round=_effort(job) == Effort.ROUND
        )
    with context.database.read() as connection:
        current = registry.in_use(connection, project.id)
    incumbent = load_model(context.objects, current) if current else None
    # A user's own job starts afresh, so that it forgets answers that were taken back.
    goes_on = bool(job.ticket and current and current.detector == job.detector)
    checkpoints.begin(
        log_position=labels.log_position,
        class_ids=labels.class_ids,
        images=len(labels.training),
        previous=current.version if current and goes_on else 0,
    )
    seed = hashlib.sha256(f"{project.seed} {labels.log_position}".encode()).digest()
    course = Course(
        labels.training,
        labels.class_ids,
        detectors.read_options(job.detector, json.loads(job.options)),
        lambda image, spec: labels.pictures.features(labels.images[image.key], spec),
        partial(_regions, context, labels),
        effort=_effort(job),
        seed=int.from_bytes(seed[:4]),
        previous=incumbent if goes_on else None,
        list_untouched=partial(snapshot.list_untouched, context, labels),
        report=report,
        checkpoints=checkpoints,
    )
    try:
        model = detectors.train(job.detector, course)
    except detectors.CannotLearn as error:
        raise NotReady(str(error)) from error
    description.log_position, description.training_images = labels.log_position, len(course.images)
    description.training_boxes = sum(len(image.boxes) for image in course.images)

    report("Checking it on held-out images", 1)
    # Every box that a synthetic set's model is judged on is one that it found itself.
    rival = None if current is None or current.from_source else incumbent
    promote = validate(model, rival, labels, description)
    description.note = " ".join([description.note, *course.notes])
    if promote and isinstance(incumbent, QuickModel) and isinstance(model, QuickModel):
        labels.pictures.drop_spare_slots(incumbent.spec, model.spec)
    return model, promote


def _effort(job: Row[Any]) -> Effort:
    if not job.ticket:
        return Effort.FULL
    return Effort.THOROUGH if job.thorough or job.from_source else Effort.ROUND


def _regions(
    context: Context,
    labels: Snapshot,
    image: LabelledImage,
    *,
    selective_search: bool,
    pretrained: bool,
    near: Floats | None,
) -> Floats:
    scale = scale_of(image.size_wh)
    request = GetRegionsRequest(
        project_id=labels.pictures.project_id,
        image_id=image.key,
        selective_search=selective_search,
        pretrained_model=labels.project.pretrained_model if pretrained else "",
        near=() if near is None else map(wire.as_message, near * scale),
    )
    return wire.corners(context.stubs.proposals.GetRegions(request).regions) / scale
