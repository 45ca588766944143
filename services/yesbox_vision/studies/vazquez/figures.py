"""Draws the paper's three figures, and writes the numbers behind them."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yesbox_vision.studies.vazquez.experiment import Classifier, Results

_COLOURS = {"Virtual": "#8c959f", "Det": "#1f6feb", "GT": "#d4760a", "Real": "#1f2328"}
_MOST_COLUMNS = 3


@dataclass(frozen=True)
class HumanTime:
    """A model, in seconds."""

    crop: float
    box: float


def write_results(results: Results, time: HumanTime, folder: Path) -> list[str]:
    """Returns the names of the files."""
    document = asdict(results) | {"modelled_seconds": asdict(time)}
    (folder / "results.json").write_text(json.dumps(document, indent=1))
    names = ["results.json"]
    figures = {4: _curves(results), 5: _shares(results), 6: _effort(results, time)}
    for number, figure in figures.items():
        for suffix in "png", "svg":
            names.append(f"figure-{number}.{suffix}")
            figure.savefig(folder / names[-1], dpi=150)
    return names


def _of_kind(results: Results, kind: str) -> list[Classifier]:
    return [each for each in results.classifiers if each.kind == kind]


def _panels(names: Sequence[str]) -> tuple[Figure, dict[str, Axes]]:
    columns = min(len(names), _MOST_COLUMNS)
    rows = math.ceil(len(names) / columns)
    figure = Figure(figsize=(5.2 * columns, 4.2 * rows), layout="constrained")
    panels = {name: figure.add_subplot(rows, columns, place) for place, name in enumerate(names, 1)}
    for name, axes in panels.items():
        axes.set_title(name, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _curves(results: Results) -> Figure:
    """Figure 4: miss rate against FPPI, with Det and GT on every validated detection."""
    figure, panels = _panels(list(results.test_images))
    for name, axes in panels.items():
        for kind, colour in _COLOURS.items():
            classifier = _of_kind(results, kind)[-1]
            rates = classifier.miss_rates[name]
            share = f" {classifier.share:.0%}" if kind in ("Det", "GT") else ""
            axes.step(
                # A logarithmic axis has no 0, and a curve holds its level after its last point.
                [*np.maximum(rates.fppi, 1e-6), max(rates.fppi[-1], 10)],
                [*rates.miss_rate, rates.miss_rate[-1]],
                where="post",
                color=colour,
                label=f"{kind}{share} ({rates.average:.1f})",
            )
        axes.axvspan(0.1, 1, color="#f0f3f6", zorder=0)
        axes.set(xscale="log", xlim=(0.01, 10), ylim=(0, 100))
        axes.set(xlabel="False positives per image", ylabel="Miss rate (%)")
        axes.legend(title="Average over the shaded range", frameon=False)
    return figure


def _shares(results: Results) -> Figure:
    """Figure 5: the average miss rate by the share of the training pedestrians."""
    figure, panels = _panels(list(results.test_images))
    shares = [f"{each.share:.0%}" for each in _of_kind(results, "Det")]
    places = np.arange(len(shares))
    for name, axes in panels.items():
        for kind, offset in ("Det", -0.2), ("GT", 0.2):
            averages = [each.miss_rates[name].average for each in _of_kind(results, kind)]
            bars = axes.bar(places + offset, averages, 0.4, color=_COLOURS[kind], label=kind)
            axes.bar_label(bars, fmt="%.1f", label_type="center", color="white", fontsize=9)
        for kind in "Virtual", "Real":
            average = _of_kind(results, kind)[0].miss_rates[name].average
            axes.axhline(average, color=_COLOURS[kind], ls="--", label=f"{kind} ({average:.1f})")
        axes.set_xticks(places, shares)
        axes.set(xlabel="Training pedestrians used", ylabel="Average miss rate (%)")
        axes.set_ylim(0, 1.25 * max(axes.get_ylim()[1], 1))
        axes.legend(ncols=2, frameon=False, loc="upper right")
    return figure


def _effort(results: Results, time: HumanTime) -> Figure:
    """Figure 6: what it takes to annotate a share of the pedestrians, either way."""
    figure, panels = _panels(["Annotation effort"])
    (axes,), total = panels.values(), results.training_pedestrians
    shown = np.array([0, *results.crops_until_yes, results.crops_shown])
    found = np.minimum(np.arange(len(shown)), results.validated)
    saying = f"Yes or no, {time.crop:g} s a crop"
    axes.plot(100 * found / total, shown * time.crop / 60, color=_COLOURS["Det"], label=saying)
    drawing = f"Drawing, {time.box:g} s a box"
    axes.plot([0, 100], [0, total * time.box / 60], color=_COLOURS["GT"], label=drawing)
    axes.set(xlabel="Pedestrians annotated (%)", ylabel="Modelled minutes", xlim=(0, 100))
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)
    return figure
