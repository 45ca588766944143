"""The catalog's gRPC face: it converts, delegates and converts back."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import grpc

from yesbox.errors import NotFound
from yesbox.v1 import catalog_pb2 as pb
from yesbox.v1.events_pb2 import ImagesRemoved, ProjectDeleted
from yesbox_services.catalog import images, tokens
from yesbox_services.catalog.administration import AdministrationServicer
from yesbox_services.catalog.projects import Projects
from yesbox_services.catalog.rendering import Renderer
from yesbox_services.catalog.uploads import Uploads
from yesbox_services.runtime.chunks import split_bytes
from yesbox_services.runtime.objects import image_key
from yesbox_services.runtime.service import Context, Gauge, Service, Subscription
from yesbox_vision.images import portable_image


def create(context: Context) -> Service:
    # Through an event, so that a crash cannot leave a deleted project's files behind.
    def free_objects(event: ProjectDeleted) -> None:
        context.objects.delete_prefix(f"{event.project_id}/")

    def free_files(event: ImagesRemoved) -> None:
        with suppress(NotFound), context.database.write() as connection:
            images.free_files(connection, context.objects, event)

    def count_dead_letters() -> Counter[str]:
        return Counter(letter.group for letter in context.bus.dead_letters())

    return Service(
        CatalogServicer(context),
        subscriptions=[
            Subscription("clean-up", {ProjectDeleted: free_objects, ImagesRemoved: free_files})
        ],
        gauges=[Gauge("yesbox_dead_letters", "Events given up on.", "group", count_dead_letters)],
        find_token=partial(tokens.find, context.database),
    )


class CatalogServicer(AdministrationServicer):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._objects = context.objects
        self._projects = Projects(context)
        self._uploads = Uploads(context)
        self._renderer = Renderer(context.objects)

    def CreateProject(
        self, request: pb.CreateProjectRequest, context: grpc.ServicerContext
    ) -> pb.CreateProjectResponse:
        return pb.CreateProjectResponse(project=self._projects.create(request))

    def GetProject(
        self, request: pb.GetProjectRequest, context: grpc.ServicerContext
    ) -> pb.GetProjectResponse:
        if request.HasField("project_id"):
            return pb.GetProjectResponse(project=self._projects.get(request.project_id))
        return pb.GetProjectResponse(project=self._projects.find(request.name))

    def ListProjects(
        self, request: pb.ListProjectsRequest, context: grpc.ServicerContext
    ) -> pb.ListProjectsResponse:
        projects, token = self._projects.page(request.page_size, request.page_token)
        return pb.ListProjectsResponse(projects=projects, next_page_token=token)

    def UpdateProject(
        self, request: pb.UpdateProjectRequest, context: grpc.ServicerContext
    ) -> pb.UpdateProjectResponse:
        return pb.UpdateProjectResponse(project=self._projects.update(request))

    def DeleteProject(
        self, request: pb.DeleteProjectRequest, context: grpc.ServicerContext
    ) -> pb.DeleteProjectResponse:
        self._projects.delete(request.project_id)
        return pb.DeleteProjectResponse()

    def AddClasses(
        self, request: pb.AddClassesRequest, context: grpc.ServicerContext
    ) -> pb.AddClassesResponse:
        project = self._projects.add_classes(request.project_id, request.class_names)
        return pb.AddClassesResponse(project=project)

    def UpdateClass(
        self, request: pb.UpdateClassRequest, context: grpc.ServicerContext
    ) -> pb.UpdateClassResponse:
        return pb.UpdateClassResponse(project=self._projects.update_class(request))

    def MergeClass(
        self, request: pb.MergeClassRequest, context: grpc.ServicerContext
    ) -> pb.MergeClassResponse:
        return pb.MergeClassResponse(project=self._projects.merge_class(request))

    def DeleteImages(
        self, request: pb.DeleteImagesRequest, context: grpc.ServicerContext
    ) -> pb.DeleteImagesResponse:
        with self._database.write() as connection:
            deleted = images.delete(connection, request.project_id, request.image_ids)
        return pb.DeleteImagesResponse(deleted=deleted)

    def AddImages(
        self, request_iterator: Iterator[pb.AddImagesRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.AddImagesResponse]:
        return self._uploads.add(request_iterator)

    def ListImages(
        self, request: pb.ListImagesRequest, context: grpc.ServicerContext
    ) -> pb.ListImagesResponse:
        with self._database.read() as connection:
            if request.image_ids:
                found = images.get_many(
                    connection,
                    request.project_id,
                    request.image_ids,
                    allow_missing=request.allow_missing,
                )
                return pb.ListImagesResponse(images=found)
            page, token = images.get_page(
                connection, request.project_id, request.page_size, request.page_token
            )
        return pb.ListImagesResponse(images=page, next_page_token=token)

    def DownloadImage(
        self, request: pb.DownloadImageRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.DownloadImageResponse]:
        with self._database.read() as connection:
            extension = images.get_row(connection, request.project_id, request.image_id).extension
        data = self._objects.get(image_key(request.project_id, request.image_id))
        if request.portable:
            data, extension = portable_image(data)
        for piece in split_bytes(data):
            yield pb.DownloadImageResponse(data=piece, extension=extension)
            extension = ""

    def RenderImage(
        self, request: pb.RenderImageRequest, context: grpc.ServicerContext
    ) -> pb.RenderImageResponse:
        with self._database.read() as connection:
            row = images.get_row(connection, request.project_id, request.image_id)
        box = request.region
        jpeg = self._renderer.render(
            image_key(request.project_id, request.image_id),
            (row.width, row.height),
            (box.x1, box.y1, box.x2, box.y2) if request.HasField("region") else None,
            request.long_side,
        )
        return pb.RenderImageResponse(jpeg=jpeg)
