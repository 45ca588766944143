"""Figures 2 and 3: what the sampler draws and where its scores are high, as training goes on."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from yesbox_vision.boxes import Floats, box_sides
from yesbox_vision.semiweak.memory import ScoreMemory
from yesbox_vision.studies.meethal.photos import Photo
from yesbox_vision.studies.meethal.storage import write_whole

MAX_PHOTOS = 6
# Shares of the training.
MOMENTS = (0, 0.1, 0.25, 0.5, 1)
CELLS = 64


def heat_map(proposals: Floats, scores: Floats, cells: int = CELLS) -> Floats:
    """§5.2.1: the mean score of the proposals over each cell; NaN where there is none."""
    centres = (np.arange(cells) + 0.5) / cells
    columns, rows = (
        ((proposals[:, [axis]] <= centres) & (centres < proposals[:, [axis + 2]])).astype(float)
        for axis in (0, 1)
    )
    with np.errstate(invalid="ignore"):
        return np.asarray((rows.T * scores) @ columns / (rows.T @ columns), np.float32)


class SamplerWatcher:
    """Keeps each moment in a file, so that a resumed run still has the early ones."""

    def __init__(self, folder: Path, tagged: Sequence[Photo]) -> None:
        self._folder = folder
        examples = {label: p for p in reversed(tagged) for label in p.labels[p.counted].tolist()}
        self._watched = sorted(examples.items())[:MAX_PHOTOS]

    def __call__(self, memory: ScoreMemory, step: int, steps: int) -> None:
        if step not in {max(math.ceil(share * steps), 1) for share in MOMENTS}:
            return
        arrays = {}
        for label, photo in self._watched:
            if photo.key in memory:
                drawn = memory.sample(photo.key, np.random.default_rng(step))
                arrays[f"heat {label}"] = heat_map(*memory.scores_of(photo.key, label))
                arrays[f"drawn {label}"] = drawn.boxes[drawn.labels == label]
        if arrays:
            np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
            write_whole(self._folder / f"{step:08d}.npz", buffer.getvalue())

    def draw(self, path: Path, class_names: Sequence[str]) -> None:
        """A row for each photo, and a column for each moment. Nothing, if none was seen."""
        moments = {int(f.stem): dict(np.load(f)) for f in sorted(self._folder.glob("*.npz"))}
        if not moments:
            return
        figure = Figure(figsize=(2.6 * len(moments), 2.1 * len(self._watched) + 0.4))
        grid = figure.subplots(len(self._watched), len(moments), squeeze=False)
        figure.subplots_adjust(0.04, 0.01, 0.99, 1 - 0.4 / figure.get_figheight(), 0.04, 0.04)
        for row, (label, photo) in zip(grid, self._watched, strict=True):
            grey = photo.pixels(320).mean(axis=2)
            heats = [arrays[f"heat {label}"] for arrays in moments.values()]
            reach = max(float(np.nanmax(np.abs(heats), initial=0)), 1e-6)
            whole = {"extent": (0, 1, 1, 0), "aspect": grey.shape[0] / grey.shape[1]}
            for axes, heat, arrays in zip(row, heats, moments.values(), strict=True):
                axes.imshow(grey, cmap="gray", **whole)
                axes.imshow(heat, cmap="coolwarm", vmin=-reach, vmax=reach, alpha=0.6, **whole)
                drawn = arrays[f"drawn {label}"]
                for (x, y), sides in zip(drawn[:, :2], box_sides(drawn), strict=True):
                    axes.add_patch(Rectangle((x, y), *sides, fill=False, color="lime"))
                axes.set(xticks=[], yticks=[])
            row[0].set_ylabel(class_names[label], parse_math=False)
        for axes, step in zip(grid[0], moments, strict=True):
            axes.set_title(f"Step {step:,}")
        figure.savefig(path)
