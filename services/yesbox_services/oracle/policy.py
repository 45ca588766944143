"""When to draw, correct, retrain and stop. Plain arithmetic on counts, the same for any data."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

# Below this chance of a yes, a crop is not worth a reviewer's time.
LIKELY = 0.3
# While the model is still improving, doubtful candidates wait for the next one.
LIKELY_WHILE_LEARNING = 0.55

PAGE_CROPS = 48
MIN_PAGE_CROPS = 12
# A page of doubtful crops ends early, so that the re-ranker learns from it before more are shown.
MAX_EXPECTED_NOES = 4
# Estimates can be wrong, so before it stops the loop shows this many of the best that are left.
PROBE_CROPS = 12
PROBE_YIELD = 1 / 4
# Likely candidates an image. A model that finds fewer in fresh images is weak or too modest, and
# learns more from a probe or a short page now than from a full queue much later.
SPARSE_YIELD = 0.5

EXAMPLE_BOXES = 14
EXAMPLE_IMAGES = 3
# Crowded images give enough examples sooner, and for a rare object fewer must do.
AMPLE_EXAMPLE_BOXES = 24
MAX_EXAMPLE_IMAGES = 30
BLIND_SPOT_IMAGES = 12

MAX_CORRECTIONS_A_PAGE = 8
FROM_TAGS_HAND_SHARE = 0.1
# Under an audit, a correction costs as much as hundreds of boxes. So none is invited once this
# many crops have shown that hardly any box is loose.
TIGHTNESS_CROPS = 100
TIGHT_ENOUGH_LOOSE_SHARE = 0.05
# An exact box teaches about as much as this many verdicts.
EXACT_BOX_LESSONS = 3
MIN_ROUND_LESSONS = 30
MAX_ROUND_LESSONS = 5000
ROUND_GROWTH = 0.6
# A pretrained detector keeps the queue full, so the first training can wait until it has a point.
PRETRAINED_ROUND_LESSONS = 600


@dataclass(frozen=True)
class Counts:
    classes: int
    # Those with a box.
    filled_classes: int
    # Those that no pretrained detector knows.
    example_classes: int
    empty_example_classes: int
    # Those of them that no training has included yet, and their boxes.
    new_classes: int
    new_class_boxes: int
    boxes: int
    # Drawn or corrected.
    exact_boxes: int
    crops_judged: int
    drawings_offered: int
    # Those of the boxes that repeat a neighbouring frame's, and so teach little.
    tracked_boxes: int = 0
    boxes_by_class: Mapping[int, int] = field(default_factory=dict)
    hand_work_is_dear: bool = False
    from_tags: bool = False

    @property
    def lessons(self) -> int:
        """How much there is to learn from."""
        return (
            max(self.boxes - self.tracked_boxes, self.crops_judged)
            + EXACT_BOX_LESSONS * self.exact_boxes
        )


def needs_examples(counts: Counts) -> bool:
    boxes, images = counts.new_class_boxes, counts.drawings_offered
    enough = (
        boxes >= AMPLE_EXAMPLE_BOXES
        or (boxes >= EXAMPLE_BOXES and images >= EXAMPLE_IMAGES)
        or (boxes > 0 and images >= MAX_EXAMPLE_IMAGES)
    )
    # The new classes may simply not occur. With no others, there is nothing to do but look on.
    given_up = images >= MAX_EXAMPLE_IMAGES and counts.new_classes < counts.classes
    return counts.new_classes > 0 and not enough and not given_up


def exact_boxes_left(counts: Counts) -> int:
    """How many more boxes the loop may ask a person to draw or correct.

    Most come early: every box verified later is as tight as the refiner that they teach.
    """
    if counts.hand_work_is_dear:
        return 0
    allowance = 0.01 * (counts.boxes - counts.tracked_boxes)
    if counts.example_classes:
        allowance += 41 + 3 * counts.example_classes
    if counts.from_tags:
        # Whoever starts from tags wants to draw little, and the maps' boxes need no refiner.
        allowance = min(allowance, FROM_TAGS_HAND_SHARE * counts.boxes)
    return max(int(allowance) - counts.exact_boxes, 0)


def corrections_invited(counts: Counts) -> int:
    return min(exact_boxes_left(counts), MAX_CORRECTIONS_A_PAGE)


def may_look_for_blind_spots(counts: Counts, offered: int) -> bool:
    """Whether to ask for a drawing on an image in which the model has found nothing."""
    worth_it = counts.empty_example_classes > 0 or exact_boxes_left(counts) > 0
    return counts.example_classes > 0 and worth_it and offered < BLIND_SPOT_IMAGES


def may_look_for_known_misses(counts: Counts) -> bool:
    """Whether to ask for a drawing on an image whose tag says that an object has been missed."""
    return counts.example_classes > 0 and exact_boxes_left(counts) > 0


def boxes_are_tight(crops_invited: int, crops_loose: int) -> bool:
    return (
        crops_invited >= TIGHTNESS_CROPS and crops_loose < TIGHT_ENOUGH_LOOSE_SHARE * crops_invited
    )


def tags_are_new(tags: int, trained_tags: int) -> bool:
    return tags - trained_tags >= max(MIN_ROUND_LESSONS, ROUND_GROWTH * trained_tags)


def page_length(chances: Sequence[float]) -> int:
    """How many of these crops, likeliest first, make a page."""
    noes = itertools.accumulate(1 - min(chance, 1) for chance in chances)
    return max(sum(expected <= MAX_EXPECTED_NOES for expected in noes), MIN_PAGE_CROPS)


def queue_target(counts: Counts) -> int:
    """How many likely candidates to keep ready. Few at first, as the next model will be better."""
    if not counts.example_classes:
        return 2 * PAGE_CROPS
    return max(PAGE_CROPS // 2, min(counts.boxes // 3, PAGE_CROPS * (counts.classes + 1)))


def round_is_due(counts: Counts, trained_lessons: int) -> bool:
    """Rounds grow with what is known, so their total cost stays in step with the project."""
    least = MIN_ROUND_LESSONS if counts.example_classes else PRETRAINED_ROUND_LESSONS
    wanted = min(max(least, ROUND_GROWTH * trained_lessons), MAX_ROUND_LESSONS)
    return counts.boxes > 0 and counts.lessons - trained_lessons >= wanted


def retraining_would_pay(counts: Counts, trained_lessons: int, trained_boxes: int) -> bool:
    """With the queue dry after a thorough training. Noes alone could go on for ever."""
    has_learnt = counts.lessons - trained_lessons >= max(MIN_ROUND_LESSONS, 0.1 * counts.lessons)
    return has_learnt and counts.boxes - trained_boxes >= 0.05 * counts.boxes


def probe_paid(boxes_gained: int) -> bool:
    return boxes_gained >= PROBE_YIELD * PROBE_CROPS
