"""`yesbox token`, `yesbox dead-letters`, `yesbox resync` and `yesbox migrate`."""

from dataclasses import asdict
from typing import Annotated, Literal

from typer import Argument, Option

from yesbox.cli import options, output
from yesbox.cli.output import counted
from yesbox.cli.target import Target, takes_target
from yesbox.errors import InvalidInput

_CATALOG = ("catalog",)

TokenName = Annotated[str, Argument(metavar="NAME", help="Recorded with each of its verdicts.")]


@takes_target
def create_token(
    target: Target,
    name: TokenName,
    role: Annotated[Literal["reviewer", "admin"], Option(help="What it may do.")] = "reviewer",
    projects: Annotated[
        str | None, Option(metavar="A,B", help="The projects that it is for.")
    ] = None,
    all_projects: Annotated[
        bool, Option("--all-projects", help="Every project, and those to come.")
    ] = False,
) -> None:
    """Make a token, and print its secret this once."""
    names = options.split_commas(projects)
    if bool(names) == all_projects:
        raise InvalidInput("Give either --projects A,B or --all-projects.")
    with target.connect(services=_CATALOG) as client:
        output.say(client.admin.create_token(name, role, projects=names or None))


@takes_target
def list_tokens(target: Target, as_json: options.AsJson = False) -> None:
    """List the tokens, without their secrets."""
    with target.connect(services=_CATALOG) as client:
        tokens = client.admin.tokens()
        names = {project.id: project.name for project in client.list_projects()}
    if as_json:
        output.print_json([asdict(token) for token in tokens])
        return
    output.print_table(
        ("Name", "Role", "Created", "Projects"),
        (
            (
                token.name,
                "revoked" if token.revoked else token.role,
                f"{token.created.astimezone():%Y-%m-%d}",
                "all"
                if token.project_ids is None
                else ", ".join(sorted(names.get(id_, id_) for id_ in token.project_ids)),
            )
            for token in tokens
        ),
    )


@takes_target
def revoke_token(target: Target, name: TokenName) -> None:
    """Make every service refuse a token. Its verdicts stay."""
    with target.connect(services=_CATALOG) as client:
        client.admin.revoke_token(name)
    output.say(f"Revoked {name}.")


@takes_target
def list_dead_letters(target: Target, as_json: options.AsJson = False) -> None:
    """List the events that services have given up on."""
    with target.connect(services=_CATALOG) as client:
        letters = client.admin.dead_letters()
    if as_json:
        output.print_json(asdict(letters))
        return
    output.say(f"{counted(letters.total, 'dead letter')}.")
    output.print_table(
        (),
        (
            (f"{each.failed.astimezone():%Y-%m-%d %H:%M}", each.group, each.event, each.problem)
            for each in letters.latest
        ),
    )


@takes_target
def replay_dead_letters(target: Target) -> None:
    """Send them all again. One that fails again comes back."""
    with target.connect(services=_CATALOG) as client:
        output.say(f"Replayed {counted(client.admin.replay_dead_letters(), 'event')}.")


@takes_target
def discard_dead_letters(target: Target) -> None:
    """Drop them all."""
    with target.connect(services=_CATALOG) as client:
        output.say(f"Discarded {counted(client.admin.discard_dead_letters(), 'event')}.")


@takes_target
def resync(target: Target) -> None:
    """Make up for lost events, after a restore or the loss of Kafka's data."""
    with target.connect(services=_CATALOG) as client:
        client.admin.resync()
    output.say("Work that was under way will be asked for again.")


def migrate() -> None:
    """Bring a cluster's bucket and tables up to date. It is set up by YESBOX_* variables."""
    from yesbox import full_install

    full_install.migrate_cluster()
