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
    str | None, Option(metavar="NAME", help="The kind of detector to train: quick.")
]
PretrainedModel = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="A transformers detector, by hub name or folder (facebook/detr-resnet-50).",
    ),
]
StartOption = Annotated[
    Start | None,
    Option(
        help="Where the first candidates come from. auto, the default, takes the pretrained "
        "detector for classes that it knows and drawn examples for the others."
    ),
]
Version = Annotated[
    int | None, Option(metavar="N", help="The model version, if not the one in use.")
]


def split_commas(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]


def parse_class_map(pairs: Sequence[str] | None) -> dict[str, str]:
    class_map = {}
    for pair in split_commas(",".join(pairs or ())):
        old, equals, new = pair.partition("=")
        if not (equals and old):
            raise InvalidInput(f"--class-map takes OLD=NEW, not {pair!r}.")
        class_map[old.strip()] = new.strip()
    return class_map


def locate_model(name: str | None) -> str | None:
    """Makes a folder's path absolute, as the services may have been started somewhere else."""
    return str(Path(name).resolve()) if name and Path(name).is_dir() else name
