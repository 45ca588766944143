from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yesbox import InvalidInput, NotAllowed
from yesbox_services.cameras.address import Kind, parse_address, require_presence


@settings(max_examples=60)
@given(st.text("aZ9@#/:?&+ é[]\\", min_size=1, max_size=20), st.sampled_from(["rtsp", "https"]))
def test_a_pasted_password_reaches_the_camera_and_is_not_shown(password, scheme):
    address = parse_address(f"{scheme}://ada:{password}@cam.test:554/live?x=1", local=False)
    assert address.shown == f"{scheme}://ada@cam.test:554/live?x=1"
    parts = urlsplit(address.url)
    assert (unquote(parts.password), parts.hostname, parts.path) == (password, "cam.test", "/live")
    assert parse_address(address.url, local=False) == address


@pytest.mark.parametrize(
    ("text", "url", "shown"),
    [
        ("RTSP://[::1]/a b", "rtsp://[::1]/a%20b", "rtsp://[::1]/a%20b"),
        ("rtsp://cam/a@1", "rtsp://cam/a@1", "rtsp://cam/a@1"),
        ("rtsp://a:p%40ss@cam", "rtsp://a:p%40ss@cam", "rtsp://a@cam"),
        ("rtsp://a@b.test:100%@cam", "rtsp://a%40b.test:100%25@cam", "rtsp://a%40b.test@cam"),
        ("rtsp://t0ken@cam/a", "rtsp://t0ken@cam/a", "rtsp://cam/a"),
        (
            "http://c:88/v?u=a&pwd=p@s#s&x",
            "http://c:88/v?u=a&pwd=p@s%23s&x",
            "http://c:88/v?u=a&pwd=***",
        ),
        (
            "rtsp://c/user=a_password=b_c=1",
            "rtsp://c/user=a_password=b_c=1",
            "rtsp://c/user=a_password=***",
        ),
    ],
)
def test_the_ways_in_which_cameras_are_addressed(text, url, shown):
    address = parse_address(text, local=False)
    assert (address.url, address.shown) == (url, shown)


def test_a_password_that_is_given_apart_is_taken_letter_for_letter():
    assert parse_address("rtsp://a:old@cam", "%41", local=False).url == "rtsp://a:%2541@cam"
    with pytest.raises(InvalidInput, match="needs a user"):
        parse_address("rtsp://cam", "secret", local=False)


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://ada:hunter2",
        "rtsp://ada:hunter2@",
        "rtsp://ada:hunter2@cam:99999/",
        "rtsp://ada:hunter2@cam/a\r\nHeader: b",
        "rtps://ada:hunter2@cam",
        "rtsp:/ada:hunter2@cam",
        "ada:hunter2@cam/live",
        f"rtsp://ada:{'hunter2' * 30}@cam",
        f"rtsp://cam/{'hunter2' * 300}",
    ],
)
def test_a_mistyped_address_is_refused_and_not_repeated(text):
    with pytest.raises(InvalidInput) as caught:
        require_presence(parse_address(text, local=True))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "text",
    ["/v/a.mp4", "a.mp4", "file:a.mp4", "FILE:///a.mp4", "/dev/video0", "device:0", "concat:a|b"],
)
def test_only_a_workspace_takes_files_and_devices(text):
    assert parse_address(text, local=True).kind in (Kind.FILE, Kind.DEVICE)
    with pytest.raises(NotAllowed):
        parse_address(text, local=False)
