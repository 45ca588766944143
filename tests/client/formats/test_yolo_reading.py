import pytest
from tests.support.label_files import boxes_of, picture, write_files

from yesbox.errors import InvalidInput
from yesbox.formats import Note, read_dataset

ROW = "1 0.25 0.5 0.1 0.2"
DOG = ("dog", 40, 40, 60, 60)
NAMES = {"data.yaml": "names: [cat, dog]"}


def read(folder, rows, config=NAMES):
    files = {"images/x.jpg": picture(), "labels/x.txt": rows}
    return read_dataset(write_files(folder, files | config))


@pytest.mark.parametrize(
    "config",
    [
        {"data.yaml": "nc: 2\nnames:\n  - no\n  - dog\n"},
        {"pets.yml": "names:\n  1: dog\n  0: no\n"},
        {"labels/classes.txt": "\ufeffno\r\ndog \r\n\r\n"},
        {"obj.names": "no\ndog"},
    ],
)
def test_names_come_from_a_list_a_map_or_a_text_file(tmp_path, config):
    dataset = read(tmp_path, ROW, config)
    assert dataset.class_names == ("no", "dog")
    assert boxes_of(dataset) == {"images/x.jpg": [DOG]}


def test_without_names_classes_are_numbers_and_the_summary_says_so(tmp_path):
    dataset = read(tmp_path, ROW, {})
    assert dataset.class_names == ("1",)
    assert dataset.summary.counts == {Note.UNNAMED_CLASSES: 1}


@pytest.mark.parametrize(
    ("rows", "score"),
    [
        (f"\ufeff\r\n  {ROW} \r\n\r\n", None),
        ("1.0\t2.5e-01\t.5\t0.1\t0.2", None),
        ("1,0.25,0.5,0.1,0.2", None),
        ("1 0,25 0,5 0,1 0,2", None),
        (f"{ROW} 0.75", 0.75),
        ("1 0.2 0.4 0.3 0.5 0.25 0.6", None),
        ("1 0.2 0.4 0.3 0.5 0.25 0.6 0.75", 0.75),
    ],
)
def test_rows_as_tools_and_people_write_them(tmp_path, rows, score):
    dataset = read(tmp_path, rows)
    assert boxes_of(dataset) == {"images/x.jpg": [DOG]}
    assert dataset.images[0].annotations[0].score == score


def test_key_points_are_not_a_polygon(tmp_path):
    config = {"data.yaml": "names: [cat, dog]\nkpt_shape: [2, 3]"}
    assert boxes_of(read(tmp_path, f"{ROW} 0.9 0.9 2 0 0 0", config)) == {"images/x.jpg": [DOG]}


def test_fractions_are_of_the_upright_image(tmp_path):
    files = {"x.jpg": picture(size=(100, 200), orientation=6), "x.txt": ROW}
    assert boxes_of(read_dataset(write_files(tmp_path, files | NAMES))) == {"x.jpg": [DOG]}


def test_an_empty_file_is_a_negative_but_a_missing_one_is_not(tmp_path):
    files = {f"train/images/{name}": picture() for name in ("x.jpg", "x.png", "e.jpg", "m.jpg")}
    files |= {"train/labels/x.txt": ROW, "train/labels/e.txt": "", "README.txt": "Pets"}
    files |= {"valid/images/v.jpg": picture(), "valid/labels/m.txt": ROW}
    dataset = read_dataset(write_files(tmp_path, files | NAMES))
    assert {i.name.split("/")[-1]: (i.complete, len(i.annotations)) for i in dataset.images} == {
        "x.jpg": (True, 1),
        "x.png": (True, 1),
        "e.jpg": (True, 0),
        "m.jpg": (False, 0),
        "v.jpg": (False, 0),
    }
    assert dataset.summary.counts == {Note.EMPTY: 1, Note.UNLABELLED: 2}
    assert dataset.summary.refused == {"valid/labels/m.txt": "its image was not found"}


@pytest.mark.parametrize("start", ["", "data.yaml"])
def test_splits_come_from_folders_and_lists_named_on_another_machine(tmp_path, start):
    files = {
        "data.yaml": "train: [../images/a]\nval: /content/set/held.txt\ntest:\nnames: [cat, dog]",
        "held.txt": "./images/b/x.jpg\n",
    }
    for folder in "abc":
        files |= {f"images/{folder}/x.jpg": picture(), f"labels/{folder}/x.txt": ROW}
    dataset = read_dataset(write_files(tmp_path, files) / start)
    assert [image.split for image in dataset.images] == ["train", "val", ""]


def test_each_set_in_a_folder_keeps_its_own_numbering(tmp_path):
    files = {"a/classes.txt": "cat\ndog", "b/classes.txt": "dog\ncat"}
    for folder in "ab":
        files |= {f"{folder}/x.jpg": picture(), f"{folder}/x.txt": ROW}
    dataset = read_dataset(write_files(tmp_path, files))
    assert [image.annotations[0].class_name for image in dataset.images] == ["dog", "cat"]


@pytest.mark.parametrize(
    ("rows", "config", "message"),
    [
        (f"{ROW}\n1 50 50 20 20", NAMES, "x.txt: line 2: 50 is not a fraction"),
        (f"{ROW}\n1 0.5 0.5", NAMES, "x.txt: line 2: '1 0.5 0.5' is not `class"),
        ("2 0.5 0.5 0.1 0.1", NAMES, "data.yaml has no class 2"),
        (f"{ROW} # café".encode("cp1252"), NAMES, "save it as UTF-8"),
        (ROW, {"data.yaml": "names: [cat"}, "data.yaml: not valid YAML"),
        (ROW, {"data.yaml": "names: cat, dog"}, "should be a list"),
        (ROW, NAMES | {"old.yaml": "names: [dog, cat]"}, "list different classes"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, rows, config, message):
    with pytest.raises(InvalidInput, match=message):
        read(tmp_path, rows, config)
