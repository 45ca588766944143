"""Tags: which classes are in an image, and which are not."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row

from yesbox.errors import InvalidInput
from yesbox.v1.oracle_pb2 import ImageTags, SetTagsRequest, SetTagsResponse
from yesbox_services.oracle import images, queue, tables
from yesbox_services.oracle.scope import Scope
from yesbox_services.oracle.verdict_log import Kind, Writer, recording, standing_facts


def set_tags(scope: Scope, request: SetTagsRequest) -> SetTagsResponse:
    image_ids = [image.image_id for image in request.images]
    if len(set(image_ids)) < len(image_ids):
        raise InvalidInput("Name each image once in a request for tags.")
    images.get_many(scope, image_ids)
    facts, response = standing_facts(scope, image_ids), SetTagsResponse()
    with recording(scope, "tags", request.reviewer) as writer:
        for image in request.images:
            for class_id, wanted in _wanted(scope, image).items():
                own = [fact for fact in facts[image.image_id] if fact.class_id == class_id]
                boxed = any(fact.kind == Kind.ACCEPTED for fact in own)
                if not (boxed and wanted == Kind.COMPLETE):
                    response.changed += _set(writer, image.image_id, class_id, wanted, own)
                elif image.image_id not in response.contradicted_image_ids[-1:]:
                    response.contradicted_image_ids.append(image.image_id)
    queue.drop_settled(scope, writer.image_ids)
    # What is worth asking about an image depends on its tags.
    mined = (tables.images.c.id.in_(writer.image_ids), tables.images.c.mined_generation > 0)
    scope.update(tables.images, *mined, mined_generation=max(scope.state.generation - 1, 0))
    return response


def _wanted(scope: Scope, image: ImageTags) -> dict[int, Kind | None]:
    lists = {
        Kind.PRESENT: image.present_class_ids,
        Kind.COMPLETE: image.absent_class_ids,
        None: image.unstated_class_ids,
    }
    wanted: dict[int, Kind | None] = {}
    for kind, class_ids in lists.items():
        for class_id in map(scope.check_class, class_ids):
            if wanted.setdefault(class_id, kind) != kind:
                raise InvalidInput(f"Image {image.image_id} has two tags for class {class_id}.")
    return wanted


def _set(
    writer: Writer, image_id: str, class_id: int, wanted: Kind | None, facts: Sequence[Row[Any]]
) -> bool:
    """Returns whether anything changed. Beside boxes, "complete" is no tag, and stays."""
    boxed = any(fact.kind == Kind.ACCEPTED for fact in facts)
    tag_kinds = (Kind.PRESENT,) if boxed else (Kind.PRESENT, Kind.COMPLETE)
    held = [fact for fact in facts if fact.kind in tag_kinds]
    outdated = [fact for fact in held if fact.kind != wanted]
    writer.withdraw(*outdated)
    if missing := wanted is not None and len(held) == len(outdated):
        writer.add(wanted, image_id, class_id=class_id)
    return missing or bool(outdated)
