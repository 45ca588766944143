"""A seeded, rendered street with exact boxes: training data that needs no download."""

from yesbox_vision.virtual_world.dataset import write_street_dataset
from yesbox_vision.virtual_world.population import CLASS_NAMES
from yesbox_vision.virtual_world.street import Scene, render_street

__all__ = ["CLASS_NAMES", "Scene", "render_street", "write_street_dataset"]
