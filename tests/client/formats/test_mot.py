import configparser
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.label_files import boxes_of, contents, picture, write_files
from tests.support.video_files import number_shown, write_video

from yesbox.errors import InvalidInput
from yesbox.formats import (
    Annotation,
    LabelledImage,
    NoLabels,
    Note,
    SourceFile,
    read_dataset,
    write_dataset,
)
from yesbox.types import Box, Moment


def sequence(name, rows, frames=3):
    files = {f"{name}/img1/{number:06d}.jpg": picture(number) for number in range(1, frames + 1)}
    files[f"{name}/seqinfo.ini"] = "[Sequence]\nimDir=img1\nframeRate=20\n"
    files[f"{name}/det/det.txt"] = "1,-1,5,5,10,10,0.75\n"
    return files if rows is None else files | {f"{name}/gt/gt.txt": rows}


def test_a_video_with_its_rows(tmp_path):
    write_video(tmp_path / "walk.mp4", range(1, 6), rate=30)
    rows = "1,9,11,21,10.5,20,1,-4.1,-7.3,0\r\n3,9,1,1,10,10,0,3,1,0\r\n9,9,1,1,5,5,1,0,0,0\r\n"
    dataset = read_dataset(write_files(tmp_path, {"gt.txt": rows}))
    assert (dataset.format, dataset.class_names) == ("mot", ("person",))
    assert [number_shown(image.file) for image in dataset.images] == [1, 2, 3, 4, 5]
    assert {name: boxes for name, boxes in boxes_of(dataset).items() if boxes} == {
        "walk_000001.jpg": [("person", 10, 20, 20.5, 40)],
        "walk_000003.jpg": [("person", 0, 0, 10, 10)],
    }
    assert [a.difficult for image in dataset.images for a in image.annotations] == [False, True]
    assert dataset.summary.refused == {"gt.txt, frame 9": "the sequence ends with frame 5"}
    assert [image.moment.frame for image in read_dataset(tmp_path, fps=10).images] == [1, 4]


def test_frames_beyond_the_rows_of_a_bare_video_are_not_taken_as_empty(tmp_path):
    write_video(tmp_path / "walk.mp4", range(5))
    dataset = read_dataset(write_files(tmp_path, {"walk.txt": "2,1,1,1,9,9\n4,1,1,1,9,9\n"}))
    assert [image.complete for image in dataset.images] == [False, True, True, True, False]


def test_a_benchmarks_folders_classes_and_visibility(tmp_path):
    tails = ["1,1,0.8", "1,1,0", "0,7,1", "0,13,1", "0,3,1"]
    rows = "".join(f"2,{track},{track},1,10,10,{tail}\n" for track, tail in enumerate(tails, 1))
    dataset = read_dataset(
        write_files(tmp_path, sequence("train/A", rows) | sequence("test/B", None, frames=1))
    )
    assert [(i.name, i.split, i.complete, i.moment.seconds) for i in dataset.images] == [
        ("train/A/img1/000001.jpg", "train", True, 0),
        ("train/A/img1/000002.jpg", "train", True, 0.05),
        ("train/A/img1/000003.jpg", "train", True, 0.1),
        ("test/B/img1/000001.jpg", "test", False, 0),
    ]
    assert [(a.class_name, a.difficult, a.crowd) for a in dataset.images[1].annotations] == [
        ("person", False, False),
        ("person", True, False),
        ("person", True, False),
        ("person", False, True),
    ]
    assert dataset.summary.counts[Note.NOT_PEOPLE] == 1
    assert dataset.images[0].moment.clip != dataset.images[3].moment.clip


def test_detections_are_read_only_when_they_are_named(tmp_path):
    folder = write_files(tmp_path, sequence("A", None))
    with pytest.raises(NoLabels):
        read_dataset(folder)
    (found,) = read_dataset(folder / "A/det/det.txt").images[0].annotations
    assert (found.box, found.score) == ((4, 4, 14, 14), 0.75)


@pytest.mark.parametrize(
    ("names", "expected"), [("cat\ndog\n", ["dog", "cat"]), (None, ["2", "1"])]
)
def test_other_classes_are_not_called_people(tmp_path, names, expected):
    files = {f"img1/frame_{number}.png": picture(number, format="PNG") for number in (10, 9)}
    files["gt/gt.txt"] = "1,1,1,1,9,9,1,2,1\n2,2,1,1,9,9,1,1,1\n"
    dataset = read_dataset(
        write_files(tmp_path, files | ({"gt/labels.txt": names} if names else {}))
    )
    assert [image.name for image in dataset.images] == ["img1/frame_9.png", "img1/frame_10.png"]
    assert [image.annotations[0].class_name for image in dataset.images] == expected


