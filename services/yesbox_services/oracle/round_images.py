"""What a round learns from, in a project too large to be read for each one.

The latest images have just been mined, and the others are much the same from round to round, so
nearly all their features are at hand.
"""

from yesbox_services.oracle.scope import Scope, prepared
from yesbox_services.oracle.tables import images, log
from yesbox_services.oracle.verdict_log import Kind, box_tallies
from yesbox_services.runtime.origins import EXACT

# With no more images than this judged or tagged, all of them are read.
MAX_READ_WHOLE = 1000
STEADY_IMAGES = 200
LATEST_IMAGES, LATEST_ENTRIES = 150, 5000
# Shared among the classes and origins, so that none is left out.
EXACT_BOXES, OTHER_BOXES, TAGS = 120, 50, 64


def choose(scope: Scope) -> list[str]:
    """Empty for all of them."""
    # Ids are hashes, so the first ones are a random sample.
    touched = prepared(images, images.c.id).where(images.c.touched).order_by(images.c.id)
    steady = scope.column(touched.limit(MAX_READ_WHOLE + 1))
    if len(steady) <= MAX_READ_WHOLE:
        return []
    standing = prepared(log, log.c.image_id).where(log.c.withdrawn_at.is_(None))
    entries = scope.column(standing.order_by(log.c.position.desc()).limit(LATEST_ENTRIES))
    chosen = {*steady[:STEADY_IMAGES], *list(dict.fromkeys(entries))[:LATEST_IMAGES]}
    kinds = +box_tallies(scope)
    for class_id, origin in kinds:
        is_exact = origin in EXACT
        alike = sum((other in EXACT) == is_exact for _, other in kinds)
        share = max((EXACT_BOXES if is_exact else OTHER_BOXES) // alike, 1)
        first = standing.where(log.c.class_id == class_id, log.c.origin == origin)
        chosen.update(scope.column(first.order_by(log.c.position).limit(share)))
    if scope.state.tag_count:
        tags = standing.where(log.c.kind == Kind.PRESENT, log.c.origin == 0)
        first = tags.order_by(log.c.position).limit(max(TAGS // len(scope.class_ids), 1))
        for class_id in scope.class_ids:
            chosen.update(scope.column(first.where(log.c.class_id == class_id)))
    return sorted(chosen)
