"""The score of every proposal of every tagged image, for each class that is in it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from yesbox_vision.boxes import Detections, Floats, box_iou
from yesbox_vision.semiweak.equations import propagate, sample_proposals
from yesbox_vision.semiweak.settings import SemiWeakOptions


@dataclass
class _Entry:
    proposals: Floats
    labels: list[int]
    # (proposals, labels)
    scores: Floats


class ScoreMemory:
    """Boxes go in and out as fractions of the image as it is stored.

    A score thus stays with its proposal however the image is rescaled, and `mirrored` says that
    the caller sees the image flipped.
    """

    def __init__(self, options: SemiWeakOptions) -> None:
        self._options = options
        self._entries: dict[str, _Entry] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def add(self, key: str, proposals: Floats, labels: Collection[int]) -> None:
        """Needs at least one proposal. Its scores start at 0."""
        scores = np.zeros((len(proposals), len(labels)), np.float32)
        self._entries[key] = _Entry(proposals, sorted(labels), scores)

    def replace_proposals(self, key: str, proposals: Floats) -> None:
        """For proposals that improve during training. Eq. 7 hands them the old ones' scores."""
        old = self._entries[key]
        self.add(key, proposals, old.labels)
        new = self._entries[key]
        overlaps = box_iou(proposals, old.proposals)
        new.scores = propagate(new.scores, overlaps, old.scores, self._options)

    def sample(self, key: str, rng: np.random.Generator, *, mirrored: bool = False) -> Detections:
        """Up to K pseudo boxes for each class, with their scores."""
        entry = self._entries[key]
        boxes = mirror(entry.proposals) if mirrored else entry.proposals
        parts = [Detections.of()]
        for label, scores in zip(entry.labels, entry.scores.T, strict=True):
            picks = sample_proposals(scores, self._options, rng)
            parts.append(Detections.of(boxes[picks], scores[picks], [label] * len(picks)))
        return Detections.join(parts)

    def update(self, key: str, boxes: Floats, logits: Floats, *, mirrored: bool = False) -> None:
        """Takes a detector's (D, 4) boxes and their (D, all classes) logits."""
        entry = self._entries[key]
        overlaps = box_iou(entry.proposals, mirror(boxes) if mirrored else boxes)
        entry.scores = propagate(entry.scores, overlaps, logits[:, entry.labels], self._options)

    def scores_of(self, key: str, label: int) -> tuple[Floats, Floats]:
        """The proposals, and their scores for one class."""
        entry = self._entries[key]
        return entry.proposals, entry.scores[:, entry.labels.index(label)]

    def state(self) -> dict[str, Floats]:
        """For a checkpoint. The proposals are in it, so scores cannot meet another list of them."""
        return {
            f"{key}/{name}": np.ascontiguousarray(value, np.float32)
            for key, entry in self._entries.items()
            for name, value in vars(entry).items()
        }

    def restore(self, state: Mapping[str, Floats]) -> None:
        for key in {name.rpartition("/")[0] for name in state}:
            labels = state[f"{key}/labels"].astype(int).tolist()
            self._entries[key] = _Entry(state[f"{key}/proposals"], labels, state[f"{key}/scores"])


def mirror(boxes: Floats) -> Floats:
    return np.asarray(boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0], np.float32)
