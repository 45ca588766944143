"""`report.html`: one file with its plots inside, which needs no network and runs no script."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from html import escape

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from yesbox.simulation.entries import MODELLED_SECONDS
from yesbox.simulation.matching import CORRECT_IOU
from yesbox.simulation.report import Report, headline_figures, show

_BLUE, _GREY = "#1f6feb", "#8c959f"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem;
  color: #1f2328; background: #fff; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #d1d9e0; text-align: right; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(22rem, 1fr)); gap: 1rem; }
img { width: 100%; }
p { color: #59636e; }
"""


def render_page(title: str, report: Report, ious: Sequence[float]) -> str:
    """`ious` are those of the correct boxes that were neither drawn nor corrected."""
    plots = (
        _plot("Objects found", partial(_draw_found, report)),
        _plot("Where the modelled time went", partial(_draw_time, report)),
        _plot("Fit of the boxes not drawn", partial(_draw_fit, ious)),
        _plot("Crops by the model that proposed them", partial(_draw_rounds, report)),
    )
    settings = ", ".join(
        f"{name.replace('_', ' ')} {value}"
        for name, value in vars(report.settings).items()
        if value is not None
    )
    refused = f"<h2>Files left out</h2>{_table(('File', 'Cause'), report.refused.items())}"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>yesbox simulation: {escape(title)}</title>
<style>{_STYLE}</style>
<h1>Simulation: {escape(title)}</h1>
<p>A simulated oracle answered from the true boxes. Settings: {escape(settings)}.</p>
{_table((), headline_figures(report).items())}
<p>Correct means one to one at IoU ≥ {CORRECT_IOU} with the right class.
{escape(report.modelled_note)}</p>
<div class="plots">{"".join(plots)}</div>
<h2>Classes</h2>
{_class_table(report)}
<h2>Rounds</h2>
{_round_table(report)}
{refused if report.refused else ""}
</html>
"""


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>\n"

    head = row("th", header) if header else ""
    return f"<table>\n{head}{''.join(row('td', cells) for cells in rows)}</table>"


def _class_table(report: Report) -> str:
    return _table(
        ("Class", "True boxes", "Found", "Precision", "Mean IoU", "Crops", "Drawn or corrected"),
        (
            (
                each.class_name,
                each.true_boxes,
                show(each.found_share, ".1%"),
                show(each.precision, ".1%"),
                show(each.mean_iou, ".3f"),
                each.crops_shown,
                each.boxes_drawn,
            )
            for each in report.classes
        ),
    )


def _round_table(report: Report) -> str:
    return _table(
        ("Model", "Boxes learnt from", "AP50 on held-out verdicts", "Crops", "Correct", "Mean IoU"),
        (
            (
                each.model_version or "pretrained",
                show(each.training_boxes, ","),
                show(each.held_out_ap50, ".1f"),
                each.crops_shown,
                each.correct_boxes,
                show(each.mean_iou, ".3f"),
            )
            for each in report.rounds
        ),
    )


def _plot(title: str, draw: Callable[[Axes], None]) -> str:
    figure = Figure(figsize=(5.2, 3.3), layout="constrained")
    axes = figure.subplots()
    axes.set_title(title, loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    draw(axes)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg")
    encoded = base64.b64encode(svg.getvalue()).decode()
    return f'<img alt="{escape(title)}" src="data:image/svg+xml;base64,{encoded}">\n'


def _draw_found(report: Report, axes: Axes) -> None:
    total = max(report.true_boxes, 1)
    seconds = [point.modelled_seconds for point in report.curve]
    axes.plot(seconds, [point.found / total for point in report.curve], _BLUE, label="yesbox")
    by_hand = [0, report.modelled_seconds / MODELLED_SECONDS["draw"] / total]
    axes.plot([0, seconds[-1]], by_hand, _GREY, linestyle="--", label="drawing every box")
    axes.set(xlabel="modelled human time (s)", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False)


def _draw_time(report: Report, axes: Axes) -> None:
    kinds = [kind for kind, count in report.answers.items() if count]
    seconds = [report.answers[kind] * MODELLED_SECONDS[kind] for kind in kinds]
    axes.barh([f"{kind} × {report.answers[kind]:,}" for kind in kinds], seconds, color=_BLUE)
    axes.set(xlabel="modelled human time (s)")
    axes.invert_yaxis()


def _draw_fit(ious: Sequence[float], axes: Axes) -> None:
    axes.hist(ious, bins=20, range=(CORRECT_IOU, 1), color=_BLUE)
    axes.set(xlabel="IoU with the true box", ylabel="boxes")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def _draw_rounds(report: Report, axes: Axes) -> None:
    versions = [each.model_version or 0 for each in report.rounds]
    axes.bar(versions, [each.crops_shown for each in report.rounds], color=_GREY, label="shown")
    correct = [each.correct_boxes for each in report.rounds]
    axes.bar(versions, correct, color=_BLUE, label="accepted and correct")
    axes.set(xlabel="model version (0: pretrained)", ylabel="crops")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(frameon=False)
