from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yesbox.errors import InvalidInput
from yesbox_services.catalog.names import clean_file_name, match_label, new_class_names

LABELS = ["N/A", "person", "bus", "traffic light", "knife", "skis", "couch", "Strawberry", "car"]


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("Person", "person"),
        ("pedestrians", "person"),
        ("people", "person"),
        ("bus", "bus"),
        ("buses", "bus"),
        ("Traffic_Lights", "traffic light"),
        ("traffic-light", "traffic light"),
        ("knives", "knife"),
        ("ski", "skis"),
        ("sofa", "couch"),
        ("strawberries", "Strawberry"),
        ("carpet", ""),
        ("n/a", ""),
    ],
)
def test_a_class_finds_its_label(name, label):
    assert match_label(name, LABELS) == label


def test_the_very_word_beats_a_synonym():
    assert match_label("pedestrian", ["person", "pedestrian"]) == "pedestrian"


def test_class_names_are_trimmed_and_merged():
    assert new_class_names([" Cat ", "cat", "DOG", "cafe\u0301", "Café"], ["dog"]) == [
        "Cat",
        "café",
    ]


@pytest.mark.parametrize("name", ["", "  ", "two\nlines", "x" * 201])
def test_bad_class_names_are_refused(name):
    with pytest.raises(InvalidInput, match="class name"):
        new_class_names([name])


@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "a", "é b"])))
def test_a_file_name_cannot_lead_out_of_a_folder(parts):
    path = PurePosixPath(clean_file_name("".join(parts) + "x.jpg"))
    assert not path.is_absolute()
    assert ".." not in path.parts
    assert "\\" not in str(path)
    assert path.name.endswith("x.jpg")
