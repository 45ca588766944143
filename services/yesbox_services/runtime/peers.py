"""Questions that several services ask of their peers."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from yesbox.transport import Stubs
from yesbox.v1.administration_pb2 import FindTokenRequest, Token
from yesbox.v1.catalog_pb2 import GetProjectRequest, ListImagesRequest
from yesbox.v1.oracle_pb2 import ListLabelsRequest, ListLabelsResponse
from yesbox.v1.resources_pb2 import Image, Project

_IMAGES_A_REQUEST = 500


def get_project(stubs: Stubs, project_id: str) -> Project:
    return stubs.catalog.GetProject(GetProjectRequest(project_id=project_id)).project


def read_projects_in_process(stubs: Stubs, catalog: Any) -> None:
    """Nearly every call reads its project, and gRPC would cost several times what that does."""
    stubs.catalog.GetProject = partial(catalog.GetProject, context=None)  # type: ignore[assignment]


def find_token(stubs: Stubs, secret_sha256: str) -> Token | None:
    found = stubs.catalog.FindToken(FindTokenRequest(secret_sha256=secret_sha256), timeout=15)
    return found.token if found.HasField("token") else None


def get_images(stubs: Stubs, project_id: str, image_ids: Sequence[str]) -> dict[str, Image]:
    """Those that have been deleted are left out."""
    found: dict[str, Image] = {}
    for start in range(0, len(image_ids), _IMAGES_A_REQUEST):
        wanted = image_ids[start : start + _IMAGES_A_REQUEST]
        listed = stubs.catalog.ListImages(
            ListImagesRequest(project_id=project_id, image_ids=wanted, allow_missing=True)
        )
        found |= {image.id: image for image in listed.images}
    return found


def label_pages(
    stubs: Stubs, project_id: str, image_ids: Sequence[str] = (), *, log_position: int = 0
) -> Iterator[ListLabelsResponse]:
    """One snapshot of the verdict log, by default of its end."""
    request = ListLabelsRequest(
        project_id=project_id, image_ids=image_ids, log_position=log_position
    )
    while True:
        page = stubs.oracle.ListLabels(request)
        yield page
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token
