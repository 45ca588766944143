"""`yesbox camera`."""

import time
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from yesbox.cameras import Camera, CameraState
from yesbox.cli import options, output
from yesbox.cli.target import Target, takes_target

if TYPE_CHECKING:
    from yesbox import Project

Name = Annotated[str, Argument(metavar="NAME")]
_CONNECTING_SECONDS = 8.0


def _once_tried(project: "Project", name: str | None = None) -> list[Camera]:
    """Waits for a first attempt: in a workspace, reading may have begun with this very command."""
    deadline = time.monotonic() + _CONNECTING_SECONDS
    while True:
        cameras = [camera for camera in project.cameras() if name in (None, camera.name)]
        connecting = any(camera.state is CameraState.CONNECTING for camera in cameras)
        if not connecting or time.monotonic() > deadline:
            return cameras
        time.sleep(0.2)


@takes_target
def add_camera(
    target: Target,
    name: Name,
    url: Annotated[
        str,
        Argument(
            metavar="URL",
            help="rtsp://USER:PASSWORD@HOST/PATH or http://...; in a workspace also a video file, "
            "/dev/video0 or device:NAME.",
        ),
    ],
    classes: options.Classes = None,
    password: Annotated[
        str | None,
        Option(
            envvar="YESBOX_CAMERA_PASSWORD",
            metavar="TEXT",
            help="In place of the one in the URL. The variable keeps it off the command line.",
        ),
    ] = None,
    keep_per_minute: Annotated[
        float | None, Option(metavar="N", help="The most frames to keep for review (15).")
    ] = None,
) -> None:
    """Read a camera, and keep the frames that are worth judging."""
    with target.connect(create=True) as client:
        project = target.set_up(client, options.split_commas(classes), None, None, None)
        camera = project.add_camera(name, url, password=password, keep_per_minute=keep_per_minute)
        tried = _once_tried(project, camera.name)
        has_classes = bool(project.info().classes)
    output.say(f"Added the camera {camera.name} at {camera.address}.")
    if tried and tried[0].state is CameraState.DOWN:
        output.warn(f"It is down, and will be tried again: {tried[0].cause}")
    if not target.server:
        output.say("It is read while `yesbox label` or `yesbox serve` runs.")
    if not has_classes:
        output.warn_notes(
            ["the project has no class yet. Name some with `yesbox label --classes`."]
        )


@takes_target
def list_cameras(target: Target, as_json: options.AsJson = False) -> None:
    """List the cameras, with their health."""
    with target.connect() as client:
        cameras = _once_tried(target.open(client))
    if as_json:
        output.print_json([asdict(camera) for camera in cameras])
    elif not cameras:
        output.say("There is no camera yet. Add one with `yesbox camera add NAME URL`.")
    else:
        output.print_table(
            ("Name", "Address", "State", "FPS", "Seen", "Dropped", "Kept", "Note"),
            (
                (
                    camera.name,
                    camera.address or "(pushed)",
                    camera.state,
                    f"{camera.fps:.1f}",
                    f"{camera.frames_seen:,}",
                    f"{camera.frames_dropped:,}",
                    f"{camera.frames_kept:,}",
                    camera.cause or ("It has changed, and keeps more." if camera.changed else ""),
                )
                for camera in cameras
            ),
        )


@takes_target
def remove_camera(target: Target, name: Name) -> None:
    """Stop reading a camera. The frames that it kept stay."""
    with target.connect() as client:
        target.open(client).remove_camera(name)
    output.say(f"Removed the camera {name}.")
