"""Changes to a project's classes, made on its message."""

from collections.abc import Sequence

from yesbox.errors import AlreadyExists, InvalidInput
from yesbox.v1.resources_pb2 import ObjectClass, Project
from yesbox_services.catalog import names

MAX_CLASSES = 5000
MAX_GUIDELINE_LENGTH = 4000


def append(project: Project, class_names: Sequence[str]) -> list[ObjectClass]:
    """Returns those that are new."""
    fresh = names.new_class_names(class_names, (each.name for each in project.classes))
    if len(project.classes) + len(fresh) > MAX_CLASSES:
        raise InvalidInput(f"A project holds at most {MAX_CLASSES} classes.")
    first_id = max((*(each.id for each in project.classes), *project.merged_into), default=0) + 1
    return [project.classes.add(id=id_, name=name) for id_, name in enumerate(fresh, first_id)]


def rename(project: Project, class_id: int, name: str) -> None:
    others = [each.name for each in project.classes if each.id != class_id]
    if not (fresh := names.new_class_names([name], others)):
        raise AlreadyExists(f"There is already a class {name!r}. Merge the two instead.")
    _find(project, class_id).name = fresh[0]


def set_guideline(project: Project, class_id: int, guideline: str) -> None:
    if len(guideline) > MAX_GUIDELINE_LENGTH or "\0" in guideline:
        raise InvalidInput(f"A guideline is text of at most {MAX_GUIDELINE_LENGTH:,} characters.")
    _find(project, class_id).guideline = guideline.strip()


def merge(project: Project, class_id: int, into_id: int) -> None:
    if project.merged_into.get(class_id) == into_id:
        return
    merged, kept = _find(project, class_id), _find(project, into_id)
    if merged.id == kept.id:
        raise InvalidInput(f"The class {kept.name!r} cannot be merged into itself.")
    # A detector that knows only one of the two would leave the other unfound.
    if merged.pretrained_label != kept.pretrained_label:
        kept.pretrained_label = ""
    project.classes.remove(merged)
    earlier = [old for old, new in project.merged_into.items() if new == class_id]
    project.merged_into.update(dict.fromkeys([*earlier, class_id], into_id))


def _find(project: Project, class_id: int) -> ObjectClass:
    for each in project.classes:
        if each.id == class_id:
            return each
    raise InvalidInput(f"Project {project.name!r} has no class with id {class_id}.")
