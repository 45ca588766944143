import random

import av
import numpy as np
import pytest
from PIL import Image
from tests.support.label_files import boxes_of, coco, picture, write_files, write_zip
from tests.support.video_files import RED, frame_pixels, number_shown, pixels_of, write_video

from yesbox.errors import InvalidInput
from yesbox.formats import Note, find_images, read_dataset, video
from yesbox.formats.sources import BadFile
from yesbox.formats.tone_mapping import HLG, PQ, to_standard_range

KINDS = [
    ("clip.mp4", "libx264", {}),
    ("clip.mp4", "libx264", {"x264-params": "open-gop=1:b-adapt=0:scenecut=0"}),
    ("clip.mkv", "libx264", {}),
    ("clip.ts", "libx264", {}),
    ("clip.avi", "libx264", {}),
    ("clip.avi", "mpeg4", {}),
    ("clip.h264", "libx264", {}),
    ("clip.webm", "libvpx", {"deadline": "realtime"}),
]


def frames_of(path, **options):
    return find_images(path, **options).images


@pytest.mark.parametrize(("name", "codec", "options"), KINDS)
def test_frames_are_right_and_the_same_bytes_in_any_order(
    tmp_path, monkeypatch, name, codec, options
):
    monkeypatch.setattr(video, "_WORTH_A_JUMP", 2)
    path = write_video(tmp_path / name, range(1, 41), rate=25, codec=codec, **options)
    frames = frames_of(path)
    assert [file.name for file in frames] == [f"clip_{number:06d}.jpg" for number in range(1, 41)]
    assert [number_shown(file) for file in frames] == [file.moment.frame for file in frames]
    assert [file.moment.seconds for file in frames] == pytest.approx(np.arange(40) / 25)

    in_order, again = [file.read() for file in frames], frames_of(path)
    for index in [39, 39, 0, 23, 24, 11, *random.Random(0).sample(range(40), 6)]:
        assert (again[index].read(), again[index].moment) == (in_order[index], frames[index].moment)


def test_reading_in_order_decodes_once_and_a_late_frame_is_reached_by_seeking(
    tmp_path, monkeypatch
):
    decoded, decode = [], video._decoded
    monkeypatch.setattr(video, "_decoded", lambda p: (decoded.append(1) or f for f in decode(p)))
    frames = frames_of(write_video(tmp_path / "clip.mp4", range(1, 101)))
    assert len(decoded) == 1
    assert number_shown(frames[-1]) == 100 and len(decoded) <= 1 + 12
    decoded.clear()
    assert [number_shown(file) for file in frames] == list(range(1, 101))
    assert len(decoded) == 100


def test_a_rate_goes_by_real_time_and_frames_keep_their_numbers(tmp_path):
    times = [0, 20, 40, 100, 130, 900, 950, 3000]
    path = write_video(tmp_path / "clip.mp4", range(1, 9), times=times)
    found = find_images(path, fps=10)
    assert [(number_shown(f), f.moment.frame, f.moment.seconds) for f in found.images] == [
        (1, 1, 0),
        (4, 4, 0.1),
        (6, 6, 0.9),
        (8, 8, 3),
    ]
    assert found.notes == (f"{Note.FRAMES_LEFT_OUT.value}: 4 (first: clip.mp4)",)
    with pytest.raises(InvalidInput, match="fps"):
        find_images(path, fps=-1)


