"""An oracle that answers from true boxes, as a careful person would."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from yesbox.formats import Annotation
from yesbox.simulation.matching import CORRECT_IOU, is_excused, match_boxes
from yesbox.simulation.truth import Truth, seeded_fraction
from yesbox.tasks import Correction, Crop, Drawing, DrawnBox, ImageEdit, Page, Relabel, Verdict
from yesbox.types import Box, ImageLabels

LOOSE_FROM_IOU = 0.3
LOOSE_BELOW_IOU = 0.65

# The answer, and the true box that it uses up.
_Judgement = tuple[Verdict | Relabel, Annotation | None]


class SimulatedOracle:
    """`accepted` is a project's `labels` method.

    The oracle remembers nothing. Which true boxes are matched is read from the project for each
    task, so a run that is killed and resumed accepts no object twice.
    """

    def __init__(
        self,
        truth: Truth,
        accepted: Callable[[Sequence[str]], Iterable[ImageLabels]],
        *,
        min_iou: float = CORRECT_IOU,
        error: float = 0.0,
        seed: int = 0,
    ) -> None:
        self._truth = truth
        self._accepted = accepted
        self._min_iou = min_iou
        self._error = error
        self._seed = seed

    def answer_page(self, page: Page) -> list[Verdict | Relabel]:
        unmatched = self._unmatched(crop.image.id for crop in page.crops)
        answers: list[Verdict | Relabel] = []
        for _, grouped in itertools.groupby(page.crops, lambda crop: crop.track or crop.id):
            tile = list(grouped)
            invited = len(tile) == 1 and answers.count(Verdict.LOOSE) < page.corrections_invited
            judged = [self._judge(crop, unmatched[crop.image.id], invited) for crop in tile]
            answer = _answer_to_tile(each for each, _ in judged)
            if answer is not Verdict.SKIP and self._errs(tile[0]):
                answer = Verdict.YES if answer is Verdict.NO else Verdict.NO
            for crop, (own, true_box) in zip(tile, judged, strict=True):
                if true_box and own == answer:
                    unmatched[crop.image.id].remove(true_box)
            answers += [answer] * len(tile)
        return answers

    def draw(self, drawing: Drawing) -> ImageEdit:
        """In the sweep it also removes wrong boxes."""
        image = self._truth.images[drawing.image.id]
        boxes = [
            DrawnBox(true.class_name, true.box)
            for true in self._unmatched([drawing.image.id])[drawing.image.id]
            if true.class_name in drawing.class_names
        ]
        right = match_boxes(drawing.labels, image.boxes, self._min_iou).values()
        wrong = [
            label.id
            for index, label in enumerate(drawing.labels)
            if drawing.sweep and index not in right and not is_excused(label, image.ignored)
        ]
        return ImageEdit(boxes, wrong, complete=True)

    def tags(self) -> dict[str, set[str]]:
        """The classes in each image."""
        known = set(self._truth.class_names)
        return {
            image_id: {each.class_name for each in (*image.boxes, *image.ignored)} & known
            for image_id, image in self._truth.images.items()
        }

    def correct(self, correction: Correction) -> Box | Verdict:
        """No, if the object has got another box since this one was called loose."""
        crop = correction.crop
        unmatched = self._unmatched([crop.image.id])[crop.image.id]
        iou, true = _closest(crop.box, (t for t in unmatched if t.class_name == crop.class_name))
        return true.box if true and iou >= LOOSE_FROM_IOU else Verdict.NO

    def _unmatched(self, image_ids: Iterable[str]) -> dict[str, list[Annotation]]:
        unmatched = {each: list(self._truth.images[each].boxes) for each in image_ids}
        for image in self._accepted(list(unmatched)):
            boxes = unmatched[image.image_id]
            matched = match_boxes(image.labels, boxes, self._min_iou)
            boxes[:] = [box for index, box in enumerate(boxes) if index not in matched]
        return unmatched

    def _judge(self, crop: Crop, unmatched: Sequence[Annotation], invited: bool) -> _Judgement:
        iou, own = _closest(crop.box, (t for t in unmatched if t.class_name == crop.class_name))
        if iou < self._min_iou:
            other_iou, other = _closest(crop.box, unmatched)
            if other and other_iou >= self._min_iou:
                return Relabel(other.class_name), other
            if is_excused(crop, self._truth.images[crop.image.id].ignored):
                return Verdict.SKIP, None
        if invited and LOOSE_FROM_IOU <= iou < LOOSE_BELOW_IOU:
            return Verdict.LOOSE, own
        return (Verdict.YES, own) if iou >= self._min_iou else (Verdict.NO, None)

    def _errs(self, crop: Crop) -> bool:
        # By the crop's content, so that a page handed out again gets the same answers.
        key = f"error {crop.image.id} {crop.class_name} {[round(x) for x in crop.box]}"
        return seeded_fraction(self._seed, key) < self._error


def _answer_to_tile(answers: Iterable[Verdict | Relabel]) -> Verdict | Relabel:
    """One answer serves all the crops of a track, so a single wrong one makes it a no."""
    distinct = set(answers) - {Verdict.SKIP}
    return Verdict.NO if len(distinct) > 1 else next(iter(distinct), Verdict.SKIP)


def _closest(box: Box, truth: Iterable[Annotation]) -> tuple[float, Annotation | None]:
    overlaps = ((box.iou(true.box), true) for true in truth)
    return max(overlaps, key=lambda overlap: overlap[0], default=(0.0, None))
