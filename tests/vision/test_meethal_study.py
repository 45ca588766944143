import json
import shutil

import numpy as np
import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from tests.support.tiny_rcnn import square, tiny_settings
from typer.testing import CliRunner

from yesbox.cli.studying_meethal import meethal
from yesbox.errors import InvalidInput
from yesbox_vision.boxes import as_boxes
from yesbox_vision.studies.meethal.heat_maps import heat_map
from yesbox_vision.studies.meethal.photos import Photo, split_by_photo

pytestmark = pytest.mark.slow

app = typer.Typer()
app.command()(meethal)

OBJECT = (
    "<object><name>{}</name><difficult>{}</difficult><bndbox><xmin>{}</xmin><ymin>{}</ymin>"
    "<xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
)


def write_year(folder, lists):
    for name in ("Annotations", "JPEGImages", "SegmentationClass", "ImageSets/Main"):
        (folder / name).mkdir(parents=True)
    for name, numbers in lists.items():
        (folder / f"ImageSets/Main/{name}.txt").write_text("".join(f"{n:06d}\n" for n in numbers))
        signs = "".join(f"{n:06d} {1 - 2 * (n % 2):2d}\n" for n in numbers)
        (folder / f"ImageSets/Main/red_{name}.txt").write_text(signs)
        for number in numbers:
            pixels, ((x1, y1, x2, y2),), label = square(number)
            Image.fromarray(pixels).save(folder / f"JPEGImages/{number:06d}.jpg")
            Image.new("P", (96, 64)).save(folder / f"SegmentationClass/{number:06d}.png")
            objects = OBJECT.format(("red", "green")[label], 0, x1 + 1, y1 + 1, x2, y2)
            objects += OBJECT.format("red", 1, 1, 1, 6, 6)
            (folder / f"Annotations/{number:06d}.xml").write_text(
                f"<annotation><filename>{number:06d}.jpg</filename>{objects}</annotation>"
            )


@pytest.fixture(scope="module")
def devkit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("VOCdevkit")
    write_year(folder / "VOC2007", {"trainval": range(4), "test": [4, 5]})
    # Photo 4 is also a test photo, and 9 belongs to another of the challenge's tasks.
    write_year(folder / "VOC2012", {"trainval": [4, 6, 7], "layout": [9]})
    return folder


@pytest.fixture(scope="module")
def study(devkit, tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    given = tiny_settings(tmp_path_factory.mktemp("weights")) | {"steps": "2", "ratio": "0.3"}
    fixed = ["--out", out, "--shares", "50", *(f"--set={n}={v}" for n, v in given.items())]

    def run(*words, devkit=devkit):
        words = list(map(str, [devkit, *fixed, *words]))
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    run.out, run.findings = out, json.loads(run("--json"))
    return run


def test_every_arm_gets_its_photos_and_no_test_photo(study):
    runs = [*study.findings["figure_4"]["50.0"].values(), *study.findings["table_4"].values()]
    counts = [(run["boxed_photos"], run["other_photos"]) for run in runs]
    assert counts == [(2, 2), (2, 2), (4, 2), (4, 2), (4, 2), (6, 0)]
    pools = [run["notes"][-1].partition("from ")[2] for run in runs]
    assert pools[:4] == [f"{n} boxed and {m} tagged." for n, m in [(2, 0), (2, 2), (4, 0), (4, 2)]]
    assert runs[4]["notes"][0].startswith("Guessed tags for")


def test_it_writes_the_tables_and_the_figures(study):
    report = (study.out / "report.md").read_text()
    for words in ("50% boxed, with tags", "(upper bound) | 6 |", "| Duplicate |", "by CAM"):
        assert words in report
    for name in ("figure-4.png", "runs/50-percent-with-tags/sampler.png"):
        assert np.asarray(Image.open(study.out / name)).std() > 0
    assert not (study.out / "runs/lower-bound/sampler.png").exists()
    plain, filtered = study.findings["proposals"].values()
    assert plain["recall"] == 100
    assert 0 < filtered["proposals_a_photo"] <= plain["proposals_a_photo"]


def test_a_second_call_repeats_only_what_is_missing(study):
    models = sorted(study.out.glob("runs/*/model.onnx"))
    before = [model.stat().st_mtime_ns for model in models]
    (study.out / "runs/upper-bound/result.json").unlink()
    assert "Table 4" in study()
    again = [m.parent.name for m, t in zip(models, before, strict=True) if m.stat().st_mtime_ns > t]
    assert again == ["upper-bound"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "steps=3"], "differs in its settings"),
        (["--set", "steps"], "takes NAME=VALUE"),
        (["--set", "colour=red"], "has no setting 'colour'"),
        (["--detector", "yolo"], "no detector 'yolo'"),
        (["--shares", "5,nan"], "from 0 to 100"),
    ],
)
def test_wrong_options_get_one_line(study, words, message):
    with pytest.raises(InvalidInput, match=message):
        study(*words)


def test_an_incomplete_devkit_gets_one_line(study, devkit, tmp_path):
    with pytest.raises(InvalidInput, match="has no folder VOC2007"):
        study(devkit=tmp_path)
    shutil.copytree(devkit / "VOC2007", tmp_path / "VOC2007")
    (tmp_path / "VOC2007/ImageSets/Main/test.txt").unlink()
    with pytest.raises(InvalidInput, match=r"test\.txt must list photos"):
        study(devkit=tmp_path)


def photo(key="a", origin="a"):
    boxes, difficult = as_boxes([[0, 0, 5, 5], [5, 5, 10, 10]]), np.array([False, True])
    return Photo(
        key, origin, (10, 10), bytes, boxes, np.array([0, 1]), difficult, np.zeros(2, bool)
    )


def test_tags_carry_no_box_and_a_difficult_object_counts_neither_way():
    tagged, boxed = photo().tagged(3), photo().boxed(3)
    assert (tagged.present, tagged.absent, tagged.is_judged) == ({0}, {2}, False)
    assert (boxed.labels.tolist(), boxed.ignored.tolist()) == ([0], [[0.5, 0.5, 1, 1]])


@settings(max_examples=25)
@given(st.lists(st.integers(0, 9), min_size=1), st.floats(0, 1), st.floats(0, 1), st.integers(0, 9))
def test_copies_of_a_photo_stay_together_and_shares_nest(origins, first, second, seed):
    photos = [photo(str(key), str(origin)) for key, origin in enumerate(origins)]
    (few, _), (more, rest) = (split_by_photo(photos, s, seed) for s in sorted([first, second]))
    assert len(more) + len(rest) == len(photos)
    assert not {each.origin for each in more} & {each.origin for each in rest}
    assert {each.key for each in few} <= {each.key for each in more}


def test_a_heat_map_is_the_mean_score_of_the_proposals_over_each_place():
    heat = heat_map(as_boxes([[0, 0, 1, 0.5], [0, 0, 0.5, 1]]), np.array([2, 6]), cells=2)
    np.testing.assert_equal(heat, [[4, 2], [6, np.nan]])
