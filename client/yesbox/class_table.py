"""Translates between the class ids on the wire and the names that users see."""

from collections.abc import Callable, Iterable

from yesbox.errors import InvalidInput, NotFound
from yesbox.formats.builder import class_key
from yesbox.types import ProjectInfo


class ClassTable:
    """A miss rereads the classes, since another client may have added one."""

    def __init__(self, project: ProjectInfo, reread: Callable[[], ProjectInfo]) -> None:
        self._reread = reread
        self.replace(project)

    def replace(self, project: ProjectInfo) -> None:
        names = {object_class.id: object_class.name for object_class in project.classes}
        self._ids = {class_key(name): class_id for class_id, name in names.items()}
        # Older models still speak of classes that have been merged.
        self._names = names | {old: names[new] for old, new in project.merged_into.items()}

    def name_of(self, class_id: int) -> str:
        if class_id not in self._names:
            self.replace(self._reread())
        if class_id not in self._names:
            raise NotFound(f"The project has no class with the id {class_id}.")
        return self._names[class_id]

    def names_of(self, class_ids: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.name_of(class_id) for class_id in class_ids)

    def id_of(self, name: str) -> int:
        """Like the catalog, it overlooks letter case and spacing."""
        key = class_key(name)
        if key not in self._ids:
            self.replace(self._reread())
        if key not in self._ids:
            known = ", ".join(self.names_of(self._ids.values())) or "none yet"
            raise InvalidInput(f"Unknown class {name!r}; add it first. The project has: {known}.")
        return self._ids[key]
