"""A project's identity, settings and classes."""

from collections.abc import Sequence

from yesbox import from_wire, to_wire
from yesbox.class_table import ClassTable
from yesbox.transport import Stubs
from yesbox.types import Box, ProjectInfo, Start
from yesbox.v1 import catalog_pb2, resources_pb2


class ProjectBase:
    def __init__(self, stubs: Stubs, info: ProjectInfo) -> None:
        self.id = info.id
        self.name = info.name
        self._stubs = stubs
        self._classes = ClassTable(info, self.info)

    def __repr__(self) -> str:
        return f"<Project {self.name!r}>"

    def info(self) -> ProjectInfo:
        """The project's classes, settings and image count, as they are now."""
        return self._remember(self._read())

    def update(
        self,
        *,
        start: Start | str | None = None,
        detector: str | None = None,
        pretrained_model: str | None = None,
        source: "ProjectBase | None" = None,
        precision: float | None = None,
        votes: int | None = None,
        check_share: float | None = None,
    ) -> ProjectInfo:
        """Changes the settings that are given.

        `source` holds the synthetic set for the virtual start. `precision` lets an audit accept
        boxes unseen, and 0 ends that. `votes` reviewers must agree on each crop. `check_share` of
        the crops have a known answer, by which each reviewer's accuracy is measured.
        """
        request = catalog_pb2.UpdateProjectRequest(
            project_id=self.id,
            start=None if start is None else to_wire.start(start),
            detector=detector,
            pretrained_model=pretrained_model,
            source_project_id=source.id if source else None,
            precision=precision,
            votes=votes,
            check_share=check_share,
        )
        return self._remember(self._stubs.catalog.UpdateProject(request).project)

    def add_classes(self, names: Sequence[str]) -> ProjectInfo:
        """Adds those that the project lacks."""
        request = catalog_pb2.AddClassesRequest(
            project_id=self.id, class_names=to_wire.names(names)
        )
        return self._remember(self._stubs.catalog.AddClasses(request).project)

    def update_class(
        self, class_name: str, *, name: str | None = None, guideline: str | None = None
    ) -> ProjectInfo:
        """Renames a class, or sets the guideline that reviewers see."""
        request = catalog_pb2.UpdateClassRequest(
            project_id=self.id,
            class_id=self._classes.id_of(class_name),
            name=name,
            guideline=guideline,
        )
        return self._remember(self._stubs.catalog.UpdateClass(request).project)

    def merge_class(self, class_name: str, *, into: str) -> ProjectInfo:
        """Moves a class's boxes and tags to another, and removes it. There is no way back."""
        request = catalog_pb2.MergeClassRequest(
            project_id=self.id,
            class_id=self._classes.id_of(class_name),
            into_class_id=self._classes.id_of(into),
        )
        return self._remember(self._stubs.catalog.MergeClass(request).project)

    def _read(self) -> resources_pb2.Project:
        request = catalog_pb2.GetProjectRequest(project_id=self.id)
        return self._stubs.catalog.GetProject(request).project

    def _remember(self, message: resources_pb2.Project) -> ProjectInfo:
        info = from_wire.project(message)
        self._classes.replace(info)
        return info

    def _render(self, image_id: str, region: Box | None, long_side: int) -> bytes:
        request = catalog_pb2.RenderImageRequest(
            project_id=self.id,
            image_id=image_id,
            region=None if region is None else to_wire.box(region),
            long_side=long_side,
        )
        return self._stubs.catalog.RenderImage(request).jpeg
