"""The real cameras, catalog and oracle services, with a detector of white squares."""

from contextlib import ExitStack

import pytest
from tests.support.filming import SquareDetection, http_camera, mjpeg, walk
from tests.support.services import LabelsOnlyProposals, wait_until

import yesbox
from yesbox_services.cameras import feed, feeds, reading

QUICK = {"camera_timeout_seconds": 2, "camera_detections_per_second": 10}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(reading, "FIRST_PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(reading, "LONGEST_PAUSE_SECONDS", 0.2)
    monkeypatch.setattr(feed, "RETRY_SECONDS", 0.05)
    monkeypatch.setattr(feeds, "TEND_SECONDS", 0.2)


class Yard:
    def __init__(self, running, client, detection):
        self.running, self.client, self.detection = running, client, detection
        if not client.list_projects():
            client.create_project("yard", ["square"])
        self.project = client.get_project("yard")

    def until(self, name, condition):
        """Returns the camera once it meets the condition."""

        def meeting():
            (self.last,) = (each for each in self.project.cameras() if each.name == name)
            return condition(self.last) and self.last

        try:
            return wait_until(meeting, 20, 0.05)
        except AssertionError:
            pytest.fail(f"it stayed {self.last}")


@pytest.fixture
def open_yard(start_services):
    with ExitStack() as clients:

        def open_one(**settings):
            detection = SquareDetection()
            stand_ins = {"detection": detection, "proposals": LabelsOnlyProposals(["square"])}
            running = start_services(
                "catalog", "oracle", "cameras", **stand_ins, settings=QUICK | settings
            )
            client = clients.enter_context(yesbox.connect(running.address, token=running.token))
            return Yard(running, client, detection)

        yield open_one


@pytest.fixture
def yard(open_yard):
    return open_yard()


@pytest.fixture
def walking_url():
    with http_camera(lambda request: mjpeg(walk())) as address:
        yield f"http://{address}/video"
