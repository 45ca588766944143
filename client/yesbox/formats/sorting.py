"""Sorts the paths of an import into labelled sets and plain images."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from yesbox.formats import sources
from yesbox.formats.dataset import Dataset, Note
from yesbox.formats.finding import expand
from yesbox.formats.reading import NoLabels, read_dataset
from yesbox.types import Image

_ONE_FOR_EACH_IMAGE = (".xml", ".txt")


def sort_paths(
    paths: Sequence[str], class_map: Mapping[str, str], held: Sequence[Image], fps: float
) -> tuple[list[Dataset], list[str]]:
    """Returns the labelled sets, and the paths that hold only images."""
    matches = {
        path: [path] if sources.is_s3(path) else [str(match) for match, _ in expand(path)]
        for path in paths
    }
    datasets, labelled = [], set()
    for group in _groups(match for each in matches.values() for match in each):
        source = group[0] if len(group) == 1 else Path(group[0]).parent
        only = {Path(each).name for each in group} if len(group) > 1 else ()
        try:
            datasets.append(read_dataset(source, class_map, held=held, fps=fps, only=only))
            labelled.update(group)
        except NoLabels:
            continue
    if not datasets:
        return [], list(paths)
    plain = []
    # What a glob has matched beside a set is often its read-me and its lists.
    for match in (match for each in matches.values() for match in each if match not in labelled):
        if _may_hold_images(match):
            plain.append(match)
        else:
            datasets[0].summary.note(Note.OTHER_FILES, Path(match).name)
    return datasets, plain


def _groups(paths: Iterable[str]) -> Iterable[list[str]]:
    """Read one by one, the label files of `labels/*.txt` would each list the whole set again."""
    groups: dict[object, list[str]] = defaultdict(list)
    for path in dict.fromkeys(paths):
        file = Path(path)
        together = file.suffix.lower() in _ONE_FOR_EACH_IMAGE and file.is_file()
        groups[(file.parent, file.suffix) if together else path].append(path)
    return groups.values()


def _may_hold_images(path: str) -> bool:
    if sources.is_s3(path) or sources.is_zip(Path(path)):
        return True
    names = [f.name for f in sources.list_folder(Path(path))] if Path(path).is_dir() else [path]
    return any(Path(name).suffix.lower() in sources.PICTURE_SUFFIXES for name in names)
