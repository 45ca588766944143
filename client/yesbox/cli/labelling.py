"""`yesbox label` and `yesbox serve`: the commands that run until they are stopped."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from yesbox.cli import datasets, options, output
from yesbox.cli.datasets import finish_import, import_files
from yesbox.cli.target import Target, takes_target
from yesbox.errors import InvalidInput, YesboxError

if TYPE_CHECKING:
    from yesbox import Client, ImportJob, Project

_WEB = "web"
_POLL_SECONDS = 0.05


@takes_target
def label(
    target: Target,
    paths: Annotated[
        list[str] | None,
        Argument(metavar="PATH", help="Folders, globs, zips, images or videos; none to go on."),
    ] = None,
    classes: options.Classes = None,
    start: options.StartOption = None,
    detector: options.Detector = None,
    pretrained_model: options.PretrainedModel = None,
    precision: options.Precision = None,
    source: options.SourceSet = None,
    negatives: options.Negatives = None,
    tags: datasets.TagsFile = None,
    tags_from_folders: datasets.TagsFromFolders = False,
    all_tags: datasets.AllTags = False,
    encoding: datasets.Encoding = None,
    fps: datasets.Fps = None,
    browser: Annotated[bool, Option(help="Open the page, or only print its address.")] = True,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The page's port; 0 takes a free one.")
    ] = 0,
) -> None:
    """Import photos or videos, start everything and open the review page."""
    from yesbox import full_install
    from yesbox.formats import find_images

    full_install.require("The review page")
    if paths:
        find_images(paths)  # An empty folder is said at once, and leaves no workspace behind.
    # With nothing to import, a name that is not found is more likely mistyped than new.
    create = bool(paths) or not (target.workspace or target.project)
    with target.connect(create=create) as client, ExitStack() as importing:
        with output.progress_bar("Starting"):
            if not create:
                target.open(client)
            names, model = options.split_commas(classes), options.locate_model(pretrained_model)
            project = target.set_up(client, names, start, detector, model, source)
            project.update(precision=precision)
            project.retry()
        job = None
        if tags or tags_from_folders or all_tags or negatives:
            # The first model learns from these, so the page waits for them.
            import_files(
                project,
                paths or (),
                tags=tags,
                tags_from_folders=tags_from_folders,
                all_tags=all_tags,
                encoding=encoding,
                negatives=negatives,
                fps=fps,
            )
        elif paths:
            job = project.add_images(paths) if fps is None else project.add_images(paths, fps=fps)
        if job and not _await_first_image(project, job):
            finish_import(job)
            job = None

        def on_ready(url: str) -> None:
            _announce(url, browser)
            if job:
                _watch_import(job, importing)

        with suppress(KeyboardInterrupt):
            full_install.serve_review(client, project.name, port=port, on_ready=on_ready)
    output.say("Stopped. Go on with the same command, or get the results with `yesbox export`.")


def _await_first_image(project: "Project", job: "ImportJob") -> bool:
    """Whether the import is still under way."""
    while not job.ended and not project.info().image_count:
        time.sleep(_POLL_SECONDS)
    return not job.ended


def _watch_import(job: "ImportJob", cleanup: ExitStack) -> None:
    def watch() -> None:
        try:
            finish_import(job)
        except YesboxError as error:
            output.warn(f"Import stopped: {error}")

    watcher = threading.Thread(target=watch, name="yesbox-import-watcher", daemon=True)
    watcher.start()
    # The bar must give the cursor back before the process ends.
    cleanup.callback(watcher.join)
    cleanup.callback(job.cancel)


def _announce(url: str, browser: bool) -> None:
    output.say(f"Review at {url}")
    output.say("Press Ctrl-C to stop. Every submitted answer is kept.")
    if browser:
        import webbrowser

        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


@takes_target
def serve(
    target: Target,
    services: Annotated[
        list[str] | None,
        Argument(
            metavar="SERVICE",
            help="catalog, oracle, detection, proposals, training, cameras or web; by default all.",
        ),
    ] = None,
    port: Annotated[
        int | None,
        Option(
            min=0,
            max=65535,
            envvar="YESBOX_PORT",
            metavar="N",
            help="On loopback; by default a free one. It is the page's if web runs alone.",
        ),
    ] = None,
    web_port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The page's port; 0 takes a free one.")
    ] = 0,
    cluster: Annotated[
        bool,
        Option(
            "--cluster",
            help="As a replica on Kafka, S3 and PostgreSQL, set up by YESBOX_* variables.",
        ),
    ] = False,
) -> None:
    """Run one service, several, or all, until stopped."""
    from yesbox.workspace import SERVICE_NAMES

    known = (*SERVICE_NAMES, _WEB)
    names = list(dict.fromkeys(services or known))
    if unknown := [name for name in names if name not in known]:
        raise InvalidInput(f"There is no service {unknown[0]!r}. Use {', '.join(known)}.")
    if cluster:
        _serve_replica(names if services else SERVICE_NAMES)
        return
    if names != [_WEB] and target.server:
        raise InvalidInput(
            "Only web can use another --server; the other services need a workspace."
        )
    # It attaches without starting anything, as those that are not named run elsewhere.
    with target.connect(create=True, services=()) as client:
        if names == [_WEB]:
            with suppress(KeyboardInterrupt):
                _serve_page(target, client, web_port or port or 0)
        else:
            _serve_services(target, client, names, port, web_port)


def _serve_replica(names: Sequence[str]) -> None:
    from yesbox import full_install

    if _WEB not in names:
        full_install.serve_replica(names)
    elif len(names) == 1:
        full_install.serve_page_replica()
    else:
        raise InvalidInput("In a cluster, web runs in a process of its own.")


def _serve_page(target: Target, client: "Client", port: int) -> None:
    from yesbox import full_install

    project = target.find(client) or target.set_up(client, (), None, None, None)
    full_install.serve_review(
        client, project.name, port=port, on_ready=lambda url: _announce(url, browser=False)
    )


def _serve_services(
    target: Target, client: "Client", names: Sequence[str], port: int | None, web_port: int
) -> None:
    from yesbox import full_install

    grpc_names = [name for name in names if name != _WEB]

    def serve_page() -> None:
        try:
            _serve_page(target, client, web_port)
        except YesboxError as error:
            output.warn(f"The page is not served: {error}")

    def on_ready(address: str) -> None:
        output.say(f"Serving {', '.join(grpc_names)} at {address}")
        output.say(f"The token is in {target.folder / 'token'}")
        if _WEB in names:
            threading.Thread(target=serve_page, name="yesbox-web", daemon=True).start()

    full_install.serve_services(grpc_names, target.folder, port=port, on_ready=on_ready)
