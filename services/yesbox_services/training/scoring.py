"""Scores detections against true boxes, by each of the field's rules."""

from collections.abc import Iterable

import numpy as np

from yesbox.v1 import training_pb2 as pb
from yesbox_services.learning.wire import as_detections
from yesbox_vision.evaluation.coco import EvaluatedImage, evaluate_coco
from yesbox_vision.evaluation.errors import error_breakdown
from yesbox_vision.evaluation.miss_rate import miss_rates
from yesbox_vision.evaluation.voc import voc_ap

# A curve has a point for every detection, and a plot needs few.
MAX_CURVE_POINTS = 200


def score(requests: Iterable[pb.EvaluateRequest]) -> pb.EvaluateResponse:
    images, pedestrian_ids = [], set[int]()
    for request in requests:
        images.append(_as_image(request))
        pedestrian_ids.update(request.pedestrian_class_ids)
    coco, voc = evaluate_coco(images), voc_ap(images)
    classes = [
        pb.ClassScore(
            class_id=id_,
            ap=each.ap,
            ap50=each.ap50,
            true_boxes=each.true_boxes,
            voc07_ap=voc.classes[id_].eleven_point,
            voc_ap=voc.classes[id_].all_point,
            miss_rate=_miss_rate(images, id_, reasonable=id_ in pedestrian_ids),
        )
        for id_, each in coco.classes.items()
    ]
    return pb.EvaluateResponse(
        ap=coco.ap,
        ap50=coco.ap50,
        ap75=coco.ap75,
        classes=classes,
        voc07_ap=voc.eleven_point,
        voc_ap=voc.all_point,
        errors=error_breakdown(images),
    )


def _as_image(request: pb.EvaluateRequest) -> EvaluatedImage:
    truth = as_detections(request.truth)
    return EvaluatedImage(
        truth.boxes,
        truth.labels,
        as_detections(request.detections),
        crowd=np.array([label.crowd for label in request.truth], bool),
        difficult=np.array([label.difficult for label in request.truth], bool),
    )


def _miss_rate(
    images: list[EvaluatedImage], class_id: int, *, reasonable: bool
) -> pb.MissRate | None:
    rates = miss_rates(images, class_id, reasonable=reasonable)
    if rates is None:
        return None
    step = len(rates.fppi) // MAX_CURVE_POINTS + 1
    return pb.MissRate(
        average=rates.average,
        log_average=rates.log_average,
        reasonable=reasonable,
        fppi=rates.fppi[::step],
        miss_rate=rates.miss_rate[::step],
    )
