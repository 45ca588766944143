from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.support.small_world import small_virtual_model

from yesbox.bridges.vazquez import as_photo
from yesbox.formats import read_dataset
from yesbox_vision.boxes import best_iou
from yesbox_vision.detectors.hog import virtual
from yesbox_vision.evaluation.coco import evaluate_coco
from yesbox_vision.inference import open_exported
from yesbox_vision.studies.vazquez.annotation import answer, propose
from yesbox_vision.studies.vazquez.experiment import evaluated
from yesbox_vision.virtual_world import PERSON, render_street


def quiet(step, done):
    pass


def test_the_town_teaches_it_the_people_of_another_street():
    detector, found = open_exported(small_virtual_model().export(["person"])), []
    for scene in map(render_street, range(5)):
        best = detector.detect(scene.image).boxes[:10]
        found += list(best_iou(scene.boxes[scene.labels == PERSON], best) >= 0.5)
    assert sum(found) > 0.6 * len(found)


def test_it_is_trained_once_for_all_who_ask_and_a_stopped_training_leaves_nothing(
    tmp_path, monkeypatch
):
    model, trainings = small_virtual_model(), []
    monkeypatch.setenv("YESBOX_MODEL_CACHE", str(tmp_path / "cache"))

    def stop(step, done):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        virtual.virtual_pedestrians(1, stop)
    assert not virtual.cache_path().exists()

    monkeypatch.setattr(virtual, "train_on_world", lambda report: trainings.append(1) or model)
    with ThreadPoolExecutor() as pool:
        models = list(pool.map(virtual.virtual_pedestrians, (4, 5, 6), [quiet] * 3))
    assert [each.class_ids for each in models] == [(4,), (5,), (6,)]
    assert len(trainings) == 1


@pytest.mark.real_data
def test_it_proposes_most_real_pedestrians(real_data):
    photos = list(map(as_photo, read_dataset(real_data / "pennfudan").images[::4]))
    model = virtual.virtual_pedestrians(0, quiet)
    found = [propose(model, photo) for photo in photos]
    crops = [crop for pair in zip(photos, found, strict=True) for crop in answer(0, *pair)]
    assert sum(crop.accepted for crop in crops) >= 0.8 * sum(len(p.pedestrians) for p in photos)
    assert len(crops) <= 15 * len(photos)
    assert evaluate_coco(map(evaluated, photos, found)).ap50 >= 55
