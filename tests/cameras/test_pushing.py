"""Frames that the SDK pushes, and how kept frames expire."""

import hashlib
import queue

import pytest
from tests.support.filming import as_file, scene, squares_in, walk

from yesbox import Box, DrawnBox, ImageEdit, InvalidInput, NotReady, Page, Unavailable
from yesbox.cameras import MAX_FRAME_BYTES
from yesbox_services.cameras import selection, tracks
from yesbox_services.cameras.expiry import Expiry


def test_each_frame_is_answered_in_order_and_one_object_keeps_its_track(yard, monkeypatch):
    monkeypatch.setattr(tracks, "MAX_GAP_SECONDS", 600)  # However slow the machine is.
    files = [as_file(picture, "PNG") for picture in walk(3)]
    sent = [files[0], b"no image", bytes(MAX_FRAME_BYTES + 5), *files[1:]]
    first, garbage, huge, *rest = yard.project.push_frames("drone", sent)
    assert "not a JPEG" in garbage.refusal and "12 MB" in huge.refusal
    boxes = [box for live in (first, *rest) for box in live.detections]
    assert [box.box for box in boxes] == [squares_in(file)[0] for file in files]
    assert boxes[0].track == boxes[1].track != ""
    assert first.image_id == hashlib.sha256(files[0]).hexdigest()

    camera = yard.until("drone", lambda camera: camera.state == "ended")
    assert (camera.address, camera.frames_seen, camera.frames_detected) == ("", 3, 3)
    view = yard.project.camera_view("drone")
    assert view.jpeg.startswith(b"\xff\xd8") and view.found == rest[-1]
    with pytest.raises(InvalidInput, match="bytes"):
        list(yard.project.push_frames("drone", [scene()]))


def test_a_stream_answers_before_the_next_frame_and_yields_to_a_newer_one(yard):
    frames, file = queue.Queue(), as_file(scene((0, 0)))
    older = yard.project.push_frames("drone", iter(frames.get, None))
    frames.put(file)
    (box,) = next(older).detections
    (live,) = yard.project.push_frames("drone", [file])
    assert live.detections[0].track != box.track
    frames.put(file)
    frames.put(None)
    with pytest.raises(NotReady, match="another stream"):
        next(older)
    assert yard.project.cameras()[0].frames_seen == 2


@pytest.fixture
def push(monkeypatch):
    """Has each frame kept, with a standing that rises from one to the next."""
    monkeypatch.setattr(
        selection.Selector, "consider", lambda self, sighting, budget: sighting.seconds / 1e10
    )

    def push_to(project, files):
        return [live.image_id for live in project.push_frames("drone", files)]

    return push_to


def stored(project):
    return {image.id for image in project.images()}


def test_a_full_queue_and_old_age_take_only_frames_that_nobody_has_judged(
    open_yard, push, tmp_path
):
    yard, files = open_yard(camera_queue_frames=3), list(map(as_file, walk(7)))
    project = yard.project
    judged, *waiting = push(project, files[1:])
    project.edit_image(judged, ImageEdit([DrawnBox("square", Box(1, 1, 30, 30))]))
    Expiry(yard.running.contexts["cameras"]).sweep()
    assert stored(project) == {judged, *waiting[-3:]}

    yard.running.stop()
    yard = open_yard(camera_expiry_hours=1e-9)
    page = yard.project.next_task()
    assert isinstance(page, Page), page
    on_the_page = {crop.image.id for crop in page.crops}
    expiry = Expiry(yard.running.contexts["cameras"])
    expiry.sweep()
    assert stored(yard.project) >= on_the_page != set()
    yard.project.release(page)
    (tmp_path / "photo.jpg").write_bytes(files[0])
    (photo,) = yard.project.add_images(tmp_path / "photo.jpg").wait().image_ids.values()
    assert push(yard.project, files[:1]) == [None], "a photo does not become a frame"
    expiry.sweep()
    assert stored(yard.project) == {photo, judged}


def test_expiry_that_breaks_off_after_the_release_is_finished_later(open_yard, push, monkeypatch):
    def fail(request):
        raise Unavailable("The catalog is away.")

    yard = open_yard(camera_queue_frames=1)
    _, last = push(yard.project, map(as_file, walk(2)))
    context = yard.running.contexts["cameras"]
    with monkeypatch.context() as outage, pytest.raises(Unavailable):
        outage.setattr(context.stubs.catalog, "DeleteImages", fail)
        Expiry(context).sweep()
    assert len(stored(yard.project)) == 2
    Expiry(context).sweep()
    assert stored(yard.project) == {last}
    with context.database.read() as connection:
        assert connection.exec_driver_sql("SELECT image_id FROM frames").scalars().all() == [last]
