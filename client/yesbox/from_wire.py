"""Turns protobuf messages into the SDK's dataclasses."""

from collections.abc import Callable
from datetime import UTC

from yesbox import oversight, tasks, types
from yesbox.class_table import ClassTable
from yesbox.errors import YesboxError
from yesbox.v1 import detection_pb2, oracle_pb2, resources_pb2, training_pb2


def _word(constant: str, prefix: str) -> str:
    """`ORIGIN_DRAWN` is "drawn"."""
    return constant.removeprefix(prefix).lower()


def _source(value: resources_pb2.Source.ValueType) -> types.Source | None:
    return types.Source(_word(resources_pb2.Source.Name(value), "SOURCE_")) if value else None


def box(message: resources_pb2.Box) -> types.Box:
    return types.Box(message.x1, message.y1, message.x2, message.y2)


def project(message: resources_pb2.Project) -> types.ProjectInfo:
    start = resources_pb2.Start.Name(message.start or resources_pb2.START_AUTO)
    return types.ProjectInfo(
        id=message.id,
        name=message.name,
        classes=tuple(
            types.ObjectClass(c.id, c.name, c.pretrained_label, c.guideline, c.source_label)
            for c in message.classes
        ),
        start=types.Start(_word(start, "START_")),
        detector=message.detector,
        pretrained_model=message.pretrained_model,
        seed=message.seed,
        image_count=message.image_count,
        precision=message.precision or None,
        votes=message.votes,
        check_share=message.check_share,
        source_project_id=message.source_project_id,
        merged_into=dict(message.merged_into),
    )


def image(message: resources_pb2.Image) -> types.Image:
    at = message.moment
    moment = types.Moment(at.clip, at.frame, at.seconds, at.live) if at.clip else None
    return types.Image(
        message.id, tuple(message.names), message.width, message.height, message.split, moment
    )


def label(message: resources_pb2.Label, classes: ClassTable) -> types.Label:
    return types.Label(
        id=message.id,
        class_name=classes.name_of(message.class_id),
        box=box(message.box),
        origin=types.Origin(_word(resources_pb2.Origin.Name(message.origin), "ORIGIN_")),
        reviewer=message.reviewer,
        source=_source(message.source),
        model_version=message.model_version or None,
        crowd=message.crowd,
        difficult=message.difficult,
    )


def scored_box(message: resources_pb2.ScoredBox, classes: ClassTable) -> types.ScoredBox:
    return types.ScoredBox(classes.name_of(message.class_id), box(message.box), message.score)


def image_labels(message: resources_pb2.ImageLabels, classes: ClassTable) -> types.ImageLabels:
    return types.ImageLabels(
        image_id=message.image_id,
        state=types.ImageState(_word(resources_pb2.ImageState.Name(message.state), "IMAGE_STATE_")),
        labels=tuple(label(entry, classes) for entry in message.labels),
        rejected=tuple(scored_box(entry, classes) for entry in message.rejected),
        undecided=tuple(scored_box(entry, classes) for entry in message.undecided),
        complete_classes=classes.names_of(message.complete_class_ids),
        present_classes=classes.names_of(message.present_class_ids),
    )


def progress(message: oracle_pb2.Progress, classes: ClassTable) -> types.Progress:
    return types.Progress(
        phase=types.Phase(_word(oracle_pb2.Phase.Name(message.phase), "PHASE_")),
        activity=message.activity,
        problem=message.problem,
        images=message.images,
        images_mined=message.images_mined,
        images_reviewed=message.images_reviewed,
        images_complete=message.images_complete,
        boxes=message.boxes,
        boxes_by_origin=dict(sorted(message.boxes_by_origin.items())),
        classes=tuple(
            types.ClassProgress(
                classes.name_of(entry.class_id), entry.boxes, entry.likely_candidates
            )
            for entry in message.classes
        ),
        crops_judged=message.crops_judged,
        likely_candidates=message.likely_candidates,
        estimated_remaining=message.estimated_remaining,
        log_position=message.log_position,
        model_version=message.model_version or None,
        tags=message.tags,
    )


def task(
    message: oracle_pb2.Task, classes: ClassTable, renderer_of: Callable[[str], tasks.Renderer]
) -> tasks.Task:
    images = {
        image_id: tasks.TaskImage(image_id, size.width, size.height, renderer_of(image_id))
        for image_id, size in message.image_sizes.items()
    }

    def crop(candidate: resources_pb2.Candidate) -> tasks.Crop:
        return tasks.Crop(
            id=candidate.id,
            image=images[candidate.image_id],
            class_name=classes.name_of(candidate.class_id),
            box=box(candidate.box),
            score=candidate.score,
            probability=candidate.probability,
            source=_source(candidate.source),
            model_version=candidate.model_version or None,
            track=candidate.track,
            look=candidate.look,
        )

    match message.WhichOneof("kind"):
        case "page":
            return tasks.Page(
                message.id,
                classes.name_of(message.page.class_id),
                tuple(map(crop, message.page.candidates)),
                message.page.corrections_invited,
                message.page.audit,
            )
        case "drawing":
            return tasks.Drawing(
                message.id,
                images[message.drawing.image_id],
                classes.names_of(message.drawing.class_ids),
                tuple(label(entry, classes) for entry in message.drawing.labels),
                message.drawing.sweep,
                tuple(scored_box(entry, classes) for entry in message.drawing.hints),
                classes.names_of(message.drawing.missed_class_ids),
            )
        case "correction":
            return tasks.Correction(message.id, crop(message.correction.candidate))
    raise YesboxError("The server sent a kind of task that this SDK lacks; upgrade yesbox.")


def job(message: training_pb2.Job) -> types.Job:
    return types.Job(
        id=message.id,
        state=types.JobState(_word(training_pb2.JobState.Name(message.state), "JOB_STATE_")),
        detector=message.detector,
        stage=message.stage,
        fraction_done=message.fraction_done,
        error=message.error,
        model_version=message.model_version or None,
        created=message.create_time.ToDatetime(UTC),
        seconds=message.seconds,
    )


def model(message: training_pb2.Model, classes: ClassTable) -> types.Model:
    return types.Model(
        version=message.version,
        detector=message.detector,
        in_use=message.in_use,
        class_names=classes.names_of(message.class_ids),
        log_position=message.log_position,
        training_images=message.training_images,
        training_boxes=message.training_boxes,
        held_out_ap50=message.held_out_ap50 if message.HasField("held_out_ap50") else None,
        note=message.note,
        created=message.create_time.ToDatetime(UTC),
        device=message.device,
        from_source=message.from_source,
        file_suffix=message.file_suffix or ".onnx",
    )


def detections(message: detection_pb2.DetectResponse, classes: ClassTable) -> types.ImageDetections:
    return types.ImageDetections(
        name=message.name,
        width=message.width,
        height=message.height,
        detections=tuple(scored_box(entry, classes) for entry in message.detections),
        refusal=message.refusal,
    )


def audit(message: oracle_pb2.Audit, classes: ClassTable) -> oversight.Audit:
    return oversight.Audit(
        number=message.number,
        state=oversight.AuditState(
            _word(oracle_pb2.AuditState.Name(message.state), "AUDIT_STATE_")
        ),
        precision=message.precision,
        model_version=message.model_version or None,
        sample_size=message.sample_size,
        accepted=message.accepted,
        most_wrong=message.most_wrong,
        classes=tuple(
            oversight.AuditCounts(classes.name_of(each.class_id), each.band, each.seen, each.wrong)
            for each in message.classes
        ),
    )
