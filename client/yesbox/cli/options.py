"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from yesbox.errors import InvalidInput
from yesbox.types import Start

AsJson = Annotated[bool, Option("--json", help="Print JSON alone on standard output.")]
Classes = Annotated[
    str | None, Option(metavar="A,B", help="What to look for; added if the project lacks them.")
]
ClassMap = Annotated[
    list[str] | None,
    Option(
        metavar="OLD=NEW",
        help="Rename a class of the labelled set; OLD= leaves it out. Repeat, or use commas.",
    ),
]
Detector = Annotated[
    str | None,
    Option(metavar="NAME", help="The kind of detector to train: quick, hog or faster-rcnn."),
]
PretrainedModel = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="A transformers detector, by hub name or folder (facebook/detr-resnet-50).",
    ),
]
Precision = Annotated[
    float | None,
    Option(
        metavar="X",
        help="Accept boxes unseen when a random sample shows this precision, such as 0.98.",
    ),
]
Negatives = Annotated[
    str | None, Option(metavar="DIR", help="Images that hold no object of any class.")
]
SourceSet = Annotated[
    str | None,
    Option(metavar="DIR", help="A labelled synthetic set to start from, as --start virtual does."),
]
StartOption = Annotated[
    Start | None,
    Option(
        help="Where the first candidates come from. auto, the default, takes the pretrained "
        "detector for classes that it knows and drawn examples for the others. virtual "
        "begins from a synthetic world, and tags from image-level tags alone."
    ),
]
DetectorSettings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="One of the detector's own settings. Repeat it."),
]
Version = Annotated[
    int | None, Option(metavar="N", help="The model version, if not the one in use.")
]


def split_commas(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]


def parse_class_map(pairs: Sequence[str] | None) -> dict[str, str]:
    return _parse_pairs(split_commas(",".join(pairs or ())), "--class-map takes OLD=NEW")


def parse_settings(pairs: Sequence[str] | None) -> dict[str, str]:
    return _parse_pairs(pairs or (), "--set takes NAME=VALUE")


def _parse_pairs(pairs: Sequence[str], usage: str) -> dict[str, str]:
    parsed = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (equals and name):
            raise InvalidInput(f"{usage}, not {pair!r}.")
        parsed[name.strip()] = value.strip()
    return parsed


def locate_model(name: str | None) -> str | None:
    """Makes a folder's path absolute, as the services may have been started somewhere else."""
    return str(Path(name).resolve()) if name and Path(name).is_dir() else name
