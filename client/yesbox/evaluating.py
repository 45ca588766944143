"""Scores a model: the detection service finds boxes, and the training service counts."""

from collections.abc import Callable, Iterator, Mapping

from yesbox import to_wire
from yesbox.class_table import ClassTable
from yesbox.detecting import detect_files
from yesbox.errors import InvalidInput
from yesbox.formats import Dataset, LabelledImage
from yesbox.formats.builder import class_key
from yesbox.transport import Stubs
from yesbox.types import ClassScore, Evaluation, MissRate, Model
from yesbox.v1 import resources_pb2, training_pb2

_PEDESTRIANS = ("person", "people", "pedestrian", "pedestrians")


def evaluate_model(
    stubs: Stubs,
    project_id: str,
    classes: ClassTable,
    model: Model,
    truth: Dataset,
    on_progress: Callable[[int, int], object] | None,
) -> Evaluation:
    # An image that nobody labelled would turn every object in it into a false alarm.
    labelled = {
        image.file: image
        for image in truth.images
        if image.file and (image.annotations or image.complete)
    }
    class_ids = {class_key(name): classes.id_of(name) for name in model.class_names}
    true_names = sorted({a.class_name for image in labelled.values() for a in image.annotations})
    unknown = tuple(name for name in true_names if class_key(name) not in class_ids)
    if len(unknown) == len(true_names):
        raise InvalidInput(
            f"The model knows {', '.join(model.class_names)}, but the labels have "
            f"{', '.join(true_names) or 'no box'}. Rename classes with --class-map OLD=NEW."
        )
    refused = dict(truth.summary.refused)
    pedestrian_ids = [class_ids[name] for name in _PEDESTRIANS if name in class_ids]
    requests = []
    results = detect_files(stubs, project_id, model.version, list(labelled))
    for done, (image, result) in enumerate(zip(labelled.values(), results, strict=True), 1):
        # A model may tell apart classes that have been merged since.
        for each in result.detections:
            each.class_id = classes.id_of(classes.name_of(each.class_id))
        if result.refusal:
            refused[image.name] = result.refusal
        else:
            labels = _true_labels(image, class_ids)
            requests.append(
                training_pb2.EvaluateRequest(
                    truth=labels, detections=result.detections, pedestrian_class_ids=pedestrian_ids
                )
            )
        if on_progress:
            on_progress(done, len(labelled))
    scores = stubs.training.Evaluate(iter(requests))
    return Evaluation(
        ap=scores.ap,
        ap50=scores.ap50,
        ap75=scores.ap75,
        classes=tuple(_class_score(each, classes) for each in scores.classes),
        model_version=model.version,
        images=len(requests),
        unknown_classes=unknown,
        refused=refused,
        voc07_ap=scores.voc07_ap,
        voc_ap=scores.voc_ap,
        errors=dict(sorted(scores.errors.items(), key=lambda error: (-error[1], error[0]))),
    )


def _class_score(score: training_pb2.ClassScore, classes: ClassTable) -> ClassScore:
    rate = score.miss_rate
    curve = tuple(rate.fppi), tuple(rate.miss_rate)
    return ClassScore(
        classes.name_of(score.class_id),
        score.ap,
        score.ap50,
        score.true_boxes,
        score.voc07_ap,
        score.voc_ap,
        MissRate(rate.average, rate.log_average, rate.reasonable, *curve)
        if score.HasField("miss_rate")
        else None,
    )


def _true_labels(
    image: LabelledImage, class_ids: Mapping[str, int]
) -> Iterator[resources_pb2.Label]:
    for each in image.annotations:
        if class_id := class_ids.get(class_key(each.class_name)):
            yield resources_pb2.Label(
                class_id=class_id,
                box=to_wire.box(each.box),
                crowd=each.crowd,
                difficult=each.difficult,
            )
