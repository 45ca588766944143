"""Equations 5 to 7, on one image's proposals."""

import numpy as np
from scipy.special import softmax

from yesbox_vision.boxes import Floats, Integers
from yesbox_vision.semiweak.settings import Propagation, SemiWeakOptions

RELEASED_CODE_RATE = 0.9


def sampling_chances(scores: Floats, options: SemiWeakOptions) -> Floats:
    """Eq. 5, for the (P,) scores of one class."""
    factor = 1 / options.temperature if options.paper_form else options.temperature
    return np.asarray(softmax(scores.astype(np.float64) * factor))


def sample_proposals(
    scores: Floats, options: SemiWeakOptions, rng: np.random.Generator
) -> Integers:
    """Eq. 6: the indices of K draws with replacement, each once."""
    return np.unique(rng.choice(len(scores), options.samples, p=sampling_chances(scores, options)))


def propagate(
    scores: Floats, overlaps: Floats, detected: Floats, options: SemiWeakOptions
) -> Floats:
    """Eq. 7: the new (P, C) scores, from (P, D) IoUs with detections that scored (D, C)."""
    if not overlaps.size:
        return scores
    gamma = overlaps.max(axis=1, keepdims=True)
    if options.propagation == Propagation.ALL:
        # The paper gives no formula for this one. Each detection counts by its IoU.
        offered = overlaps @ detected / np.maximum(overlaps.sum(axis=1, keepdims=True), 1e-9)
    else:
        offered = detected[overlaps.argmax(axis=1)]
    if options.propagation == Propagation.THRESHOLD:
        gamma = gamma * (gamma > options.propagation_iou)
    if not options.paper_form:
        gamma = RELEASED_CODE_RATE * gamma
    return np.asarray((1 - gamma) * scores + gamma * offered, np.float32)


def draws_boxed_image(options: SemiWeakOptions, rng: np.random.Generator) -> bool:
    """§3.3: whether the next training image comes from the boxed ones."""
    return bool(rng.random() < options.ratio)
