"""Estimates each candidate's chance of a yes from the verdicts so far. It only orders review."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from yesbox_vision.boxes import Flags, Floats, Integers, Pixels, box_iou, box_sides, scale_of

# Bumped when evidence changes; candidates with an older one are left as they were ranked.
EVIDENCE_VERSION = 1
APPEARANCE_WIDTH = 384
CUE_COUNT = 10
# One short of 64, so that it is a positive number in any database.
LOOK_BITS = 63

MIN_VERDICTS = 12
# The detector's own estimate counts as this many verdicts.
PRIOR_VERDICTS = 4
# Later verdicts say more about what is left, since the easy objects go first.
RECENCY_HALF_LIFE = 300
OLDEST_WEIGHT = 0.3
RIDGE = 1.0
DETECTOR_CLASS_VOTE = 0.6
LEAD_SHARPNESS = 5


@dataclass(frozen=True)
class Evidence:
    """What is known of one candidate."""

    prior: float
    # The detector's class and its share of the score. A share of 0 means "keep this class".
    class_id: int
    class_share: float
    cues: Floats
    appearance: Floats

    @property
    def look(self) -> int:
        """A hash in which alike crops differ by few bits."""
        signs = self.appearance @ _projection(APPEARANCE_WIDTH)[:, :LOOK_BITS] > 0
        return int.from_bytes(np.packbits(signs).tobytes()) >> 1

    def to_bytes(self) -> bytes:
        header = np.array([EVIDENCE_VERSION, self.prior, self.class_id, self.class_share], "<f4")
        rest = np.concatenate([self.cues, self.appearance]).astype("<f2")
        return header.tobytes() + rest.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self | None:
        if not data:
            return None
        version, prior, class_id, class_share = np.frombuffer(data, "<f4", count=4).tolist()
        if version != EVIDENCE_VERSION:
            return None
        rest = np.frombuffer(data, "<f2", offset=16).astype(np.float32)
        return cls(prior, int(class_id), class_share, rest[:CUE_COUNT], rest[CUE_COUNT:])


@dataclass(frozen=True)
class Batch:
    evidence: Sequence[Evidence]
    # (N, 2): the highest IoU with an accepted and with a rejected box.
    overlaps: Floats


def appearance_of(crop_features: NDArray[np.int8]) -> Floats:
    """(N, APPEARANCE_WIDTH), of unit length, from the top, middle and foot of each crop."""
    inside = crop_features[:, 2:-2, 2:-2].astype(np.float32).mean(axis=2)
    bands = inside.reshape(len(inside), 3, -1, inside.shape[-1]).mean(axis=2)
    flat = bands.reshape(len(bands), -1)
    # A fixed random projection keeps distances, at a sixth of the size.
    reduced = flat @ _projection(flat.shape[1])
    return np.asarray(reduced / np.linalg.norm(reduced, axis=1, keepdims=True), np.float32)


def appearance_by_colour(pixels: Pixels, boxes: Floats) -> Floats:
    """Like `appearance_of`, from a thumbnail of each box."""
    height, width = pixels.shape[:2]
    thumbnails = []
    for x1, y1, x2, y2 in (boxes.clip(0, 0.999) * scale_of((width, height))).astype(int):
        crop = pixels[y1 : y2 + 1, x1 : x2 + 1]
        thumbnails.append(cv2.resize(crop, (8, 16), interpolation=cv2.INTER_AREA).ravel())
    flat = np.array(thumbnails, np.float32)
    flat -= flat.mean(axis=1, keepdims=True)
    return np.asarray(flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1), np.float32)


@functools.cache
def _projection(width: int) -> Floats:
    # RandomState, as its stream is the same in every version of NumPy.
    return np.random.RandomState(0).standard_normal((width, APPEARANCE_WIDTH)).astype(np.float32)


def cues_of(
    boxes: Floats,
    trained_scores: Floats,
    pretrained_scores: Floats,
    steadiness: Floats,
    image_was_judged: bool,
) -> Floats:
    """(N, CUE_COUNT) for one image's candidates, best first, in fractions of the image.

    A score of 0 says that the detector did not propose the box. `steadiness` (N, 2) holds the
    IoU of each box with where it was before refining, and after the first look.
    """
    sides = np.log(np.maximum(box_sides(boxes), 1e-4))
    better_rival = np.tril(box_iou(boxes, boxes), k=-1).max(axis=1, initial=0)
    columns = [
        4 * trained_scores,
        pretrained_scores > 0,
        sides[:, 0],
        sides[:, 1],
        4 * steadiness[:, 0],
        6 * steadiness[:, 1],
        ((boxes < 0.005) | (boxes > 0.995)).any(axis=1),
        4 * better_rival,
        2 * boxes[:, 3],
        np.full(len(boxes), image_was_judged),
    ]
    return np.stack(columns, axis=1).astype(np.float32)


def prior_of(trained_scores: Floats, pretrained_scores: Floats) -> Floats:
    """The chance of a yes before any verdict.

    A trained score estimates an IoU, so one of 0.5 is already a fair bet. Pretrained detectors
    are sure of themselves, also about objects that a project does not care for.
    """
    trained = expit(8 * (trained_scores - 0.42))
    pretrained = expit(0.7 * logit(pretrained_scores.clip(1e-3, 0.9999)) - 1.5)
    return np.asarray(np.where(pretrained_scores > 0, pretrained, trained), np.float32)


def chances_of_yes(judged: Batch, accepted: Flags, waiting: Batch) -> Floats:
    """A logistic regression on the cues and on appearance. `judged` is newest first."""
    from sklearn.linear_model import LogisticRegression

    priors = np.array([each.prior for each in waiting.evidence], np.float32)
    if len(accepted) < MIN_VERDICTS:
        return priors
    judged_looks, waiting_looks = _ridge(judged, accepted[:, None].astype(np.float32), waiting)
    known, unknown = _design(judged, judged_looks), _design(waiting, waiting_looks)
    recency = np.maximum(0.5 ** (np.arange(len(known)) / RECENCY_HALF_LIFE), OLDEST_WEIGHT)
    # Each waiting candidate enters as a fraction of a yes and of a no, by its prior.
    prior_weights = np.concatenate([priors, 1 - priors]) * PRIOR_VERDICTS / len(priors)
    regression = LogisticRegression(solver="newton-cholesky").fit(
        np.concatenate([known, unknown, unknown]),
        np.concatenate([accepted, np.repeat([True, False], len(priors))]),
        sample_weight=np.concatenate([recency, prior_weights]),
    )
    return np.asarray(regression.predict_proba(unknown)[:, 1], np.float32)


def likeliest_classes(
    accepted: Batch, class_ids: Integers, waiting: Batch
) -> tuple[Integers, Floats]:
    """Weighs the detector's class against the look of the boxes accepted so far.

    Also returns how sure each class is, from 0 to 1.
    """
    own = np.array([each.class_id for each in waiting.evidence], np.int64)
    shares = np.array([each.class_share for each in waiting.evidence])
    seen = np.unique(class_ids)
    if len(class_ids) < MIN_VERDICTS or len(seen) < 2:
        return own, np.where(shares > 0, shares, 1).astype(np.float32)
    targets = (class_ids[:, None] == seen).astype(np.float32)
    votes = _ridge(accepted, targets, waiting)[1] + targets.mean(axis=0)
    votes += DETECTOR_CLASS_VOTE * shares[:, None] * (own[:, None] == seen)
    # A class that nobody has accepted yet cannot be outvoted, or it would never be shown.
    chosen = np.where(np.isin(own, seen) & (shares > 0), seen[votes.argmax(axis=1)], own)
    is_chosen = chosen[:, None] == seen
    lead = (votes * is_chosen).sum(axis=1) - np.where(is_chosen, -np.inf, votes).max(axis=1)
    return chosen, np.asarray(expit(LEAD_SHARPNESS * lead), np.float32)


def _ridge(judged: Batch, targets: Floats, waiting: Batch) -> tuple[Floats, Floats]:
    """Predicts centred targets from appearance: for each judged one as if it were left out."""
    known, unknown = (np.stack([each.appearance for each in b.evidence]) for b in (judged, waiting))
    centre, targets = known.mean(axis=0), targets - targets.mean(axis=0)
    known, unknown = known - centre, unknown - centre
    spread = float((known**2).sum(axis=1).mean()) + 1e-6
    penalty = RIDGE * spread * np.eye(APPEARANCE_WIDTH, dtype=np.float32)
    solver = np.linalg.inv(known.T @ known + penalty) @ known.T
    weights, leverage = solver @ targets, (known * solver.T).sum(axis=1, keepdims=True)
    return (known @ weights - leverage * targets) / (1 - leverage), unknown @ weights


def _design(batch: Batch, looks: Floats) -> Floats:
    priors = logit(np.clip([[each.prior] for each in batch.evidence], 0.002, 0.998))
    cues = np.stack([each.cues for each in batch.evidence])
    return np.hstack([2 * priors, cues, 4 * batch.overlaps, 6 * looks])
