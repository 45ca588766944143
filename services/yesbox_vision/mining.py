"""Turns one image's detections into the candidates that are worth a look."""

import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np

from yesbox_vision import reranker
from yesbox_vision.boxes import (
    Detections,
    Flags,
    Floats,
    Pixels,
    best_iou,
    box_iou,
    box_sides,
    suppress_overlaps,
)
from yesbox_vision.detectors.quick.extractor import Extractor, Features
from yesbox_vision.detectors.quick.runner import Proposals, QuickRunner
from yesbox_vision.detectors.quick.stages import REFINED_NMS_IOU
from yesbox_vision.reranker import Evidence
from yesbox_vision.semiweak.map_boxes import MapBoxes

# Refining is the dearest step, and until the last model a doubtful box would not be shown.
MIN_TRAINED_SCORE = 0.3
MIN_THOROUGH_SCORE = 0.18
MIN_PRETRAINED_SCORE = 0.7
MIN_THOROUGH_PRETRAINED_SCORE = 0.5
# Detectors differ in how sure they sound, so an image's best few need only reach this.
BEST_FEW, MIN_BEST_FEW_SCORE = 3, 0.3
# What a pretrained detector has passed over is seldom right unless the trained one is fairly sure.
MIN_SCORE_BESIDE_PRETRAINED = 0.4
MAX_CANDIDATES = 400
SAME_OBJECT_IOU = 0.5
SAME_REJECTION_IOU = 0.6
PRETRAINED_NMS_IOU = 0.7
# After a no for its likeliest class, a box is offered as another only if that one has this share.
MIN_SECOND_SHARE = 0.2
# The chance of a yes for the best box of a class that is known to be there. Each no lowers it.
TAGGED_PRIOR = 0.6
# What looks like a class known to be absent is often the tagged one.
CONFUSED_SHARE = 0.5


@dataclass(frozen=True)
class Known:
    """What has been said about an image. As everywhere here, labels are class ids."""

    accepted: Detections = field(default_factory=Detections.of)
    rejected: Detections = field(default_factory=Detections.of)
    undecided: Detections = field(default_factory=Detections.of)
    complete_class_ids: Collection[int] = ()
    # Classes that it is tagged with, and has no box of.
    missed_class_ids: Collection[int] = ()


@dataclass(frozen=True)
class QuickView:
    """A `quick` model's view of an image."""

    runner: QuickRunner
    features: Features
    # The class that each of its labels stands for today.
    class_ids: Sequence[int]
    map_boxes: MapBoxes | None = None


@dataclass(frozen=True)
class Mined:
    box: Floats
    class_id: int
    score: float
    pretrained: bool
    # The chance of a yes, before any verdict.
    prior: float
    # None for a box that no detector has looked at.
    evidence: Evidence | None


@dataclass(frozen=True)
class _Found:
    detections: Detections
    priors: Floats
    class_shares: Floats
    trained_scores: Floats
    pretrained_scores: Floats
    steadiness: Floats
    appearance: Floats


def mine(
    pixels: Callable[[], Pixels],
    known: Known,
    pretrained: Detections,
    trained: QuickView | Detections | None,
    extractor: Callable[[], Extractor],
    *,
    pretrained_class_ids: Collection[int] = (),
    thorough: bool = False,
) -> list[Mined]:
    """Boxes are fractions of the image, which is decoded only if something new is found.

    A detector other than `quick` gives its boxes as `trained`, scored by their chance of a yes.
    """
    pixels = functools.cache(pixels)
    parts = []
    proposals = trained.runner.propose(trained.features) if isinstance(trained, QuickView) else None
    pretrained = _new_pretrained(pretrained, known, thorough)
    if len(pretrained):
        parts.append(_describe_pretrained(pretrained, proposals, pixels(), extractor()))
    if isinstance(trained, Detections):
        new = _is_new(trained, known) & ~_overlaps_own_class(trained, pretrained, SAME_OBJECT_IOU)
        if len(found := trained[new][:MAX_CANDIDATES]):
            parts.append(_describe_by_colour(found, pixels()))
    elif trained and proposals:
        rough, shares = _new_trained(proposals, trained.class_ids, known, pretrained)
        wanted = rough.scores >= np.where(
            np.isin(rough.labels, list(pretrained_class_ids)),
            MIN_SCORE_BESIDE_PRETRAINED,
            MIN_THOROUGH_SCORE if thorough else MIN_TRAINED_SCORE,
        )
        guesses = _best_guesses(proposals, trained, known, pretrained, thorough)
        wanted &= best_iou(rough.boxes, guesses.boxes) < 1 - 1e-3
        if len(kept := np.flatnonzero(wanted)[:MAX_CANDIDATES]):
            parts.append(_refine(rough[kept], shares[kept], trained.runner, pixels()))
        if len(guesses):
            parts.append(_describe_guesses(guesses, known, trained.runner, pixels()))
    return _as_candidates(parts, known) if parts else []


