"""Hands labelled sets to the study of Vázquez et al., which a light install lacks."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from yesbox import full_install
from yesbox.errors import InvalidInput
from yesbox.formats import LabelledImage
from yesbox.formats.sources import BadFile
from yesbox.pedestrian_sets import PedestrianSets
from yesbox.simulation.entries import MODELLED_SECONDS

if TYPE_CHECKING:
    from yesbox_vision.boxes import Pixels
    from yesbox_vision.studies.vazquez.annotation import Photo
    from yesbox_vision.studies.vazquez.experiment import Results


def run_study(
    sets: PedestrianSets, out: Path, seed: int, report: Callable[[str, float], None]
) -> tuple["Results", list[str]]:
    """Returns the results, and the names of the files that it wrote into `out`."""
    full_install.require("This study")
    from yesbox_vision.detectors.hog.virtual import virtual_pedestrians
    from yesbox_vision.studies.vazquez import experiment, figures

    tests = {name: list(map(as_photo, images)) for name, images in sets.tests.items()}
    try:
        experiment.check_test_sets(tests)
        out.mkdir(parents=True, exist_ok=True)
        results = experiment.run_study(
            virtual_pedestrians(0, report),
            list(map(as_photo, sets.training)),
            list(map(as_photo, sets.empty)),
            tests,
            seed=seed,
            report=report,
        )
        time = figures.HumanTime(crop=MODELLED_SECONDS["crop"], box=MODELLED_SECONDS["draw"])
        return results, figures.write_results(results, time, out)
    except experiment.NothingToStudy as error:
        raise InvalidInput(str(error)) from error
    except OSError as error:
        raise InvalidInput(
            f"{error.filename or out} cannot be written: {error.strerror}."
        ) from error


def as_photo(image: LabelledImage) -> "Photo":
    from yesbox_vision.boxes import as_boxes
    from yesbox_vision.images import UnreadableImage, decode_image
    from yesbox_vision.studies.vazquez.annotation import Photo

    def pixels(min_long_side: int) -> "Pixels":
        try:
            return decode_image(image.read(), min_long_side=min_long_side)
        except UnreadableImage as error:
            raise BadFile(image.name, f"{error}. Mend or remove it.") from error

    return Photo(
        (image.width, image.height),
        pixels,
        as_boxes([each.box for each in image.annotations if not (each.crowd or each.difficult)]),
        as_boxes([each.box for each in image.annotations if each.crowd or each.difficult]),
    )
