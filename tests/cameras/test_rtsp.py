"""Against a real RTSP server."""

import logging

import av.logging
import psutil
import pytest
from tests.support.filming import squares_in, walk
from tests.support.requirements import require_program
from tests.support.rtsp import PASSWORD, RtspServer, write_video

from yesbox import Page


@pytest.fixture
def rtsp(tmp_path):
    with RtspServer(require_program("mediamtx"), tmp_path) as server:
        listening = psutil.Process(server.process.pid).net_connections()
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
        yield server


def test_frames_become_candidates_and_the_feed_recovers_from_each_fault(
    rtsp, walking_url, open_yard, tmp_path, caplog, capfd
):
    for package in ("yesbox_services", "libav"):
        caplog.set_level(logging.DEBUG, package)
    yard = open_yard(camera_timeout_seconds=1.25)
    project, causes = yard.project, []

    def goes_down(name, words):
        down = yard.until(name, lambda camera: camera.state == "down" and words in camera.cause)
        causes.append(down.cause)
        return down

    def keeps_again(before):
        back = yard.until("gate", lambda camera: camera.state == "live")
        live = yard.until("gate", lambda camera: camera.frames_kept > back.frames_kept + 1)
        assert live.frames_seen > before.frames_seen and not live.cause
        return live

    publisher = rtsp.publish(write_video(tmp_path / "small.mp4", walk()), "gate")
    gate = project.add_camera("gate", rtsp.url("gate"), keep_per_minute=300)
    assert gate.address == f"rtsp://viewer@127.0.0.1:{rtsp.port}/gate"
    project.add_camera("locked", rtsp.url("gate", f"not-{PASSWORD}"))
    project.add_camera("bystander", walking_url, keep_per_minute=0)
    assert keeps_again(gate).width == 320

    page = project.next_task()
    assert isinstance(page, Page)
    for crop in page.crops:
        stored = project.download_image(crop.image.id)
        assert stored in yard.detection.pictures and squares_in(stored) == [crop.box]
    moments = [image.moment for image in project.images()]
    assert {(each.clip, each.live) for each in moments} == {("gate", True)}
    assert gate.last_frame is None and 0 < moments[1].seconds - moments[0].seconds < 30

    publisher.kill()
    down = goes_down("gate", "no stream at that path")
    rtsp.publish(write_video(tmp_path / "large.mp4", walk(size=(480, 360))), "gate")
    assert keeps_again(down).width == 480

    goes_down("locked", "password")  # The server puts its refusal off by two seconds.
    rtsp.freeze()
    before = yard.until("bystander", bool)
    down = goes_down("gate", "frozen")
    assert yard.until("bystander", bool).frames_detected > before.frames_detected
    rtsp.thaw()
    keeps_again(down)

    rtsp.process.kill()
    down = goes_down("gate", "connection was refused")
    rtsp.start()
    keeps_again(down)

    told = f"{project.cameras()} {causes} {caplog.text} {capfd.readouterr()}"
    assert "camera gate is down" in told and av.logging.get_level() is None
    assert not [piece for piece in ("s3c", "Word") if piece in told]
    records = yard.running.workspace.records
    holding = {path.stem for path in records.iterdir() if b"s3c%40" in path.read_bytes()}
    assert holding == {"cameras"}
