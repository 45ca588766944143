import pytest

from yesbox import Box
from yesbox.formats import Annotation, Dataset, LabelledImage, SourceFile, Summary
from yesbox.simulation import Truth, split_dataset

CAT = Annotation("cat", Box(0, 0, 10, 10))


def image(name, content, *annotations):
    file = SourceFile.from_bytes(name, str(content).encode())
    return LabelledImage(name, 100, 100, annotations, file=file)


def dataset(*images):
    return Dataset("coco", ("cat", "dog", "yak"), images, Summary())


def held_out(images, share, seed):
    return {each.read() for each in split_dataset(dataset(*images), share, seed)[1].images}


def test_the_split_depends_on_bytes_and_seed_alone():
    images = [image(f"{n}.jpg", n) for n in range(1000)]
    kept, test = split_dataset(dataset(*images), 0.3, seed=1)
    assert len(test.images) == pytest.approx(300, abs=45)
    assert sorted(e.name for e in (*kept.images, *test.images)) == sorted(e.name for e in images)

    renamed = [image(f"other-{n}.jpg", n) for n in reversed(range(1000))]
    assert held_out(renamed, 0.3, 1) == held_out(images, 0.3, 1) != held_out(images, 0.3, 2)
    assert held_out(images, 0.1, 1) < held_out(images, 0.3, 1)
    assert not held_out(images, 0, 1)


def test_identical_files_are_one_image_with_each_object_once():
    nearly, other = Annotation("cat", Box(0, 0, 10, 11)), Annotation("cat", Box(50, 50, 60, 60))
    crowd = Annotation("dog", Box(0, 0, 90, 90), crowd=True)
    files = dataset(
        image("a", 1, CAT, crowd), image("copy", 1, other, nearly), image("bad", 2, CAT)
    )
    truth = Truth.of(files, {"a": "id", "copy": "id"})
    (merged,) = truth.images.values()
    assert (merged.names, merged.boxes, merged.ignored) == (("a", "copy"), (CAT, other), (crowd,))
    assert truth.class_names == ("cat",)