def _overlaps_own_class(found: Detections, others: Detections, min_iou: float) -> Flags:
    same_class = found.labels[:, None] == others.labels
    return np.asarray(((box_iou(found.boxes, others.boxes) > min_iou) & same_class).any(axis=1))


def _is_new(found: Detections, known: Known) -> Flags:
    return ~(
        _overlaps_own_class(found, known.accepted, SAME_OBJECT_IOU)
        | (best_iou(found.boxes, known.accepted.boxes) > REFINED_NMS_IOU)
        | (best_iou(found.boxes, known.undecided.boxes) > SAME_OBJECT_IOU)
        | _overlaps_own_class(found, known.rejected, SAME_REJECTION_IOU)
        | np.isin(found.labels, list(known.complete_class_ids))
        | (box_sides(found.boxes) <= 0).any(axis=1)
    )


def _new_pretrained(found: Detections, known: Known, thorough: bool) -> Detections:
    """`found` is best first."""
    floor = MIN_THOROUGH_PRETRAINED_SCORE if thorough else MIN_PRETRAINED_SCORE
    floors = np.where(np.arange(len(found)) < BEST_FEW, MIN_BEST_FEW_SCORE, floor)
    found = found[(found.scores >= floors) & _is_new(found, known)]
    return found[suppress_overlaps(found.boxes, found.scores, PRETRAINED_NMS_IOU)]


def _new_trained(
    proposals: Proposals, class_ids: Sequence[int], known: Known, pretrained: Detections
) -> tuple[Detections, Floats]:
    """Also returns each one's class share."""
    ids = np.array(class_ids)
    refused = box_iou(proposals.boxes, known.rejected.boxes) > SAME_REJECTION_IOU
    ruled_out = refused @ (known.rejected.labels[:, None] == ids)
    ruled_out |= np.isin(ids, list(known.complete_class_ids))
    shares = np.where(ruled_out, 0, proposals.class_shares)
    best_shares = shares.max(axis=1)
    scores = proposals.scores * shares.sum(axis=1)
    found = Detections.of(proposals.boxes, scores, ids[shares.argmax(axis=1)])
    wanted = (
        ((best_shares >= MIN_SECOND_SHARE) | ~ruled_out.any(axis=1))
        & _is_new(found, known)
        # The pretrained detector's box is the tighter of the two.
        & ~_overlaps_own_class(found, pretrained, SAME_OBJECT_IOU)
    )
    return found[wanted], best_shares[wanted]


def _best_guesses(
    proposals: Proposals, view: QuickView, known: Known, pretrained: Detections, thorough: bool
) -> Detections:
    """For each class that a tag says has been missed, the best box however low its score.

    Its activation map's comes first, which from few boxes is right twice as often as the head's.
    """
    ids = np.array(view.class_ids)
    confused = proposals.class_shares @ np.isin(ids, list(known.complete_class_ids))
    unasked = set(known.missed_class_ids) - {*known.undecided.labels, *pretrained.labels}
    guesses = [Detections.of()]
    for class_id in sorted(unasked.intersection(view.class_ids)):
        if view.map_boxes:
            label = view.class_ids.index(class_id)
            mapped = view.map_boxes.rated(view.features, [label])
            if thorough:
                mapped = Detections.join([mapped, view.map_boxes.fallbacks(view.features, label)])
            mapped = replace(mapped, labels=ids[mapped.labels])
            if len(mapped := mapped[_is_new(mapped, known)]):
                guesses.append(mapped)
                # After a no, it may be a box that only looks new until it has been refined.
                if class_id not in known.rejected.labels:
                    continue
        shares = proposals.class_shares @ (ids == class_id) + CONFUSED_SHARE * confused
        found = Detections.of(proposals.boxes, proposals.scores * shares, [class_id] * len(shares))
        found = found[_is_new(found, known)]
        guesses.append(found[np.argsort(-found.scores)[:1]])
    return Detections.join(guesses)


