"""Images that leave the project."""

from collections.abc import Collection

from yesbox.v1.oracle_pb2 import ReleaseImagesRequest, ReleaseImagesResponse, Task
from yesbox_services.oracle import images, leases, queue, tables
from yesbox_services.oracle.edits import DELETION
from yesbox_services.oracle.scope import Scope, in_batches
from yesbox_services.oracle.tables import candidates, log
from yesbox_services.oracle.verdict_log import Kind, recording, standing

_images = tables.images


def release(scope: Scope, request: ReleaseImagesRequest) -> ReleaseImagesResponse:
    judged = {id_ for id_, row in images.held(scope, request.image_ids).items() if row.touched}
    in_use = {id_ for row in leases.outstanding(scope) for id_ in _shown(row.body)}
    waiting = (queue.State.FOLLOWING, queue.State.FROZEN)
    in_use |= {row.image_id for row in queue.on_images(scope, request.image_ids, *waiting)}
    free = [id_ for id_ in request.image_ids if id_ not in judged and id_ not in in_use]
    if not request.validate_only:
        scope.update(_images, _images.c.id.in_(free), released=True)
        scope.delete(candidates, candidates.c.image_id.in_(free))
    return ReleaseImagesResponse(released_image_ids=free, judged_image_ids=sorted(judged))


def forget(scope: Scope, image_ids: Collection[str]) -> None:
    """The catalog has deleted them. Their entries stay in the log, withdrawn."""
    for row in leases.outstanding(scope):
        if not _shown(row.body).isdisjoint(image_ids):
            leases.release(scope, row)
    for batch in in_batches(image_ids):
        with recording(scope, DELETION, "") as writer:
            said = standing(scope, log.c.image_id.in_(batch), log.c.kind != Kind.WITHDRAWAL)
            writer.withdraw(*said)
        on_these = candidates.c.image_id.in_(batch)
        queue.dissolve_tiles(
            scope, {row.tile for row in queue.matching(scope, on_these) if row.shown}
        )
        scope.delete(candidates, on_these)
        scope.state.image_count -= scope.count(_images, _images.c.id.in_(batch))
        scope.delete(_images, _images.c.id.in_(batch))


def take_in_again(scope: Scope, image_ids: Collection[str]) -> None:
    """Those of these deleted images that are still held have been added anew."""
    if image_ids:
        scope.update(_images, _images.c.id.in_(image_ids), released=False)


def _shown(task: bytes) -> set[str]:
    return set(Task.FromString(task).image_sizes)
