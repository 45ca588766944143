"""Reads all that an import is given before any of it is stored, so that a fault changes nothing."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from yesbox.errors import InvalidInput
from yesbox.formats import Dataset, FoundImages, find_images
from yesbox.formats.frames import DEFAULT_FPS, EVERY_FRAME
from yesbox.formats.image_names import ImageNames, Named
from yesbox.formats.sorting import sort_paths
from yesbox.formats.tags import Tags, tags_from_folders
from yesbox.formats.tags_csv import read_tags_csv
from yesbox.importing import ImportJob, ImportSummary
from yesbox.project import Project
from yesbox.project.tag_import import TagImportSummary, by_id


class ImportPlan:
    """Read the paths, then the tags, then the negatives: each may need the classes before it."""

    def __init__(self, existing: Project | None, class_names: Sequence[str] = ()) -> None:
        self.negatives: FoundImages | None = None
        self._held = list(existing.images()) if existing else []
        self._class_names = [*(existing.info().class_names if existing else ()), *class_names]
        self._sources: list[FoundImages | Dataset] = []
        self._as_predictions = False
        self._tags: Tags | None = None

    def read_paths(
        self,
        paths: Sequence[str],
        class_map: Mapping[str, str],
        as_predictions: bool,
        fps: float | None,
    ) -> None:
        datasets, plain = sort_paths(paths, class_map, self._held, fps or EVERY_FRAME)
        self.read_images(plain, fps)
        if not datasets and (class_map or as_predictions):
            lack = f"{plain[0]} has only images" if plain else "no PATH was given"
            raise InvalidInput(f"--class-map and --as-predictions need labels, and {lack}.")
        self._sources += datasets
        self._class_names += [name for dataset in datasets for name in dataset.class_names]
        self._as_predictions = as_predictions

    def read_images(self, paths: Sequence[str], fps: float | None) -> None:
        if paths:
            self._sources.append(_find(paths, fps))

    def read_tags(
        self, file: Path | None, from_folders: bool, exhaustive: bool, encoding: str | None
    ) -> None:
        if file and from_folders:
            raise InvalidInput("Give either --tags or --tags-from-folders, not both.")
        if (exhaustive and not (file or from_folders)) or (encoding and not file):
            raise InvalidInput(f"{'--encoding' if encoding else '--all-tags'} goes with --tags.")
        new = (
            Named(_key(place, image.name), image.name)
            for place, source in enumerate(self._sources)
            for image in source.images
        )
        if file:
            names = ImageNames(new, by_id(self._held))
            self._tags = read_tags_csv(
                file, names, self._class_names, exhaustive=exhaustive, encoding=encoding
            )
        elif from_folders:
            images = new if self._sources else by_id(self._held)
            self._tags = tags_from_folders(images, self._class_names, exhaustive=exhaustive)

    def read_negatives(self, path: str | None, fps: float | None) -> None:
        if not path:
            return
        self.negatives = _find([path], fps)
        if not (self._class_names or (self._tags and self._tags.new_classes)):
            raise InvalidInput("Negatives show none of the classes, so name those with --classes.")

    def start_each(self, project: Project) -> Iterator[ImportJob]:
        for source in self._sources:
            if isinstance(source, Dataset):
                yield project.import_dataset(source, as_predictions=self._as_predictions)
            else:
                yield project.add_images(source)

    def store_tags(
        self, project: Project, summaries: Sequence[ImportSummary]
    ) -> TagImportSummary | None:
        """Takes the summaries of the jobs from `start_each`, in their order."""
        if self._tags is None:
            return None
        image_ids = {image.id: image.id for image in self._held} | {
            _key(place, name): image_id
            for place, summary in enumerate(summaries)
            for name, image_id in summary.image_ids.items()
        }
        return project.store_tags(self._tags, image_ids)


def _key(place: int, name: str) -> str:
    """Stands for a file until it has an id."""
    return f"{place}/{name}"


def _find(paths: Sequence[str], fps: float | None) -> FoundImages:
    return find_images(paths, fps=DEFAULT_FPS if fps is None else fps)
