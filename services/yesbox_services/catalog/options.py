"""A project's settings: their defaults and their limits."""

from typing import Any

from yesbox.errors import InvalidInput
from yesbox.v1.resources_pb2 import Project, Start
from yesbox_vision.detectors import DETECTOR_NAMES

DEFAULT_DETECTOR = "quick"
DEFAULT_PRETRAINED_MODEL = "facebook/detr-resnet-50"
MIN_PRECISION, MAX_PRECISION = 0.5, 0.999
MAX_VOTES = 9
MAX_CHECK_SHARE = 0.5

# Alike in the requests, the message and the table.
NAMES = (
    "start",
    "detector",
    "pretrained_model",
    "source_project_id",
    "precision",
    "votes",
    "check_share",
)


def of(holder: Any) -> dict[str, Any]:
    return {name: getattr(holder, name) for name in NAMES}


def settle(project: Project) -> None:
    """Fills in the defaults, and refuses what makes no sense."""
    if project.start not in Start.values():
        raise InvalidInput(f"This server does not know the start {project.start}. Upgrade it.")
    project.start = project.start or Start.START_AUTO
    project.detector = project.detector.strip() or DEFAULT_DETECTOR
    project.pretrained_model = project.pretrained_model.strip() or DEFAULT_PRETRAINED_MODEL
    if project.detector not in DETECTOR_NAMES:
        known = ", ".join(DETECTOR_NAMES)
        raise InvalidInput(f"There is no detector {project.detector!r}. Use {known}.")
    if project.start == Start.START_TAGS and project.detector == "hog":
        raise InvalidInput("hog cannot learn from tags. Use another detector, or another start.")
    if project.source_project_id == project.id:
        raise InvalidInput("A project cannot be its own source.")
    if project.precision and not MIN_PRECISION <= project.precision <= MAX_PRECISION:
        raise InvalidInput(
            f"The precision must be from {MIN_PRECISION} to {MAX_PRECISION}, such as 0.98, or 0 "
            f"for no audit; got {project.precision:g}."
        )
    if not 1 <= project.votes <= MAX_VOTES:
        raise InvalidInput(f"A crop needs 1 to {MAX_VOTES} votes, not {project.votes}.")
    if not 0 <= project.check_share <= MAX_CHECK_SHARE:
        raise InvalidInput(
            f"The share of known-answer crops must be from 0 to {MAX_CHECK_SHARE}, "
            f"not {project.check_share:g}."
        )


def starts_virtually(project: Project) -> bool:
    """Left to itself, `hog` does: it is the detector for machines with no network."""
    by_default = project.detector == "hog" or bool(project.source_project_id)
    return project.start == Start.START_VIRTUAL or (
        project.start == Start.START_AUTO and by_default
    )
