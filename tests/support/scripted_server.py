"""The real catalog among scripted services, and a small labelled set to use with them."""

import hashlib
import json

import pytest
from tests.support.scripted import (
    HEIGHT,
    WIDTH,
    ScriptedDetection,
    ScriptedOracle,
    ScriptedTraining,
    picture,
)
from tests.support.services import LabelsOnlyProposals

import yesbox

CAT, DOG = 1, 2
# By file name: the class and the corners of each true box.
TRUTH = {
    "a.png": [(CAT, (0, 0, 40, 40)), (DOG, (100, 0, 140, 40))],
    "b.png": [(CAT, (0, 0, 40, 40)), (CAT, (50, 50, 90, 90)), (DOG, (100, 0, 140, 40))],
    "c.png": [],
}
IDS = {name: hashlib.sha256(picture(shade)).hexdigest() for shade, name in enumerate(TRUTH)}


def write_pets(folder, truth=TRUTH, shades=None):
    """Writes a COCO set, which also lists a class that has no box."""
    folder.mkdir(parents=True)
    images, annotations = [], []
    for number, (name, boxes) in enumerate(truth.items()):
        (folder / name).write_bytes(picture((shades or {}).get(name, number)))
        images.append({"id": number, "file_name": name, "width": WIDTH, "height": HEIGHT})
        for class_id, (x1, y1, x2, y2) in boxes:
            box = {"image_id": number, "category_id": class_id, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            annotations.append({"id": len(annotations), **box})
    categories = [{"id": n, "name": name} for n, name in enumerate(("cat", "dog", "yak"), 1)]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "annotations.json").write_text(json.dumps(document))
    return folder


class Server:
    def __init__(self, start_services):
        self.oracle, self.training = ScriptedOracle(), ScriptedTraining()
        running = start_services(
            "catalog",
            oracle=self.oracle,
            training=self.training,
            detection=ScriptedDetection(),
            proposals=LabelsOnlyProposals(("cat", "person")),
        )
        self.address, self.token = running.address, running.token
        self.client = yesbox.connect(self.address, token=self.token)


@pytest.fixture
def server(start_services):
    started = Server(start_services)
    with started.client:
        yield started


@pytest.fixture
def pets(tmp_path):
    return write_pets(tmp_path / "pets")


@pytest.fixture
def project(server, pets):
    """Holds the images of `pets`, without their labels."""
    created = server.client.create_project("pets", ["cat", "dog"])
    created.add_images(pets).wait()
    return created
