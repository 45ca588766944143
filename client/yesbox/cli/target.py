"""Which project a command works on, and where that project lives."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

import yesbox
from yesbox.errors import InvalidInput, NotFound
from yesbox.types import Start

if TYPE_CHECKING:
    from yesbox import Client, Project

DEFAULT_PROJECT = "default"
DEFAULT_WORKSPACE = Path("yesbox-workspace")


@dataclass(frozen=True)
class Target:
    project: Annotated[
        str | None,
        Option(
            envvar="YESBOX_PROJECT",
            metavar="NAME",
            help='By default the only project, or else "default".',
        ),
    ] = None
    workspace: Annotated[
        Path | None,
        Option(
            envvar="YESBOX_WORKSPACE",
            metavar="DIR",
            help="The folder that holds the data; ./yesbox-workspace unless said otherwise.",
        ),
    ] = None
    server: Annotated[
        str | None,
        Option(envvar="YESBOX_SERVER", metavar="HOST:PORT", help="In place of a workspace."),
    ] = None
    token: Annotated[
        str | None,
        Option("--token", envvar="YESBOX_TOKEN", metavar="TOKEN", help="The server's token."),
    ] = None
    tls: Annotated[
        bool | None,
        Option(envvar="YESBOX_TLS", help="By default on for every server but loopback."),
    ] = None
    ca_file: Annotated[
        Path | None,
        Option(
            envvar="YESBOX_CA_FILE",
            metavar="PEM",
            help="Use TLS, and trust this certificate or private authority.",
        ),
    ] = None

    @property
    def folder(self) -> Path:
        return (self.workspace or DEFAULT_WORKSPACE).expanduser()

    def connect(self, *, create: bool = False, services: Sequence[str] | None = None) -> "Client":
        """Without `create`, a mistyped workspace is an error and not a new folder."""
        if self.server:
            tls = self.tls is not False and (self.ca_file or self.tls)
            return yesbox.connect(self.server, token=self.token, tls=tls)
        if not (create or self.folder.exists()):
            raise NotFound(
                f"There is no workspace {self.folder}. Name one with --workspace, "
                "or start one with `yesbox label` or `yesbox import`."
            )
        if services is None:
            return yesbox.local(self.folder)
        return yesbox.local(self.folder, services=services)

    def project_name(self, client: "Client") -> str:
        if self.project:
            return self.project
        projects = client.list_projects()
        sources = {info.source_project_id for info in projects}
        names = [info.name for info in projects if info.id not in sources]
        return names[0] if len(names) == 1 else DEFAULT_PROJECT

    def find(self, client: "Client") -> "Project | None":
        try:
            return client.get_project(self.project_name(client))
        except NotFound:
            return None

    def open(self, client: "Client") -> "Project":
        if project := self.find(client):
            return project
        names = ", ".join(info.name for info in client.list_projects())
        if not names:
            raise NotFound("There is no project yet. `yesbox label` or `yesbox import` makes one.")
        lacking = f"There is no project {self.project!r}. " if self.project else ""
        raise NotFound(f"{lacking}Choose with --project from: {names}.")

    def set_up(
        self,
        client: "Client",
        classes: Sequence[str],
        start: Start | None,
        detector: str | None,
        pretrained_model: str | None,
        source_set: str | None = None,
    ) -> "Project":
        """Creates the project, or changes what is given of an existing one."""
        name, project = self.project_name(client), self.find(client)
        source = client.import_source(name, source_set) if source_set else None
        if source and not (classes or project):
            classes = source.info().class_names
        if project is None:
            return client.create_project(
                name,
                classes,
                start=start or Start.AUTO,
                detector=detector,
                pretrained_model=pretrained_model,
                source=source,
            )
        project.update(
            start=start, detector=detector, pretrained_model=pretrained_model, source=source
        )
        project.add_classes(classes)
        return project


def takes_target(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the fields of `Target` as options, and hands them to its first parameter."""
    shared = list(inspect.signature(Target).parameters.values())
    own = list(inspect.signature(command).parameters.values())[1:]

    @wraps(command)
    def run(context: Context, **options: Any) -> None:
        given = {parameter.name: options.pop(parameter.name) for parameter in shared}
        if given["workspace"] and given["server"]:
            del given[_overridden(context)]
        command(Target(**given), **options)

    context = inspect.Parameter("context", shared[0].kind, annotation=Context)
    run.__signature__ = inspect.Signature([context, *own, *shared])  # type: ignore[attr-defined]
    return run


def _overridden(context: Context) -> str:
    """An option on the command line wins over the other one's variable."""
    from_variables = [
        name
        for name in ("workspace", "server")
        if (source := context.get_parameter_source(name)) and source.name == "ENVIRONMENT"
    ]
    if len(from_variables) != 1:
        raise InvalidInput(
            "Give either --workspace (YESBOX_WORKSPACE) or --server (YESBOX_SERVER), not both."
        )
    return from_variables[0]
