import itertools
import json
import os
import shutil

import pytest
from tests.support.label_files import contents, picture, write_files

from yesbox.errors import AlreadyExists, NotReady, Unavailable
from yesbox.formats import LabelledImage, SourceFile, write_dataset


def images(*names):
    for name in names:
        yield LabelledImage(name, 200, 100, file=SourceFile.from_bytes(name, picture(ord(name[0]))))


def export(out, format, source):
    write_dataset(out, format, ["cat"], source)
    return contents(out)


@pytest.mark.parametrize("target", ["", "annotations.json"])
def test_what_it_did_not_make_is_never_overwritten(tmp_path, target):
    write_files(tmp_path, {"annotations.json": b"mine"})
    with pytest.raises(AlreadyExists, match="new or empty folder"):
        export(tmp_path / target, "coco", images("a.jpg"))
    assert contents(tmp_path) == {"annotations.json": b"mine"}


def test_a_new_export_removes_the_old_one_and_keeps_the_users_files(tmp_path):
    mine = {"runs/best.pt": b"weights", "labels/train.cache": b"cache"}
    export(tmp_path / "out", "yolo", images("a.jpg", "b.jpg"))
    write_files(tmp_path / "out", mine)
    fresh = export(tmp_path / "fresh", "coco", images("b.jpg"))
    assert export(tmp_path / "out", "coco", images("b.jpg")) == fresh | mine


def test_a_users_file_in_the_way_stops_the_export(tmp_path):
    export(tmp_path, "coco", images("a.jpg"))
    before = contents(write_files(tmp_path, {"images/b.jpg": b"mine"}))
    with pytest.raises(AlreadyExists, match=r"b\.jpg is not from an export"):
        export(tmp_path, "coco", images("a.jpg", "b.jpg"))
    assert contents(tmp_path) == before


def test_an_edited_manifest_cannot_remove_files_outside(tmp_path):
    write_files(tmp_path, {"keep.txt": b"mine"})
    manifest = json.loads(export(tmp_path / "out", "coco", images("a.jpg"))["yesbox-export.json"])
    manifest["files"] += ["../keep.txt", str(tmp_path / "keep.txt")]
    write_files(tmp_path / "out", {"yesbox-export.json": manifest})
    export(tmp_path / "out", "coco", images("a.jpg"))
    assert (tmp_path / "keep.txt").exists()


def test_a_failure_midway_leaves_the_earlier_export_whole(tmp_path):
    def failing():
        yield from images("b.jpg")
        raise Unavailable("down")

    before = export(tmp_path, "coco", images("a.jpg"))
    with pytest.raises(Unavailable):
        export(tmp_path, "coco", failing())
    assert contents(tmp_path) == before


def test_two_exports_to_one_folder_do_not_mix(tmp_path):
    def interrupted():
        yield from images("a.jpg")
        with pytest.raises(NotReady, match="under way"):
            export(tmp_path / "out", "coco", images("b.jpg"))

    alone = export(tmp_path / "alone", "coco", images("a.jpg"))
    assert export(tmp_path / "out", "coco", interrupted()) == alone


@pytest.mark.parametrize("earlier", [True, False])
def test_after_a_kill_at_any_step_the_next_export_is_right(tmp_path, monkeypatch, earlier):
    """A copy of the folder taken before each step is what a kill there would leave."""
    out, kills = tmp_path / "out", itertools.count()
    if earlier:
        export(out, "voc", images("a.jpg"))

    def copying_first(step):
        def run(*arguments, **options):
            shutil.copytree(out, tmp_path / f"killed/{next(kills)}")
            return step(*arguments, **options)

        return run

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        export(out, "yolo", images("b.jpg", "c.jpg"))

    expected = export(tmp_path / "fresh", "coco", images("d.jpg"))
    assert next(kills) > 7
    for killed in (tmp_path / "killed").iterdir():
        assert export(killed, "coco", images("d.jpg")) == expected
