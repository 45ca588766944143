"""Fits an SVM to one negative for each positive, then again and again to its own mistakes."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from yesbox_vision.boxes import Detections, Floats
from yesbox_vision.detectors.hog import examples
from yesbox_vision.detectors.hog.negatives import (
    MARGIN_SCORE,
    Background,
    Place,
    hard_negatives,
    random_boxes,
)
from yesbox_vision.detectors.hog.options import Options
from yesbox_vision.detectors.hog.pyramid import TESTING, Scan
from yesbox_vision.detectors.hog.template import Shape, Template
from yesbox_vision.detectors.lessons import LabelledImage, ReportProgress

# Fewer positives are given this many's weight: at a low C, a handful could not reach the margin.
_MIN_POSITIVE_WEIGHT = 200
# liblinear penalises the bias like a weight, which this all but undoes.
_BIAS_SCALE = 10
_RANDOM_PER_IMAGE = 10
# Negatives this far outside the margin do not shape the SVM, and make room for new ones.
_EASY_SCORE = MARGIN_SCORE - 0.1


@dataclass(frozen=True)
class Plan:
    """Counts are for each class."""

    max_boxes: int
    rounds: int
    images_a_round: int
    negatives_a_round: int
    # The largest level that is mined.
    max_pixels: float
    # With more classes than this, each gets fewer boxes and negatives.
    fully_served: int = 4


@dataclass
class _Pupil:
    """One class in training."""

    shape: Shape
    positives: list[Floats]
    # The random and the rejected, which stay.
    given: list[Floats]
    mined: dict[Place, Floats] = field(default_factory=dict)

    def fit(self, c: float, seed: int) -> Template:
        negatives = [*self.given, *self.mined.values()]
        svm = LinearSVC(
            C=c,
            loss="hinge",
            tol=0.05,
            intercept_scaling=_BIAS_SCALE,
            class_weight={0: 1, 1: max(_MIN_POSITIVE_WEIGHT / len(self.positives), 1)},
            random_state=seed % 2**32,
        )
        is_object = np.repeat([1, 0], [len(self.positives), len(negatives)])
        with warnings.catch_warnings():
            # With a high C it stops a little short, which does no harm.
            warnings.simplefilter("ignore", ConvergenceWarning)
            svm.fit(np.array([*self.positives, *negatives], np.float64), is_object)
        weights = svm.coef_[0].astype(np.float32)
        return Template(self.shape.window, self.shape.reach, weights, float(svm.intercept_[0]))

    def forget_easy(self, template: Template, keep: int) -> None:
        scores = {at: row @ template.weights + template.bias for at, row in self.mined.items()}
        hardest = sorted(scores, key=lambda at: -scores[at])[:keep]
        self.mined = {at: self.mined[at] for at in hardest if scores[at] > _EASY_SCORE}


@dataclass(frozen=True)
class Fitted:
    templates: dict[int, Template]
    rejected_used: int


def fit_templates(
    images: Sequence[LabelledImage],
    backgrounds: Sequence[Background],
    shapes: Mapping[int, Shape],
    *,
    plan: Plan,
    options: Options,
    seed: int,
    report: ReportProgress,
) -> Fitted:
    """Every label of `shapes` needs a box in `images`, and free room in some background."""
    random = np.random.default_rng(seed)
    images = [images[index] for index in random.permutation(len(images))]
    backgrounds = [backgrounds[index] for index in random.permutation(len(backgrounds))]
    rounds = plan.rounds if options.bootstrap_rounds is None else options.bootstrap_rounds
    share = min(plan.fully_served / len(shapes), 1) ** 0.5

    def stage(name: str, number: int) -> Callable[[float], None]:
        return lambda done: report(name, (number + done) / (rounds + 1))

    def tick(_: float) -> None:
        report("Cutting out the examples", 0)

    gather = partial(
        examples.gather, shapes=shapes, limit=math.ceil(plan.max_boxes * share), tick=tick
    )
    positives = gather(images, examples.accepted, mirror=True)
    rejections = partial(examples.rejected, only_where_absent=not options.use_rejected)
    rejected = gather(images, rejections, mirror=False)
    counts = {label: len(rows) for label, rows in positives.items()}
    places = _random_places(backgrounds, shapes, counts, random)
    drawn = gather(
        [each.image for each in backgrounds if each.image.key in places],
        lambda image: Detections.join(places[image.key]),
        limit=max(counts.values()),
        mirror=False,
    )
    pupils = {
        label: _Pupil(shape, positives[label], drawn[label] + rejected[label])
        for label, shape in shapes.items()
    }
    templates = {label: pupil.fit(options.c, seed) for label, pupil in pupils.items()}

    scan = Scan(TESTING.scale_step, TESTING.stride, plan.max_pixels)
    wanted = math.ceil(plan.negatives_a_round * share)
    for number in range(rounds):
        progress = stage("Mining hard negatives", number + 1)
        turn = _turn(backgrounds, number, plan.images_a_round)
        for label, pupil in pupils.items():
            pupil.forget_easy(templates[label], keep=2 * wanted)
        searched = min(sum(label in each.labels for each in turn) for label in shapes)
        mine = partial(
            hard_negatives, templates=templates, count=math.ceil(wanted / searched), scan=scan
        )
        for done, found in enumerate(examples.side_by_side(mine, turn)):
            progress(done / len(turn))
            for label, descriptors in found.items():
                if len(pupils[label].mined) < 4 * wanted:
                    pupils[label].mined |= descriptors
        for label, pupil in pupils.items():
            templates[label] = pupil.fit(options.c, seed)
            progress(1)
    # A box that was rejected for several classes of one shape counts once.
    return Fitted(templates, len({row.tobytes() for rows in rejected.values() for row in rows}))


def _random_places(
    backgrounds: Sequence[Background],
    shapes: Mapping[int, Shape],
    counts: Mapping[int, int],
    random: np.random.Generator,
) -> dict[str, list[Detections]]:
    """Free boxes by their image's key. All classes start at the same end, to decode few images."""
    places = defaultdict(list)
    for label, missing in counts.items():
        own = [background for background in backgrounds if label in background.labels]
        each = max(_RANDOM_PER_IMAGE, math.ceil(missing / len(own)))
        for background in own:
            boxes = random_boxes(background, label, shapes[label], each, random)[:missing]
            places[background.image.key].append(boxes)
            missing -= len(boxes)
            if not missing:
                break
    return places


def _turn(backgrounds: Sequence[Background], number: int, count: int) -> list[Background]:
    """A round's images: for each class the next `count` that serve it, going round and round."""
    chosen: dict[int, Background] = {}
    for label in sorted(frozenset().union(*(each.labels for each in backgrounds))):
        own = [index for index, each in enumerate(backgrounds) if label in each.labels]
        for place in range(number * count, number * count + min(count, len(own))):
            chosen[own[place % len(own)]] = backgrounds[own[place % len(own)]]
    return list(chosen.values())
