"""HTTP cameras and files, through the SDK."""

import base64
import itertools
import subprocess
import sys
import time
from contextlib import closing

import av
import pytest
from tests.support.filming import as_file, http_camera, mjpeg, scene, squares_in, walk
from tests.support.rtsp import PASSWORD, write_video
from tests.support.services import wait_until
from typer.testing import CliRunner

import yesbox
from yesbox import AlreadyExists, InvalidInput, NotAllowed, NotFound, NotReady
from yesbox.cli import app
from yesbox_services.cameras import scene as scenes
from yesbox_services.runtime import access, interceptors


def test_live_results_go_on_through_a_new_model_and_tell_why_they_stop(walking_url, yard):
    project = yard.project
    for name in ("gate", "dock"):
        project.add_camera(name, walking_url)
    with closing(project.watch_cameras(["gate"], seconds=60)) as watch:
        seen = list(itertools.islice(watch, 4))
        yard.detection.model_version = 2
        seen += itertools.takewhile(lambda live: live.model_version == 1, watch)
        assert next(watch).model_version == 2
    assert {(live.camera, live.width, live.height) for live in seen} == {("gate", 320, 240)}
    assert all(one.frame < after.frame for one, after in itertools.pairwise(seen))
    assert {box.class_name for live in seen for box in live.detections} == {"square"}

    view = project.camera_view("dock")
    assert squares_in(view.jpeg) == [box.box for box in view.found.detections] != []

    yard.detection.failure = NotReady("The model is missing.")
    assert yard.until("gate", lambda camera: "model is missing" in camera.cause).state == "live"
    yard.detection.failure = None
    yard.until("gate", lambda camera: not camera.cause)
    with yard.running.bus.database.read() as connection:
        topics = connection.exec_driver_sql("SELECT topic FROM events").scalars().all()
    assert "yesbox.v1.ImagesAdded" in topics and "yesbox.v1.LiveDetections" not in topics


def test_under_overload_cameras_take_turns_on_their_newest_frames(walking_url, yard):
    yard.detection.seconds = 0.15
    for name in "abcd":
        yard.project.add_camera(name, walking_url, keep_per_minute=0)
    for name in "abcd":
        yard.until(name, lambda camera: camera.frames_detected)
    with closing(yard.project.watch_cameras()) as watch:
        seen = [(live, time.time() - live.time.timestamp()) for live in itertools.islice(watch, 8)]
    assert {live.camera for live, _ in seen[:5]} == set("abcd")
    # A frame that had waited for its turn would be a whole round old.
    assert min(age for _, age in seen) < 3 * 0.15
    for camera in yard.project.cameras():
        assert camera.frames_dropped > 3 * camera.frames_detected
        dealt_with = camera.frames_dropped + camera.frames_still + camera.frames_detected
        assert 0 <= camera.frames_seen - dealt_with <= 3


def test_a_still_scene_costs_one_detection_and_a_password_may_be_given_apart(yard):
    def answer(request):
        expected = "Basic " + base64.b64encode(f"ada:{PASSWORD}%41".encode()).decode()
        if request.headers["Authorization"] != expected:
            return 401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": "0"}, []
        return mjpeg([scene((5, 5))])

    with http_camera(answer) as address:
        yard.project.add_camera("shed", f"http://ada@{address}/", password=f"{PASSWORD}%41")
        camera = yard.until("shed", lambda camera: camera.frames_still >= 3)
    assert camera.frames_detected == camera.frames_kept == len(yard.detection.pictures) == 1


def test_a_lasting_change_in_mid_stream_raises_the_share(yard, monkeypatch):
    monkeypatch.setattr(scenes, "LASTING_SECONDS", 0.2)
    pictures = walk(20) + walk(size=(400, 300), grey=140) * 50
    with http_camera(lambda request: mjpeg(pictures)) as address:
        yard.project.add_camera("gate", f"http://{address}/")
        assert not yard.until("gate", lambda camera: camera.width).changed
        assert yard.until("gate", lambda camera: camera.changed).width == 400


