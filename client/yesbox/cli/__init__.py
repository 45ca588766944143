"""The `yesbox` command.

Its modules import gRPC, Rich and the formats only inside commands, so that `--help` is instant.
"""

import gc
from typing import Any

import typer
from typer.core import TyperGroup

from yesbox.cli import (
    administering,
    cameras,
    datasets,
    detecting,
    labelling,
    models,
    output,
    simulating,
    status,
    studying_meethal,
    studying_vazquez,
)
from yesbox.errors import YesboxError

_INTERRUPTED = 130


class _Commands(TyperGroup):
    """Turns every expected failure into one line and an exit status."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except YesboxError as error:
            output.warn(f"Error: {error}")
            raise typer.Exit(1) from None
        except KeyboardInterrupt:
            output.warn("Stopped. Nothing is lost; run the same command to go on.")
            raise typer.Exit(_INTERRUPTED) from None


def _typer(help: str) -> typer.Typer:
    # Plain help and tracebacks: Rich's take long to load, and read users' text as markup.
    return typer.Typer(
        cls=_Commands,
        help=help,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


app = _typer("Say yes or no; get a labelled dataset and a detector.")
app.command()(labelling.label)
app.command()(simulating.demo)
app.command("import")(datasets.import_)
app.command()(status.status)
app.command()(models.train)
app.command()(detecting.detect)
app.command()(detecting.evaluate)
app.command()(datasets.export)
app.command()(simulating.simulate)
app.command()(labelling.serve)
app.command()(administering.migrate)
app.command()(administering.resync)

_model_app = _typer("List model versions, or put one in use.")
_model_app.command("list")(models.list_models)
_model_app.command("use")(models.use_model)
app.add_typer(_model_app, name="model")

_camera_app = _typer("Add, list and remove the cameras whose frames are reviewed.")
_camera_app.command("add")(cameras.add_camera)
_camera_app.command("list")(cameras.list_cameras)
_camera_app.command("remove")(cameras.remove_camera)
app.add_typer(_camera_app, name="camera")

_study_app = _typer("Rerun a paper's experiments on your own data.")
_study_app.command()(studying_vazquez.vazquez)
_study_app.command()(studying_meethal.meethal)
app.add_typer(_study_app, name="study")

_token_app = _typer("Make, list and revoke the tokens of a server.")
_token_app.command("create")(administering.create_token)
_token_app.command("list")(administering.list_tokens)
_token_app.command("revoke")(administering.revoke_token)
app.add_typer(_token_app, name="token")

_letters_app = _typer("List, replay or discard the events that services have given up on.")
_letters_app.command("list")(administering.list_dead_letters)
_letters_app.command("replay")(administering.replay_dead_letters)
_letters_app.command("discard")(administering.discard_dead_letters)
app.add_typer(_letters_app, name="dead-letters")


def main() -> None:
    # At the default of 700, collections take a tenth of the time that the imports do.
    gc.set_threshold(50_000)
    app(prog_name="yesbox")
