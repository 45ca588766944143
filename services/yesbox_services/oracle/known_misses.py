"""Guesses at objects that a tag says are there, and that have no box.

The re-ranker thinks little of them, but a crop takes a fraction of the time of drawing the box.
"""

from yesbox_services.oracle import policy, queue
from yesbox_services.oracle.scope import Scope, in_batches, prepared
from yesbox_services.oracle.tables import candidates, images
from yesbox_services.oracle.verdict_log import missed_class_ids, standing_facts

MIN_SCORE = 0.25
AT_ONCE = 4 * policy.PAGE_CROPS


def next_guesses(scope: Scope) -> list[str]:
    """Candidates' ids. One for each miss, since a yes makes its others needless."""
    if not scope.state.tag_count:
        return []
    with_a_miss = prepared(images, images.c.id).where(images.c.missed_count > 0)
    query = prepared(candidates, *candidates.c["id", "image_id", "class_id"]).where(
        queue.IS_OPEN,
        candidates.c.image_id.in_(with_a_miss),
        candidates.c.score >= MIN_SCORE,
        candidates.c.track == "",
    )
    best: dict[tuple[str, int], str] = {}
    for rows in in_batches(scope.rows(query.order_by(candidates.c.score.desc()))):
        facts = standing_facts(scope, {row.image_id for row in rows})
        for row in rows:
            if row.class_id in missed_class_ids(facts[row.image_id]):
                best.setdefault((row.image_id, row.class_id), row.id)
        if len(best) >= AT_ONCE:
            break
    return list(best.values())[:AT_ONCE]
