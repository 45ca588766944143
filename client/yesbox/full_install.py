"""All that the client takes from the services and the algorithms, which a light install lacks.

Imports are late, because those packages are slow to load and may be absent.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from yesbox.client import Client
from yesbox.errors import InvalidInput, NotReady
from yesbox.formats import SourceFile
from yesbox.formats.sources import BadFile
from yesbox.types import Box, ImageDetections, ScoredBox

if TYPE_CHECKING:
    from yesbox_vision.boxes import Pixels


def require(purpose: str) -> None:
    if not (find_spec("yesbox_services") and find_spec("yesbox_vision")):
        raise NotReady(
            f"{purpose} needs more than the yesbox client. "
            "Install it all with `pip install .` at the root of the repository."
        )


def write_street_dataset(folder: Path, count: int, seed: int) -> Sequence[str]:
    """Returns the names of its classes."""
    require("The rendered street")
    from yesbox_vision import virtual_world

    virtual_world.write_street_dataset(folder, count, seed)
    return virtual_world.CLASS_NAMES


def serve_review(
    client: Client, project_name: str, *, port: int, on_ready: Callable[[str], None]
) -> None:
    """Serves the review page until interrupted. `on_ready` gets the URL to open."""
    require("The review page")
    from yesbox_services import web

    web.serve_review(client, project_name, port=port, on_ready=on_ready)


def serve_services(
    names: Sequence[str], workspace: Path, *, port: int | None, on_ready: Callable[[str], None]
) -> None:
    """Runs services in this process until interrupted. `on_ready` gets their address."""
    require("Running services")
    from yesbox_services.runtime.process import serve

    serve(names, workspace, port=port, on_ready=on_ready)


def serve_replica(names: Sequence[str]) -> None:
    """Runs services as part of a cluster until SIGTERM, and then ends the process."""
    require("Running services")
    from yesbox_services.runtime.cluster import replica

    replica.serve(names)
    # A normal exit would wait for, or crash in, a thread that outlasted the drain inside a model.
    os._exit(0)


def serve_page_replica() -> None:
    require("The review page")
    from yesbox_services.runtime.cluster import page_replica
    from yesbox_services.web.sign_in import TokenGuard

    page_replica.serve(TokenGuard)


def migrate_cluster() -> None:
    require("Migrating")
    from yesbox_services.runtime.cluster import replica

    replica.migrate()


class ModelFile:
    """An exported ONNX file, run in this process with no workspace."""

    def __init__(self, path: Path) -> None:
        require("Running a model file")
        if not path.is_file():
            raise InvalidInput(f"There is no file {path}. Make one with `yesbox export`.")
        from yesbox_vision.inference import open_exported

        try:
            self._detector = open_exported(path.read_bytes())
        except ValueError as error:
            raise InvalidInput(f"Cannot use {path}: {error}. See `yesbox export`.") from error
        self.class_names = tuple(self._detector.class_names)

    def detect(self, files: Iterable[SourceFile]) -> Iterator[ImageDetections]:
        """Yields what `Project.detect` would."""
        from yesbox_vision.side_by_side import map_ahead

        # One thread, since a video's frames must be read in order.
        for name, pixels in map_ahead(_decode, files, 1):
            if isinstance(pixels, str):
                yield ImageDetections(name, refusal=pixels)
                continue
            found = self._detector.detect(pixels)
            rows = (found.labels.tolist(), found.boxes.tolist(), found.scores.tolist())
            boxes = tuple(
                ScoredBox(self.class_names[label], Box(*corners), score)
                for label, corners, score in zip(*rows, strict=True)
            )
            yield ImageDetections(name, pixels.shape[1], pixels.shape[0], boxes)


def _decode(file: SourceFile) -> tuple[str, "Pixels | str"]:
    """Its name, and its pixels or why it has none."""
    from yesbox_vision.images import UnreadableImage, decode_image

    try:
        return file.name, decode_image(file.read())
    except BadFile as error:
        return file.name, error.cause
    except UnreadableImage as error:
        return file.name, str(error)
