"""Tags from a CSV file or from folders' names."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from yesbox import from_wire
from yesbox.formats.image_names import ImageNames, Named
from yesbox.formats.tags import Tags, tags_from_folders
from yesbox.formats.tags_csv import read_tags_csv
from yesbox.importing import list_images
from yesbox.project.tags import ProjectTags
from yesbox.types import Image


@dataclass(frozen=True)
class TagImportSummary:
    images: int  # Those that anything was said about.
    present: int
    absent: int
    changed: int  # Tags that the project did not hold already.
    classes_added: tuple[str, ...]
    contradicted_image_ids: tuple[str, ...]  # They have a box of an absent class, which stands.
    refused: Mapping[str, str]  # Lines of the file, with the cause.
    notes: tuple[str, ...]


def by_id(images: Iterable[Image]) -> Iterator[Named]:
    return (Named(image.id, name) for image in images for name in image.names)


class ProjectTagImport(ProjectTags):
    """New class names are added. Whatever is not stated stays as it was."""

    def import_tags(
        self, csv: str | os.PathLike[str], *, exhaustive: bool = False, encoding: str | None = None
    ) -> TagImportSummary:
        """Reads one row a tag, several tags in a cell, or a column a class.

        With `exhaustive`, a listed image lacks every class that it is not tagged with. A row whose
        image is not in the project is refused; an ambiguous one raises, and nothing is changed.
        """
        names, classes = ImageNames(self._named_images()), self.info().class_names
        return self.store_tags(
            read_tags_csv(csv, names, classes, exhaustive=exhaustive, encoding=encoding)
        )

    def import_folder_tags(self, *, exhaustive: bool = False) -> TagImportSummary:
        """Tags each image with the folder that it was imported from, as `cat/1.jpg` with cat."""
        images, classes = self._named_images(), self.info().class_names
        return self.store_tags(tags_from_folders(images, classes, exhaustive=exhaustive))

    def store_tags(
        self, tags: Tags, image_ids: Mapping[str, str] | None = None
    ) -> TagImportSummary:
        """The keys of `tags` are ids, or else keys of `image_ids`; any others are left out."""
        by_image: dict[str, dict[str, bool]] = {}
        for key, said in tags.by_image.items():
            if said and (image_id := key if image_ids is None else image_ids.get(key)):
                # Files prove to be copies only when stored. What shows in one is in both.
                merged = by_image.setdefault(image_id, {})
                merged |= {
                    name: present or merged.get(name, False) for name, present in said.items()
                }
        if tags.new_classes:
            self.add_classes(tags.new_classes)
        outcome = self.set_tags(by_image)
        stated = [present for said in by_image.values() for present in said.values()]
        return TagImportSummary(
            images=len(by_image),
            present=sum(stated),
            absent=len(stated) - sum(stated),
            changed=outcome.changed,
            classes_added=tuple(tags.new_classes),
            contradicted_image_ids=outcome.contradicted_image_ids,
            refused=dict(tags.summary.refused),
            notes=tuple(tags.summary.lines()),
        )

    def _named_images(self) -> Iterator[Named]:
        return by_id(map(from_wire.image, list_images(self._stubs, self.id)))