def assert_shows(file, expected):
    pixels = pixels_of(file)
    assert pixels.shape == expected.shape
    assert np.abs(pixels.astype(int) - expected).mean() < 6


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_phones_video_is_upright(tmp_path, turns, mirrored):
    def prepare(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    (frame,) = frames_of(write_video(tmp_path / "clip.mov", [5], prepare=prepare))
    expected = np.rot90(frame_pixels(5), turns)
    assert_shows(frame, np.fliplr(expected) if mirrored else expected)


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    path = write_video(
        tmp_path / "clip.avi", [5], prepare=lambda stream: stream.metadata.update(title="Caf#")
    )
    data = path.read_bytes()
    assert b"Caf#" in data
    path.write_bytes(data.replace(b"Caf#", "Café".encode("cp1252")))
    assert list(map(number_shown, frames_of(path))) == [5]


def test_wide_pixels_are_made_square_and_boxes_go_with_them(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = 2
        stream.set_display_rotation(90)

    write_video(tmp_path / "clip.mp4", [5], prepare=prepare)
    dataset = read_dataset(write_files(tmp_path, {"gt.txt": "1,1,11,21,10,30,1,-1,-1,-1"}))
    assert_shows(dataset.images[0].file, np.rot90(frame_pixels(5, 128)))
    assert (dataset.images[0].width, dataset.images[0].height) == (48, 128)
    assert boxes_of(dataset) == {"clip_000001.jpg": [("person", 10, 40, 20, 100)]}


@pytest.mark.parametrize("colourspace", [1, 6], ids=["bt709", "bt601"])
@pytest.mark.parametrize("colour_range", [1, 2], ids=["limited", "full"])
def test_colours_follow_the_videos_range_and_matrix(tmp_path, colour_range, colourspace):
    def prepare(stream):
        stream.codec_context.color_range = colour_range
        stream.codec_context.colorspace = colourspace

    (frame,) = frames_of(write_video(tmp_path / "clip.mp4", [1], prepare=prepare, qp="0"))
    assert pixels_of(frame)[6, 6].tolist() == pytest.approx(RED, abs=4)
    assert pixels_of(frame)[-4, -4].tolist() == pytest.approx((0, 0, 0), abs=3)


@pytest.mark.parametrize(("transfer", "grey", "paper"), [(HLG, 97, 191), (PQ, 97, 148)])
def test_hdr_greys_come_out_as_in_ordinary_video(transfer, grey, paper):
    """BT.2408 gives the signals of a grey card and of white paper."""
    signals = np.array([[0, grey, paper, 255]], np.uint8)[..., None].repeat(3, axis=2)
    shown = np.asarray(to_standard_range(Image.fromarray(signals), transfer))
    assert np.allclose(shown, np.array([0, 108, 234, 255])[:, None], atol=5)


def test_an_hdr_video_is_tone_mapped(tmp_path):
    def prepare(stream):
        stream.codec_context.pix_fmt, stream.codec_context.color_trc = "yuv420p10le", PQ

    (frame,) = frames_of(write_video(tmp_path / "clip.mov", [1], prepare=prepare))
    # Half of PQ's range is 94 nits.
    assert pixels_of(frame)[6, -6].tolist() == pytest.approx([185] * 3, abs=4)


def test_videos_of_one_stem_stay_apart_also_in_separate_imports(tmp_path):
    for number, name in enumerate(["a/clip.mp4", "b/clip.mp4", "b/clip.mkv", "c/clip.mp4"]):
        write_video(tmp_path / name, [number])
    write_files(tmp_path, {"c/clip_000001.jpg": picture()})
    *frames, photo = frames_of(tmp_path)
    assert {file.name: number_shown(file) for file in frames} == {
        "a/clip_000001.jpg": 0,
        "b/clip.mp4_000001.jpg": 1,
        "b/clip.mkv_000001.jpg": 2,
        "c/clip.mp4_000001.jpg": 3,
    }
    assert photo.moment is None and len({file.moment.clip for file in frames}) == 4
    assert frames_of(tmp_path / "a")[0].moment == frames[0].moment
    assert frames_of(tmp_path / "c/clip.mp4")[0].moment.clip != frames[0].moment.clip


def test_a_video_in_a_zip_is_read_and_a_live_photos_is_not(tmp_path):
    data = write_video(tmp_path / "clip.mov", [1, 2]).read_bytes()
    files = {"IMG_1.JPG": picture(), "IMG_1.MOV": data, "IMG_2.MOV": data}
    photo, *frames = frames_of(write_zip(tmp_path / "phone.zip", files))
    assert photo.name == "IMG_1.JPG"
    assert {f.name: number_shown(f) for f in frames} == {
        "IMG_2_000001.jpg": 1,
        "IMG_2_000002.jpg": 2,
    }


def outcomes(path):
    for file in frames_of(path):
        try:
            yield number_shown(file)
        except BadFile as error:
            yield str(error)


def test_what_is_no_video_is_refused_by_name_and_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "good.mp4", [7])
    playlist = "ffconcat version 1.0\nfile good.mp4\n"
    write_files(tmp_path, {"empty.mp4": b"", "list.mp4": playlist, "text.avi": "404"})
    with av.open(str(tmp_path / "sound.mkv"), "w") as container:
        stream = container.add_stream("pcm_s16le", 8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 80), np.int16), layout="mono")
        sound.rate = 8000
        container.mux(stream.encode(sound))
    assert list(outcomes(tmp_path)) == [
        "empty.mp4: the file is empty",
        7,
        "list.mp4: not a video, or a damaged one",
        "sound.mkv: it holds no video in a known codec",
        "text.avi: not a video, or a damaged one",
    ]


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_a_video_that_is_cut_short_gives_its_start_and_is_named(tmp_path, name):
    path = write_video(tmp_path / name, range(1, 101), bf="0")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    *numbers, refusal = outcomes(path)
    assert numbers == list(range(1, len(numbers) + 1)) and 10 < len(numbers) < 100
    assert refusal == f"{name}: it is cut short or damaged after frame {len(numbers)}"


def test_a_damaged_frame_is_refused_and_those_after_it_keep_their_numbers(tmp_path):
    path = write_video(tmp_path / "clip.mp4", range(1, 6), g="1")
    with av.open(str(path)) as container:
        third = list(container.demux())[2]
    data = bytearray(path.read_bytes())
    data[third.pos : third.pos + third.size] = b"\xff" * third.size
    path.write_bytes(data)
    assert list(outcomes(path)) == [
        1,
        2,
        "clip_000003.jpg: this frame of clip.mp4 is damaged",
        4,
        5,
    ]


@pytest.mark.parametrize("limit", ["MAX_FRAMES", "MAX_FRAME_PIXELS", "MAX_VIDEO_BYTES"])
def test_a_video_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(video, limit, 2)
    (refusal,) = outcomes(write_video(tmp_path / "clip.mp4", range(5)))
    assert refusal.startswith("clip.mp4: ") and "than the limit of" in refusal


def test_labels_in_any_format_may_name_frames(tmp_path):
    write_video(tmp_path / "clip.mp4", range(1, 6))
    write_video(tmp_path / "other.mp4", [9])
    labels = coco({"clip_000004.jpg": [("cat", [1, 2, 3, 4])]})
    dataset = read_dataset(write_files(tmp_path, {"found.json": labels}))
    (image,) = dataset.images
    assert (number_shown(image.file), image.moment.frame, image.width) == (4, 4, 64)
    assert dataset.summary.examples == {Note.STRAY_VIDEOS: "other.mp4"}
