"""A connection to the services, and the projects that they hold."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Self
from uuid import uuid4

from yesbox import from_wire, to_wire
from yesbox.administration import Administration
from yesbox.errors import NotFound
from yesbox.formats import read_dataset
from yesbox.project import Project
from yesbox.transport import Stubs
from yesbox.types import ProjectInfo, Start
from yesbox.v1 import catalog_pb2, detection_pb2, proposals_pb2
from yesbox.workspace import SERVICE_NAMES


class Client:
    """Made by `yesbox.connect` or `yesbox.local`. Threads may share one."""

    def __init__(self, stubs: Stubs) -> None:
        self._stubs = stubs
        self.admin = Administration(stubs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connection, and lets go of embedded services."""
        self._stubs.close()

    def create_project(
        self,
        name: str,
        classes: Sequence[str] = (),
        *,
        start: Start | str = Start.AUTO,
        detector: str | None = None,
        pretrained_model: str | None = None,
        seed: int = 0,
        source: Project | None = None,
    ) -> Project:
        """Raises `AlreadyExists` if the name is taken.

        `source` holds a synthetic set for the virtual start, in place of the rendered street.
        """
        request = catalog_pb2.CreateProjectRequest(
            request_id=uuid4().hex,
            name=name,
            class_names=to_wire.names(classes),
            start=to_wire.start(start),
            detector=detector or "",
            pretrained_model=pretrained_model or "",
            seed=seed,
            source_project_id=source.id if source else "",
        )
        created = self._stubs.catalog.CreateProject(request).project
        return Project(self._stubs, from_wire.project(created))

    def get_project(self, name: str) -> Project:
        """Raises `NotFound` if there is none of that name."""
        return self._find_project(catalog_pb2.GetProjectRequest(name=name))

    def import_source(self, project_name: str, dataset: str | os.PathLike[str]) -> Project:
        """Imports a labelled synthetic set, to give as the `source` of the project so named.

        It gets a project of its own, so that none of it is reviewed or exported with real images.
        """
        labelled, name = read_dataset(dataset), f"{project_name} source"
        try:
            source = self.get_project(name)
        except NotFound:
            source = self.create_project(name, start=Start.EXAMPLES)
        source.import_dataset(labelled).wait()
        return source

    def project_with_id(self, project_id: str) -> Project:
        return self._find_project(catalog_pb2.GetProjectRequest(project_id=project_id))

    def list_projects(self) -> list[ProjectInfo]:
        """In the order of their names."""
        projects: list[ProjectInfo] = []
        request = catalog_pb2.ListProjectsRequest()
        while True:
            response = self._stubs.catalog.ListProjects(request)
            projects += map(from_wire.project, response.projects)
            if not response.next_page_token:
                return projects
            request.page_token = response.next_page_token

    def delete_project(self, name: str) -> None:
        """Deletes the project with its images, verdicts and models. There is no way back."""
        request = catalog_pb2.DeleteProjectRequest(project_id=self.get_project(name).id)
        self._stubs.catalog.DeleteProject(request)

    def pretrained_labels(self, pretrained_model: str) -> list[str]:
        """The classes that a pretrained detector knows, and that so need no drawn examples."""
        request = proposals_pb2.ListPretrainedLabelsRequest(pretrained_model=pretrained_model)
        return list(self._stubs.proposals.ListPretrainedLabels(request).labels)

    def device(self) -> str:
        """Where inference runs: "cpu", "cuda", or "cuda+cpu" if only features use the GPU."""
        return self._stubs.detection.GetDevice(detection_pb2.GetDeviceRequest()).device

    def _find_project(self, request: catalog_pb2.GetProjectRequest) -> Project:
        found = self._stubs.catalog.GetProject(request).project
        return Project(self._stubs, from_wire.project(found))


def connect(
    address: str | Mapping[str, str],
    *,
    token: str | None = None,
    tls: bool | str | os.PathLike[str] | None = None,
) -> Client:
    """Reaches a server at one `host:port`, or at one for each service name.

    `tls` is on, off, or the PEM file of a private authority; by default it is on for every address
    but loopback. Nothing is sent until the first call.
    """
    return Client(Stubs.connect(address, token=token, tls=tls))


def local(workspace: str | os.PathLike[str], *, services: Iterable[str] = SERVICE_NAMES) -> Client:
    """Starts the services on a folder, or attaches to those that run there already.

    They stop when their last client closes. Naming fewer `services` spares starting the others.
    """
    return Client(Stubs.local(workspace, services=services))
