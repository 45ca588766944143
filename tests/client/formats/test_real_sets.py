from collections import Counter

import pytest

from yesbox.formats import Note, read_dataset

pytestmark = pytest.mark.real_data


@pytest.mark.parametrize(
    ("name", "format", "splits", "boxes", "classes", "notes"),
    [
        ("pennfudan", "pascal-text", {"": 170}, 423, 1, {}),
        # Twelve kinds of piece, and one box of the stray class "bishop".
        ("chess", "coco", {"train": 202, "val": 58, "test": 29}, 2870, 13, {Note.EMPTY: 1}),
        ("bccd", "voc", {"train": 205, "val": 87, "test": 72}, 4886, 3, {Note.DROPPED: 2}),
        ("rice-pests", "yolo", {"train": 424, "val": 53, "test": 53}, 780, 7, {Note.OUTLINED: 23}),
        ("pets09", "mot", {"": 795}, 4650, 1, {}),
    ],
)
def test_published_counts(real_data, name, format, splits, boxes, classes, notes):
    dataset = read_dataset(real_data / name)
    assert dataset.format == format
    assert Counter(image.split for image in dataset.images) == splits
    assert sum(len(image.annotations) for image in dataset.images) == boxes
    assert len(dataset.class_names) == classes
    assert all(image.complete for image in dataset.images)
    assert (dataset.summary.counts, dataset.summary.refused) == (notes, {})
