"""Many reviewers at once on one project."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import yesbox


def grid(count, size=10, step=12, columns=30):
    """Boxes that do not touch, and fit a picture of 400×300."""
    corners = ((step * (i % columns), 40 + step * (i // columns)) for i in range(count))
    return [(x, y, x + size, y + size) for x, y in corners]


def check_concurrent_review(project, crop_count, reviewers=16):
    """Has them judge every queued crop, and checks that none came twice and no verdict is lost."""

    def review(name):
        said = []
        while isinstance(page := project.next_task(reviewer=name, max_crops=7), yesbox.Page):
            answers = [int(crop.box.x1) % 24 == 0 for crop in page.crops]
            project.answer_page(page, answers)
            said += [
                (c.image.id, c.box, yes, name) for c, yes in zip(page.crops, answers, strict=True)
            ]
        return said

    with ThreadPoolExecutor(reviewers) as pool:
        by_reviewer = list(pool.map(review, [f"reviewer {n}" for n in range(reviewers)]))
    said = [verdict for verdicts in by_reviewer for verdict in verdicts]
    assert sum(map(bool, by_reviewer)) > reviewers / 2
    assert len(said) == len({(image_id, box) for image_id, box, _, _ in said}) == crop_count

    stored = list(project.labels())
    accepted = [
        (image.image_id, label.box, label.reviewer)
        for image in stored
        for label in image.labels
        if label.origin == "verified"
    ]
    rejected = [(image.image_id, no.box) for image in stored for no in image.rejected]
    assert Counter(accepted) == Counter((i, box, name) for i, box, yes, name in said if yes)
    assert Counter(rejected) == Counter((i, box) for i, box, yes, _ in said if not yes)
