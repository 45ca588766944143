"""Seeded, rendered streets with exact boxes and masks: training data that needs no download.

`render_street` is clean, and quick to learn. The town's scenes are made to transfer to real photos.
"""

from yesbox_vision.virtual_world.dataset import write_street_dataset
from yesbox_vision.virtual_world.population import CLASS_NAMES, PERSON
from yesbox_vision.virtual_world.street import Scene, render_street
from yesbox_vision.virtual_world.town import (
    EMPTY_SCENES,
    PEDESTRIANS,
    empty_scene,
    pedestrian_scenes,
)

__all__ = [
    "CLASS_NAMES",
    "EMPTY_SCENES",
    "PEDESTRIANS",
    "PERSON",
    "Scene",
    "empty_scene",
    "pedestrian_scenes",
    "render_street",
    "write_street_dataset",
]
