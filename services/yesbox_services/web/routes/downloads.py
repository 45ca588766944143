"""The two results: the dataset and the model."""

import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.responses import FileResponse

from yesbox_services.web.routes.context import ServedProject

router = APIRouter(prefix="/downloads")


def _scratch_folder() -> Iterator[Path]:
    """Lasts until the reply has been sent, or has failed."""
    with tempfile.TemporaryDirectory(prefix="yesbox-download-") as folder:
        yield Path(folder)


@router.get("/dataset.zip")
def download_dataset(
    project: ServedProject,
    scratch: Annotated[Path, Depends(_scratch_folder)],
    format: str = "coco",
    only_complete: bool = False,
) -> FileResponse:
    folder, archive_path = scratch / "dataset", scratch / "dataset.zip"
    project.export(folder, format, only_complete=only_complete)
    # Stored, not deflated: pictures do not shrink.
    with zipfile.ZipFile(archive_path, "w") as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                archive.write(path, path.relative_to(folder))
                path.unlink()
    return FileResponse(archive_path, filename=f"{format}.zip")


@router.get("/model")
def download_model(project: ServedProject) -> Response:
    model = project.model()
    name = f"v{model.version}{model.file_suffix}"
    return Response(
        project.model_bytes(model.version),
        media_type="application/octet-stream",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )
