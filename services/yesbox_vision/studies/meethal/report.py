"""The study's tables and Figure 4."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from yesbox_vision.evaluation.errors import ERROR_KINDS
from yesbox_vision.studies.meethal.proposal_recall import ProposalRecall
from yesbox_vision.studies.meethal.runs import Result
from yesbox_vision.studies.meethal.storage import write_whole

_COLOURS = {"Boxes only": "tab:red", "With tags": "tab:green"}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass
class Findings:
    detector: str
    settings: dict[str, str]
    seed: int
    # By the percentage of boxed photos, and then by the arm.
    figure_4: dict[float, dict[str, Result]] = field(default_factory=dict)
    table_4: dict[str, Result] = field(default_factory=dict)
    proposals: dict[str, ProposalRecall] = field(default_factory=dict)

    def tables(self) -> list[Table]:
        shares = {
            f"{percent:g}% boxed, {arm.lower()}": result
            for percent, results in self.figure_4.items()
            for arm, result in results.items()
        }
        errors = [
            [name, *_shown(*(result.errors[kind] for kind in ERROR_KINDS))]
            for name, result in (shares | self.table_4).items()
        ]
        proposals = [
            [name, *_shown(each.proposals_a_photo, each.recall)]
            for name, each in self.proposals.items()
        ]
        tables = [
            _scores("Figure 4: shares of boxed photos", shares),
            _scores("Table 4: VOC 2012 as further photos", self.table_4),
            Table(
                "Figure 5: AP50 gained by fixing each kind of error",
                ["Run", *map(str.capitalize, ERROR_KINDS)],
                errors,
            ),
            Table("Proposals", ["Source", "Proposals a photo", "Recall at IoU 0.5"], proposals),
        ]
        return [table for table in tables if table.rows]


def write_report(out: Path, findings: Findings) -> None:
    settings = "".join(f", `{name}={value}`" for name, value in findings.settings.items())
    lines = [
        "# The protocol of Meethal et al.",
        "",
        f"`{findings.detector}`, seed {findings.seed}{settings}. Scored on VOC 2007's test list.",
    ]
    for title, header, rows in findings.tables():
        cells = [header, ["---"] * len(header), *rows]
        lines += ["", f"## {title}", "", *(f"| {' | '.join(row)} |" for row in cells)]
    lines += ["", "![Figure 4](figure-4.png)", ""]
    write_whole(out / "report.md", "\n".join(lines).encode())
    write_whole(out / "report.json", json.dumps(asdict(findings), indent=2).encode())
    _figure_4(findings).savefig(out / "figure-4.png")


def _scores(title: str, results: dict[str, Result]) -> Table:
    rows = [
        [name, f"{r.boxed_photos:,}", *_shown(r.ap50_eleven_point, r.ap50_all_point, r.ap)]
        for name, r in results.items()
    ]
    return Table(title, ["Run", "Boxed photos", "AP50, 11 points", "AP50, all points", "AP"], rows)


def _shown(*numbers: float) -> list[str]:
    return [f"{number:.1f}" for number in numbers]


def _figure_4(findings: Findings) -> Figure:
    figure = Figure(figsize=(6, 4.5))
    axes = figure.subplots()
    for arm, colour in _COLOURS.items():
        points = {p: r[arm].ap50_eleven_point for p, r in findings.figure_4.items() if arm in r}
        axes.plot(list(points), list(points.values()), "o-", color=colour, label=arm)
    axes.set(xlabel="Photos with boxes (%)", ylabel="AP50, 11 points")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure
