"""Translates between the class ids on the wire and the names that users see."""

from collections.abc import Callable, Iterable

from yesbox.errors import InvalidInput, NotFound
from yesbox.types import ObjectClass


class ClassTable:
    """A miss rereads the classes, since another client may have added one."""

    def __init__(
        self, classes: Iterable[ObjectClass], reread: Callable[[], Iterable[ObjectClass]]
    ) -> None:
        self._reread = reread
        self.replace(classes)

    def replace(self, classes: Iterable[ObjectClass]) -> None:
        self._names = {object_class.id: object_class.name for object_class in classes}

    def name_of(self, class_id: int) -> str:
        if class_id not in self._names:
            self.replace(self._reread())
        if class_id not in self._names:
            raise NotFound(f"The project has no class with the id {class_id}.")
        return self._names[class_id]

    def names_of(self, class_ids: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.name_of(class_id) for class_id in class_ids)

    def id_of(self, name: str) -> int:
        if name not in self._names.values():
            self.replace(self._reread())
        for class_id, known_name in self._names.items():
            if known_name == name:
                return class_id
        known = ", ".join(self._names.values()) or "none yet"
        raise InvalidInput(f"Unknown class {name!r}; add it first. The project has: {known}.")
