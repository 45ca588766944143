"""Boxes that come from a person's hand or from an import, rather than from a verdict."""

import hashlib
import math
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Row

from yesbox.errors import InvalidInput, NotFound
from yesbox.types import Box
from yesbox.v1 import oracle_pb2 as pb
from yesbox.v1 import resources_pb2 as resources
from yesbox_services.oracle import images, queue
from yesbox_services.oracle.geometry import box_message, box_of, checked_box
from yesbox_services.oracle.scope import Scope, prepared
from yesbox_services.oracle.tables import log
from yesbox_services.oracle.verdict_log import Kind, Writer, recording, standing_facts
from yesbox_services.runtime.origins import UNSEEN

# Two boxes of a class that overlap this much are one object, whatever a format's rounding did.
SAME_BOX_IOU = 0.8
IMPORT_REVIEWER = "import"
# In place of a task id. An image that is added again after this starts afresh.
DELETION = "deletion"


def holds_box(
    entries: Iterable[Row[Any]], box: Box, class_id: int, min_iou: float = SAME_BOX_IOU
) -> bool:
    return any(
        entry.kind == Kind.ACCEPTED
        and entry.class_id == class_id
        and box.iou(box_of(entry)) >= min_iou
        for entry in entries
    )


def edit_image(scope: Scope, request: pb.EditImageRequest) -> resources.ImageLabels:
    edit_id = f"edit {request.request_id or uuid.uuid4().hex}"
    if not scope.exists(log, log.c.task_id == edit_id):
        with recording(scope, edit_id, request.reviewer) as writer:
            apply_edit(scope, writer, request.image_id, request.edit, scope.class_ids)
        queue.drop_settled(scope, writer.image_ids)
    return images.describe(scope, [request.image_id])[0]


def apply_edit(
    scope: Scope, writer: Writer, image_id: str, edit: pb.ImageEdit, class_ids: Sequence[int]
) -> None:
    """`class_ids` are those that `edit.complete` speaks of."""
    image = images.get_many(scope, [image_id])[image_id]
    facts = standing_facts(scope, [image_id])[image_id]
    held = {str(fact.position): fact for fact in facts if fact.kind == Kind.ACCEPTED}

    def take(label_id: str) -> Row[Any]:
        if label_id not in held:
            raise NotFound(f"The image has no box {label_id!r} any more; load it again.")
        writer.withdraw(held[label_id])
        return held.pop(label_id)

    for label_id in edit.removed_label_ids:
        removed = take(label_id)
        # Otherwise the next model would propose it again.
        writer.add(Kind.REJECTED, image_id, class_id=removed.class_id, **box_of(removed)._asdict())
    for label in edit.put:
        fields = _label_fields(scope, label, image) | {"origin": resources.ORIGIN_DRAWN}
        if label.id:
            old = take(label.id)
            fields |= {name: getattr(old, name) for name in _KEPT_BY_A_CORRECTION}
            # A new class alone does not make a detector's box exact.
            moved = box_of(old) != checked_box(label.box, image)
            seen = resources.ORIGIN_VERIFIED if old.origin in UNSEEN else old.origin
            fields["origin"] = resources.ORIGIN_CORRECTED if moved else seen
        writer.add(Kind.ACCEPTED, image_id, **fields)

    if edit.HasField("complete"):
        complete = {fact.class_id: fact for fact in facts if fact.kind == Kind.COMPLETE}
        for class_id in class_ids:
            if edit.complete and class_id not in complete:
                writer.add(Kind.COMPLETE, image_id, class_id=class_id)
            elif not edit.complete and class_id in complete:
                writer.withdraw(complete[class_id])


_KEPT_BY_A_CORRECTION = ("source", "model_version", "candidate_id", "crowd", "difficult")


def import_labels(scope: Scope, imported: Sequence[pb.ImportedImage]) -> pb.ImportLabelsResponse:
    sizes = images.get_many(scope, {image.image_id for image in imported})
    labels_added = 0
    for batch in _without_repeated_images(imported):
        # Withdrawn entries too: importing again must not bring back what a reviewer removed.
        history: dict[str, list[Row[Any]]] = defaultdict(list)
        query = prepared(log).where(log.c.image_id.in_([image.image_id for image in batch]))
        for entry in sorted(scope.rows(query), key=lambda entry: entry.position):
            history[entry.image_id].append(entry)
            if entry.task_id == DELETION:
                history[entry.image_id].clear()
        with recording(scope, "import", IMPORT_REVIEWER) as writer:
            for image in batch:
                size, entries = sizes[image.image_id], history[image.image_id]
                labels_added += _import_image(scope, writer, image, size, entries)
        queue.drop_settled(scope, writer.image_ids)
    predictions = [
        _as_candidate(scope, prediction, sizes[image.image_id])
        for image in imported
        for prediction in image.predictions
    ]
    return pb.ImportLabelsResponse(
        labels_added=labels_added, predictions_added=queue.add(scope, predictions)
    )


def offer_candidates(scope: Scope, request: pb.OfferCandidatesRequest) -> None:
    image = images.get_many(scope, [request.image_id])[request.image_id]
    for candidate in request.candidates:
        scored = resources.ScoredBox(
            class_id=candidate.class_id, box=candidate.box, score=candidate.probability
        )
        checked = _as_candidate(scope, scored, image)
        candidate.id, candidate.image_id = checked.id, image.id
        candidate.probability = checked.probability
        candidate.box.CopyFrom(checked.box)
    queue.add(scope, request.candidates)


def _without_repeated_images(imported: Sequence[pb.ImportedImage]) -> list[list[pb.ImportedImage]]:
    """Two files may hold the same picture; the second must see what the first has added."""
    batches: dict[int, list[pb.ImportedImage]] = defaultdict(list)
    seen: dict[str, int] = defaultdict(int)
    for image in imported:
        batches[seen[image.image_id]].append(image)
        seen[image.image_id] += 1
    return list(batches.values())


def _import_image(
    scope: Scope, writer: Writer, image: pb.ImportedImage, size: Row[Any], history: list[Row[Any]]
) -> int:
    added = 0
    for label in image.labels:
        fields = _label_fields(scope, label, size)
        if not holds_box(history, checked_box(label.box, size), fields["class_id"]):
            writer.add(Kind.ACCEPTED, image.image_id, origin=resources.ORIGIN_IMPORTED, **fields)
            added += 1
    said_complete = {entry.class_id for entry in history if entry.kind == Kind.COMPLETE}
    for class_id in sorted(set(map(scope.check_class, image.complete_class_ids)) - said_complete):
        writer.add(Kind.COMPLETE, image.image_id, class_id=class_id)
    return added


def _label_fields(scope: Scope, label: resources.Label, image: Row[Any]) -> dict[str, Any]:
    flags = {"crowd": label.crowd, "difficult": label.difficult}
    box = checked_box(label.box, image)
    return {"class_id": scope.check_class(label.class_id), **flags, **box._asdict()}


def _as_candidate(
    scope: Scope, prediction: resources.ScoredBox, image: Row[Any]
) -> resources.Candidate:
    if not math.isfinite(prediction.score):
        raise InvalidInput(f"A prediction has the score {prediction.score}; give a number.")
    box, class_id = checked_box(prediction.box, image), scope.check_class(prediction.class_id)
    return resources.Candidate(
        id=hashlib.sha256(repr((image.id, class_id, box)).encode()).hexdigest()[:32],
        image_id=image.id,
        class_id=class_id,
        box=box_message(box),
        score=prediction.score,
        probability=min(max(prediction.score, 0), 1),
        source=resources.SOURCE_IMPORTED,
    )