def test_a_video_is_played_once_upright_and_at_its_own_pace(open_yard, tmp_path, monkeypatch):
    plain = write_video(tmp_path / "plain.mp4", walk(8))
    with av.open(plain) as source, av.open(tmp_path / "phone.mp4", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(-90)
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            target.mux(packet)
    yard, began = open_yard(), time.monotonic()
    monkeypatch.chdir(tmp_path)
    yard.project.add_camera("phone", "phone.mp4")
    ended = yard.until("phone", lambda camera: camera.state == "ended")
    assert time.monotonic() - began > 0.7
    assert (ended.frames_seen, ended.width, ended.height) == (8, 240, 320)

    yard.running.stop()
    yard = open_yard()
    (box,) = squares_in(yard.project.camera_view("phone").jpeg)
    assert box == pytest.approx((120, 52, 160, 92), abs=1), "the last frame, turned clockwise"
    assert yard.project.cameras() == [ended]


def test_no_answer_of_a_web_server_leads_to_a_local_file(yard, tmp_path):
    private = write_video(tmp_path / "private.ts", walk(5))
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile:{private}\n#EXT-X-ENDLIST\n"
    answers = {
        "list.m3u8": (200, {}, [playlist.encode()]),
        "list.ffconcat": (200, {}, [f"ffconcat version 1.0\nfile file:{private}\n".encode()]),
        "moved.ts": (302, {"Location": f"file:{private}", "Content-Length": "0"}, []),
        "served.ts": (200, {}, [private.read_bytes()]),
    }

    def answer(request):
        # A redirect that FFmpeg cannot follow comes back as a path.
        return answers.get(request.path[1:], (404, {}, []))

    with http_camera(answer) as address:
        for name in answers:
            yard.project.add_camera(name, f"http://{address}/{name}")
        yard.until("served.ts", lambda camera: camera.frames_seen)
        for name in answers.keys() - {"served.ts"}:
            assert yard.until(name, lambda camera: camera.state == "down").frames_seen == 0


def test_only_admins_add_cameras_and_a_revoked_token_stops_watching(
    walking_url, open_yard, tmp_path, monkeypatch
):
    monkeypatch.setattr(access, "REVOCATION_SECONDS", 0.05)
    monkeypatch.setattr(interceptors, "RECHECK_SECONDS", 0.05)
    yard, video = open_yard(), write_video(tmp_path / "a.mp4", walk(2))

    def connect(name, role):
        token = yard.client.admin.create_token(name, role, projects=["yard"])
        return yesbox.connect(yard.running.address, token=token)

    with connect("bob", "reviewer") as bob, connect("ada", "admin") as ada:
        with pytest.raises(NotAllowed, match="admin"):
            bob.get_project("yard").add_camera("gate", walking_url)
        with pytest.raises(NotAllowed, match="file or a device"):
            ada.get_project("yard").add_camera("gate", video)
        ada.get_project("yard").add_camera("gate", walking_url)
        watch = bob.get_project("yard").watch_cameras(seconds=30)
        assert next(watch).camera == "gate"
        yard.client.admin.revoke_token("bob")
        with pytest.raises(yesbox.AccessDenied):
            list(watch)


def test_bad_input_is_refused_and_deleting_the_project_ends_its_feeds(yard):
    project, ended = yard.project, []

    def answer(request):
        status, headers, parts = mjpeg(walk())
        return status, headers, noting_the_end(parts)

    def noting_the_end(parts):
        try:
            yield from parts
        finally:
            ended.append(True)

    with http_camera(answer) as address:
        url = f"http://{address}/"
        project.add_camera("Tor Süd", url)
        for refusal, call in [
            (AlreadyExists, lambda: project.add_camera("Tor Süd", url)),
            (InvalidInput, lambda: project.add_camera("../gate", url)),
            (InvalidInput, lambda: project.add_camera("gate", url, keep_per_minute=float("nan"))),
            (InvalidInput, lambda: list(project.push_frames("Tor Süd", [as_file(scene())]))),
            (NotFound, lambda: project.remove_camera("gate")),
            (NotFound, lambda: next(project.watch_cameras(["gate"]))),
        ]:
            with pytest.raises(refusal):
                call()
        yard.until("Tor Süd", lambda camera: camera.frames_seen)
        yard.client.delete_project("yard")
        wait_until(lambda: ended)
    assert project.cameras() == []


def test_the_commands(walking_url, yard):
    variables = {"YESBOX_SERVER": yard.running.address, "YESBOX_TOKEN": yard.running.token}

    def camera(*words):
        result = CliRunner().invoke(app, ["camera", *words], env=variables, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    told = camera("add", "gate", walking_url.replace("//", f"//ada:{PASSWORD}@"))
    with http_camera(lambda request: (404, {}, [])) as address:
        assert "no stream at that path" in camera("add", "dock", f"http://{address}/")
    told += camera("list") + camera("list", "--json")
    assert '"state": "live"' in told and "s3c" not in told
    camera("remove", "gate")
    assert "gate" not in camera("list")


def test_with_no_camera_no_decoder_is_loaded():
    script = (
        "import sys, yesbox_services.cameras.service;"
        "sys.exit(sorted({'av', 'numpy'} & sys.modules.keys()) or None)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
