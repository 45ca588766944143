"""`yesbox status`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from yesbox.cli import options, output
from yesbox.cli.models import describe_quality
from yesbox.cli.output import counted
from yesbox.cli.target import Target, takes_target
from yesbox.errors import NotAllowed
from yesbox.oversight import Audit
from yesbox.types import Job, Model, ObjectClass, Progress, ProjectInfo, Start

if TYPE_CHECKING:
    from yesbox import Client

_JOBS_SHOWN = 5


@takes_target
def status(target: Target, as_json: options.AsJson = False) -> None:
    """Show counts, jobs and the model's quality."""
    with target.connect() as client:
        if not (target.project or client.list_projects()):
            _print_nothing_yet(as_json)
        else:
            _print_status(target, client, as_json)


def _print_nothing_yet(as_json: bool) -> None:
    if as_json:
        output.print_json({"project": None, "images": 0, "boxes": 0})
    else:
        output.say("There is no project yet. `yesbox label` or `yesbox import` makes one.")


def _print_status(target: Target, client: "Client", as_json: bool) -> None:
    project = target.open(client)
    progress, info, jobs = project.progress(), project.info(), project.jobs(_JOBS_SHOWN)
    model = next((model for model in project.models() if model.in_use), None)
    device, dead_letters = client.device(), _count_dead_letters(client)
    audits = project.audits()
    if as_json:
        output.print_json(
            {
                "project": info.name,
                **asdict(progress),
                # The catalog's count: the oracle service hears of new images a moment later.
                "images": info.image_count,
                "start": info.start,
                "detector": info.detector,
                "pretrained_model": info.pretrained_model,
                "precision": info.precision,
                "audits": [asdict(audit) for audit in audits],
                "device": device,
                "dead_letters": dead_letters,
                "model": asdict(model) if model else None,
                "jobs": [asdict(job) for job in jobs],
            }
        )
        return
    rows = _overview(info, progress, model, device)
    rows += [(f"Audit {audit.number}", _describe_audit(audit)) for audit in audits]
    if dead_letters:
        rows.append(("Dead letters", f"{dead_letters:,}; see `yesbox dead-letters list`"))
    output.print_table((), rows)
    if info.classes:
        output.say()
        _print_classes(info, progress)
    if jobs:
        output.say()
        output.print_table(("Job", "State", "Detail"), map(_job_row, jobs))


def _count_dead_letters(client: "Client") -> int | None:
    """They are the whole server's, so a token for some projects does not see them."""
    try:
        return client.admin.dead_letters().total
    except NotAllowed:
        return None


def _overview(
    info: ProjectInfo, progress: Progress, model: Model | None, device: str
) -> list[tuple[str, str]]:
    origins = ", ".join(f"{n:,} {origin}" for origin, n in progress.boxes_by_origin.items() if n)
    states = f"{progress.images_reviewed:,} reviewed, {progress.images_complete:,} complete"
    unboxed = counted(round(progress.estimated_remaining), "object")
    return [
        ("Project", info.name),
        ("State", f"{progress.phase}: {progress.problem or progress.activity}"),
        ("Images", f"{info.image_count:,} ({progress.images_mined:,} searched, {states})"),
        ("Boxes", f"{progress.boxes:,}" + (f" ({origins})" if origins else "")),
        ("Crops", f"{progress.crops_judged:,} judged, {progress.likely_candidates:,} likely to go"),
        ("Unboxed", f"about {unboxed}, not counting any that no model proposes"),
        ("Model", f"version {model.version}, {describe_quality(model)}" if model else "none yet"),
        ("Device", device),
    ]


def _print_classes(info: ProjectInfo, progress: Progress) -> None:
    counts = {each.class_name: (each.boxes, each.likely_candidates) for each in progress.classes}
    output.print_table(
        ("Class", "Boxes", "Likely candidates", "Starts from"),
        (
            (each.name, *counts.get(each.name, (0, 0)), _start_of(each, info))
            for each in info.classes
        ),
    )


def _start_of(each: ObjectClass, info: ProjectInfo) -> str:
    if each.pretrained_label:
        return f"pretrained ({each.pretrained_label})"
    if each.source_label:
        return f"virtual ({each.source_label})"
    return "tags" if info.start is Start.TAGS else "examples"


def _describe_audit(audit: Audit) -> str:
    seen, wrong = sum(c.seen for c in audit.classes), sum(c.wrong for c in audit.classes)
    sample = f"{audit.state}; {wrong:,} wrong of {seen:,} seen"
    return f"{sample}, {audit.accepted:,} accepted unseen" if audit.accepted else sample


def _job_row(job: Job) -> tuple[str, str, str]:
    if job.model_version:
        detail = f"model {job.model_version} in {job.seconds:.0f} s"
    else:
        detail = job.error if job.ended else f"{job.stage} {job.fraction_done:.0%}"
    return f"{job.created.astimezone():%Y-%m-%d %H:%M} {job.detector}", job.state, detail
