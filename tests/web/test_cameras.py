import socket

import pytest
from playwright.sync_api import expect
from tests.support.review_app import Backend, street_jpeg

PASSWORD = "s3cr@t/#word"


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    running = Backend(tmp_path_factory.mktemp("workspace"), "cameras")
    yield running
    running.stop()


def test_each_camera_shows_its_boxes_and_health_and_never_its_password(backend, open_review):
    project = backend.project(images=0, start="pretrained")
    review = open_review(project, "#cameras")
    page = review.page
    expect(page.get_by_text("No camera yet")).to_be_visible()
    list(project.push_frames("east yard", [street_jpeg(0)]))
    box = page.locator(".camera .box")
    expect(box).to_have_text("person 90%")
    frame, drawn = page.locator(".camera canvas").bounding_box(), box.bounding_box()
    assert drawn["x"] - frame["x"] == pytest.approx(frame["width"] * 10 / 640, abs=1)
    assert drawn["height"] == pytest.approx(frame["height"] * 80 / 480, abs=1)

    # Bound but not listening, so that connections to it are refused.
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        review.press("a")
        url = f"rtsp://ann@127.0.0.1:{dead.getsockname()[1]}/gate"
        review.fill_in("Add", name="gate", url=url, password=PASSWORD)
        gate = page.locator(".camera", has_text="gate")
        expect(gate.locator(".chip")).to_have_text("Down")
        expect(gate.locator(".problem")).to_contain_text("refused")
        listed = page.evaluate("fetch('api/cameras').then((reply) => reply.text())")
        assert "gate" in listed and "s3cr" not in listed + page.content()
        review.click("Remove gate")
        review.fill_in("Remove")
    expect(page.locator(".camera")).to_have_count(1)
    assert [camera.name for camera in project.cameras()] == ["east yard"]
