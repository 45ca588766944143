"""Images and labels, into a project and out of it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from yesbox import exporting, from_wire, importing, to_wire
from yesbox.errors import NotFound
from yesbox.formats import Dataset, ExportSummary, FoundImages, Paths
from yesbox.formats.frames import DEFAULT_FPS, EVERY_FRAME
from yesbox.importing import ImportJob, ImportSummary
from yesbox.project.tag_import import ProjectTagImport
from yesbox.types import Box, Image
from yesbox.v1 import catalog_pb2

_DELETIONS_PER_REQUEST = 1000


class ProjectData(ProjectTagImport):
    def add_images(self, paths: Paths | FoundImages, *, fps: float = DEFAULT_FPS) -> ImportJob:
        """Starts adding the images of folders, globs, zips and files; `.wait()` for the summary.

        A video gives at most `fps` frames a second, or with 0 all of them. An unreadable file is
        named in the summary, and the others go on.
        """
        return importing.add_images(self._stubs, self.id, paths, fps)

    def add_negatives(self, paths: Paths | FoundImages, *, fps: float = DEFAULT_FPS) -> ImportJob:
        """Like `add_images`, for images that show none of the project's present classes.

        They become complete, with no box. One that has boxes already keeps them.
        """
        return importing.add_negatives(self._stubs, self.id, paths, fps)

    def upload(self, files: Iterable[tuple[str, bytes]]) -> ImportSummary:
        """Adds files that are in memory, each a name and its bytes, and waits until that ends."""
        return importing.upload(self._stubs, self.id, files)

    def delete_images(self, image_ids: Iterable[str]) -> int:
        """Deletes images with all that was said about them, and returns how many there were."""
        ids = [image_ids] if isinstance(image_ids, str) else list(image_ids)
        requests = (
            catalog_pb2.DeleteImagesRequest(
                project_id=self.id, image_ids=ids[start : start + _DELETIONS_PER_REQUEST]
            )
            for start in range(0, len(ids), _DELETIONS_PER_REQUEST)
        )
        return sum(self._stubs.catalog.DeleteImages(request).deleted for request in requests)

    def import_dataset(
        self,
        source: str | os.PathLike[str] | Dataset,
        *,
        class_map: Mapping[str, str] | None = None,
        as_predictions: bool = False,
        fps: float = EVERY_FRAME,
    ) -> ImportJob:
        """Starts adding a labelled set, whose format is recognised; `.wait()` for the summary.

        Its boxes are taken as true, or with `as_predictions` are queued for verdicts. An `fps`
        above 0 thins out a video with MOT labels.
        """
        return importing.import_dataset(
            self._stubs, self.id, source, class_map, as_predictions, fps
        )

    def images(self, image_ids: Sequence[str] | None = None) -> Iterator[Image]:
        """These images, or all of them in the order that they were added."""
        if image_ids is not None and not image_ids:
            return  # The service would take no ids to mean all images.
        request = catalog_pb2.ListImagesRequest(
            project_id=self.id, image_ids=to_wire.names(image_ids or ())
        )
        while True:
            response = self._stubs.catalog.ListImages(request)
            yield from map(from_wire.image, response.images)
            if not response.next_page_token:
                return
            request.page_token = response.next_page_token

    def image(self, image_id: str) -> Image:
        for image in self.images([image_id]):
            return image
        raise NotFound(f"Project {self.name!r} has no image {image_id!r}.")

    def render(self, image_id: str, region: Box | None = None, *, long_side: int = 1600) -> bytes:
        """A JPEG of the upright image, which is never enlarged, or of a region, which is."""
        return self._render(image_id, region, long_side)

    def download_image(self, image_id: str) -> bytes:
        """The file as it was added."""
        request = catalog_pb2.DownloadImageRequest(project_id=self.id, image_id=image_id)
        return b"".join(piece.data for piece in self._stubs.catalog.DownloadImage(request))

    def export(
        self,
        out: str | os.PathLike[str],
        format: str = "coco",
        *,
        only_complete: bool = False,
        on_progress: Callable[[int, int], object] | None = None,
    ) -> ExportSummary:
        """Writes the reviewed and the complete images as a "coco", "yolo", "voc" or "mot" folder.

        An `out` that ends in .json gets COCO's labels alone, under the images' own names.
        `on_progress` gets `(done, total)`. For the model, see `download_model`.
        """
        return exporting.export_dataset(
            self._stubs, self.id, out, format, only_complete, on_progress
        )
