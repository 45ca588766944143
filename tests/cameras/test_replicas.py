"""Two replicas on one database, one object store and one bus, as on a server."""

import itertools
from contextlib import ExitStack, closing, contextmanager

import pytest
from tests.support.filming import SquareDetection, squares_in
from tests.support.services import wait_until

import yesbox
from yesbox import NotAllowed, Unavailable
from yesbox_services.cameras import registry, views
from yesbox_services.runtime.database.sqlite import SqliteDatabase
from yesbox_services.runtime.host import Host, Site
from yesbox_services.runtime.server import Listener


class Replica:
    def __init__(self, running, resources):
        shared = running.contexts["catalog"]
        path = running.workspace.records / "cameras.sqlite"
        self.database = resources.enter_context(closing(SqliteDatabase(path)))
        databases = {"cameras": self.database}
        site = Site(databases, shared.objects, running.bus, shared.stubs, running.token, Listener())
        self.host = Host(site, ["cameras"], shared.settings)
        resources.callback(self.host.stop, 3)
        addresses = {"catalog": running.address, "cameras": self.host.address}
        self.client = resources.enter_context(yesbox.connect(addresses, token=running.token))

    def held(self):
        return {feed.row.name for feed in self.host.services["cameras"].servicer._feeds.held()}


@pytest.fixture
def start_replica(start_services, monkeypatch):
    monkeypatch.setattr(registry, "LEASE_SECONDS", 1.5)
    monkeypatch.setattr(views, "SHARE_SECONDS", 0.05)
    running = start_services("catalog", "oracle", detection=SquareDetection())
    with ExitStack() as resources:
        yield lambda: Replica(running, resources)


def test_replicas_share_the_feeds_answer_for_all_and_take_over_from_one_that_is_cut_off(
    walking_url, start_replica, monkeypatch
):
    first = start_replica()
    project = first.client.create_project("yard", ["square"], start="examples")
    with pytest.raises(NotAllowed, match="on a server"):
        project.add_camera("file", __file__)
    for name in "ab":
        project.add_camera(name, walking_url, keep_per_minute=0)
    wait_until(lambda: first.held() == {"a", "b"})
    second = start_replica()
    wait_until(lambda: len(second.held()) == 1 and first.held() | second.held() == {"a", "b"})

    (elsewhere,) = second.held()
    with closing(project.watch_cameras([elsewhere], seconds=60)) as watch:
        before = list(itertools.islice(watch, 3))[-1]
        wait_until(lambda: all(each.frames_detected for each in project.cameras()))
        view = project.camera_view(elsewhere)
        assert view.found.frame >= before.frame
        assert squares_in(view.jpeg) == [box.box for box in view.found.detections]

        @contextmanager
        def cut_off():
            raise Unavailable("The database cannot be reached.")
            yield

        with monkeypatch.context() as outage:
            outage.setattr(second.database, "write", cut_off)
            wait_until(lambda: first.held() == {"a", "b"} and not second.held())
            moved = project.camera_view(elsewhere).found.frame
            wait_until(lambda: project.camera_view(elsewhere).found.frame > moved)
            assert next(live for live in watch if live.frame > moved)
