"""Tags: which classes are in an image, with no box."""

from collections.abc import Mapping

from yesbox import from_wire
from yesbox.errors import InvalidInput
from yesbox.oversight import TagSummary
from yesbox.project.base import ProjectBase
from yesbox.tasks import DEFAULT_REVIEWER
from yesbox.types import Image
from yesbox.v1 import catalog_pb2, oracle_pb2

_TAGS_PER_BATCH = 5000


class ProjectTags(ProjectBase):
    def set_tags(
        self, tags: Mapping[str, Mapping[str, bool | None]], *, reviewer: str = DEFAULT_REVIEWER
    ) -> TagSummary:
        """By image id and class name: True for present, False for absent, None for not stated.

        Classes that are left out stay as they were. `ImageLabels.tags` reads them back.
        """
        batches: list[list[oracle_pb2.ImageTags]] = [[]]
        in_batch = 0
        for image_id, said in tags.items():
            if in_batch >= _TAGS_PER_BATCH:
                batches.append([])
                in_batch = 0
            batches[-1].append(self._image_tags(image_id, said))
            in_batch += len(said) + 1
        responses = [
            self._stubs.oracle.SetTags(
                oracle_pb2.SetTagsRequest(project_id=self.id, reviewer=reviewer, images=batch)
            )
            for batch in batches
        ]
        return TagSummary(
            sum(each.changed for each in responses),
            tuple(id_ for each in responses for id_ in each.contradicted_image_ids),
        )

    def image_page(self, *, page_size: int = 60, page_token: str = "") -> tuple[list[Image], str]:
        """Some images in the order that they were added, and the token for the next ones."""
        request = catalog_pb2.ListImagesRequest(
            project_id=self.id, page_size=page_size, page_token=page_token
        )
        response = self._stubs.catalog.ListImages(request)
        return list(map(from_wire.image, response.images)), response.next_page_token

    def _image_tags(self, image_id: str, said: Mapping[str, bool | None]) -> oracle_pb2.ImageTags:
        if not isinstance(said, Mapping) or any(
            v not in (True, False, None) for v in said.values()
        ):
            raise InvalidInput(
                f"An image's tags map class names to True, False or None; got {said!r}."
            )
        tags = oracle_pb2.ImageTags(image_id=image_id)
        lists = {
            True: tags.present_class_ids,
            False: tags.absent_class_ids,
            None: tags.unstated_class_ids,
        }
        for name, present in said.items():
            lists[present].append(self._classes.id_of(name))
        return tags