def _describe_pretrained(
    found: Detections, proposals: Proposals | None, pixels: Pixels, extractor: Extractor
) -> _Found:
    zeros = np.zeros(len(found), np.float32)
    seconded = zeros
    if proposals:
        agrees = box_iou(found.boxes, proposals.boxes) > SAME_OBJECT_IOU
        seconded = (agrees * proposals.scores).max(axis=1, initial=0)
    appearance = reranker.appearance_of(extractor.crop_features(pixels, found.boxes)[0])
    steadiness = np.ones((len(found), 2), np.float32)
    priors = reranker.prior_of(seconded, found.scores)
    return _Found(found, priors, zeros, seconded, found.scores, steadiness, appearance)


def _refine(rough: Detections, shares: Floats, runner: QuickRunner, pixels: Pixels) -> _Found:
    refined = runner.refine(pixels, rough.boxes)
    earlier = (rough.boxes, refined.first_boxes)
    steadiness = np.stack([box_iou(refined.boxes, boxes).diagonal() for boxes in earlier], axis=1)
    return _Found(
        Detections(refined.boxes, rough.scores, rough.labels),
        reranker.prior_of(rough.scores, np.zeros_like(rough.scores)),
        shares,
        rough.scores,
        np.zeros_like(rough.scores),
        steadiness,
        reranker.appearance_of(refined.crop_features),
    )


def _describe_guesses(
    guesses: Detections, known: Known, runner: QuickRunner, pixels: Pixels
) -> _Found:
    # A share of 0 keeps the re-ranker from moving it to another class.
    found = _refine(guesses, np.zeros_like(guesses.scores), runner, pixels)
    noes = (guesses.labels[:, None] == known.rejected.labels).sum(axis=1)
    better = np.tril(guesses.labels[:, None] == guesses.labels, k=-1).sum(axis=1)
    priors = np.where(better, 0, found.priors)
    return replace(found, priors=np.maximum(priors, TAGGED_PRIOR ** (1 + noes + 2 * better)))


def _describe_by_colour(found: Detections, pixels: Pixels) -> _Found:
    """With no network, since `hog` must run where none can be downloaded."""
    zeros, steadiness = np.zeros_like(found.scores), np.ones((len(found), 2), np.float32)
    appearance = reranker.appearance_by_colour(pixels, found.boxes)
    return _Found(found, found.scores, zeros, found.scores, zeros, steadiness, appearance)


def _as_candidates(parts: list[_Found], known: Known) -> list[Mined]:
    found = Detections.join([part.detections for part in parts])
    priors, shares, trained, pretrained, steadiness, appearance = (
        np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(_Found)[1:]
    )
    # Refining may have moved a box onto another, or onto one that is known.
    kept = suppress_overlaps(found.boxes, priors + (pretrained > 0), REFINED_NMS_IOU)
    kept = kept[_is_new(found[kept], known)]
    was_judged = bool(len(known.accepted) or len(known.rejected))
    cues = reranker.cues_of(
        found.boxes[kept], trained[kept], pretrained[kept], steadiness[kept], was_judged
    )
    return [
        Mined(
            found.boxes[i],
            int(found.labels[i]),
            float(found.scores[i]),
            bool(pretrained[i]),
            float(priors[i]),
            Evidence(float(priors[i]), int(found.labels[i]), float(shares[i]), row, appearance[i]),
        )
        for i, row in zip(kept, cues, strict=True)
    ]