@pytest.mark.parametrize(
    "rows",
    [
        "frame,id,x,y,w,h\n2, 1, 3, 3, 9.5, 9\n",
        "\ufeff2;1;3;3;9,5;9\n\n",
        "2\t1\t3\t3\t9.5\t9",
        '"2","1","3","3","9.5","9"',
        "2,1,3,3,9.5,9\r\n".encode("utf-16"),
        "0,1,1,1,0,0\n1,1,3,3,9.5,9",
    ],
)
def test_rows_as_other_tools_write_them(tmp_path, rows):
    dataset = read_dataset(write_files(tmp_path, sequence("A", rows)))
    assert list(boxes_of(dataset).values()) == [[], [("person", 2, 2, 11.5, 11)], []]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (sequence("A", "1,1,1,1,9,9\n2,1,x,1,9,9"), "gt.txt: line 2: 'x' is not a number"),
        (sequence("A", "1,1,1,1,,9,1,1,1"), "line 1: '' is not a number"),
        ({"gt.txt": "1,1,1,1,9,9"}, "its video or its img1 folder was not found"),
        ({"gt.txt": "1,1,1,1,9,9", "a.mp4": "", "b.mp4": ""}, "could describe a.mp4 or b.mp4"),
        ({"gt.txt": "1,1,1,1,9,9", "a.mp4": "404"}, "a.mp4: not a video"),
    ],
)
def test_a_fault_is_named(tmp_path, files, message):
    with pytest.raises(InvalidInput, match=message):
        read_dataset(write_files(tmp_path, files))


def frame(number, *annotations, clip="walk", names=(), live=False, complete=True):
    name = f"{clip}_{number:06d}.jpg"
    file = SourceFile.from_bytes(name, picture(number))
    file = replace(file, moment=Moment(clip, number, number / 10, live))
    return LabelledImage(name, 200, 100, annotations, complete, file=file, source_names=names)


def cat(x, name="cat"):
    return Annotation(name, Box(x, 10, x + 20, 40))


def rows_of(folder):
    lines = (folder / "gt/gt.txt").read_text().splitlines()
    return [tuple(map(float, line.split(","))) for line in lines]


def test_ids_follow_overlap_and_end_at_a_gap_or_another_class(tmp_path):
    frames = [
        frame(2, cat(105), cat(4)),
        frame(1, cat(0), cat(100)),
        frame(3, cat(4, "dog"), cat(105)),
        frame(50, cat(105)),
    ]
    write_dataset(tmp_path, "mot", ["cat", "dog"], frames)
    rows = rows_of(tmp_path / "walk")
    assert rows[0] == (1, 1, 1, 11, 20, 30, 1, 1, 1)
    assert [row[:2] for row in rows] == [(1, 1), (1, 2), (2, 2), (2, 1), (3, 3), (3, 2), (50, 4)]
    info = configparser.ConfigParser()
    info.read(tmp_path / "walk/seqinfo.ini")
    assert [info["Sequence"][key] for key in ("frameRate", "seqLength")] == ["10", "50"]


def test_identical_frames_each_get_their_place_and_photos_get_none(tmp_path):
    names = ("walk_000001.jpg", "walk_000002.jpg", "run_000007.jpg", "again/walk_000001.jpg")
    photo = LabelledImage("p.jpg", 200, 100, file=SourceFile.from_bytes("p.jpg", picture()))
    images = [frame(1, cat(0), names=names), frame(3, clip="run"), photo]
    images += [frame(number, clip="../Gate", live=True) for number in (900, 40)]
    summary = write_dataset(tmp_path / "out", "mot", ["cat"], images)
    assert sorted(name for name in contents(tmp_path) if name.endswith(".jpg")) == [
        "out/_Gate/img1/000001.jpg",
        "out/_Gate/img1/000002.jpg",
        "out/run/img1/000003.jpg",
        "out/run/img1/000007.jpg",
        "out/walk/img1/000001.jpg",
        "out/walk/img1/000002.jpg",
    ]
    assert [row[:2] for row in rows_of(tmp_path / "out/walk")] == [(1, 1), (2, 1)]
    assert summary.notes == (f"{Note.PHOTOS_LEFT_OUT.value}: 1 (first: p.jpg)",)


ANNOTATIONS = st.builds(
    lambda name, x, y, side, difficult: Annotation(
        name, Box(x, y, x + side, y + side), difficult=difficult
    ),
    st.sampled_from(["cat", "猫, é"]),
    st.floats(0, 150),
    st.floats(0, 50),
    st.floats(1, 50),
    st.booleans(),
)
PLACES = st.tuples(st.sampled_from(["a", "A", "gt", "det", "img1"]), st.integers(1, 40))


@settings(max_examples=15)
@given(
    st.dictionaries(PLACES, st.tuples(st.lists(ANNOTATIONS, max_size=3), st.booleans()), min_size=1)
)
def test_any_frames_survive_export_and_import(given):
    frames = [
        frame(number, *boxes, clip=clip, complete=complete)
        for (clip, number), (boxes, complete) in given.items()
    ]
    with tempfile.TemporaryDirectory() as folder:
        write_dataset(Path(folder), "mot", ["cat", "猫, é"], frames)
        read = {image.moment: image for image in read_dataset(folder).images}
    assert len(read) == len(frames)
    for source in frames:
        assert read[source.moment].complete == source.complete
        for a, b in zip(source.annotations, read[source.moment].annotations, strict=True):
            assert b._replace(box=a.box) == a and b.box == pytest.approx(a.box, abs=0.002)


def test_frames_of_one_block_share_a_split_and_stay_frames_in_other_formats(tmp_path):
    frames = [frame(number) for number in range(1, 2000, 33)]
    write_dataset(tmp_path, "coco", ["cat"], frames)
    listed = json.loads((tmp_path / "annotations.json").read_bytes())["images"]
    splits = {(f.moment.block, image["split"]) for f, image in zip(frames, listed, strict=True)}
    assert len(splits) == len(dict(splits)) and set(dict(splits).values()) == {"train", "val"}
    assert [image.moment for image in read_dataset(tmp_path).images] == [f.moment for f in frames]
