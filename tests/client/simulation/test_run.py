import hashlib
import json
from collections import Counter

import pytest
from tests.support.scripted_server import CAT, DOG, IDS, TRUTH, write_pets

from yesbox import AlreadyExists, Budget, InvalidInput, Unavailable
from yesbox.formats import read_dataset
from yesbox.simulation import Simulation, SimulationSettings, split_dataset

A, B, C = IDS.values()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def scripted(server):
    """Every kind of answer. All five objects are found, two of them by a verdict alone."""
    server.oracle.add_drawing([CAT, DOG], A)
    crops = [
        (B, (0, 0, 40, 32)),  # Yes, at IoU 0.8.
        (B, (50, 50, 90, 66)),  # Loose, at IoU 0.4.
        (B, (100, 0, 140, 24)),  # A dog, at IoU 0.6.
        (A, (0, 0, 40, 40)),  # Drawn already.
        (C, (0, 0, 40, 40)),  # Nothing there.
    ]
    server.oracle.add_page(CAT, crops, corrections_invited=1)
    server.oracle.add_correction(CAT, B, (50, 50, 90, 66))
    return server


def lines(out):
    return [json.loads(line) for line in (out / "answers.jsonl").read_text().splitlines()]


def assert_whole_run(out):
    kinds = Counter(line["kind"] for line in lines(out))
    assert kinds == {"image": 1, "draw": 3, "crop": 5, "loose": 1, "relabel": 1}
    report = json.loads((out / "report.json").read_text())
    assert (report["accepted_boxes"], report["found_share"], report["precision"]) == (5, 1, 1)
    assert report["modelled_seconds"] == 2 + 3 * 6 + 5 * 0.5 + 1 + 1
    return report


def test_the_report_of_a_run_worked_out_by_hand(scripted, pets, out):
    Simulation(pets, out, SimulationSettings(seed=4)).run(scripted.client)

    report = assert_whole_run(out)
    assert (report["crops_shown"], report["boxes_drawn"], report["boxes_corrected"]) == (5, 3, 1)
    assert (report["true_boxes"], report["crops_per_box"], report["drawn_share"]) == (5, 1, 0.6)
    assert report["mean_iou"] == pytest.approx(0.7)
    assert report["modelled_saving"] == pytest.approx(30 / 24.5)
    assert [(c["class_name"], c["correct_boxes"], c["mean_iou"]) for c in report["classes"]] == [
        ("cat", 3, 0.8),
        ("dog", 2, 0.6),
    ]
    assert [
        (r["model_version"], r["crops_shown"], r["correct_boxes"]) for r in report["rounds"]
    ] == [(1, 5, 2)]
    assert [tuple(p.values()) for p in report["curve"]] == [(0, 0), (14, 2), (18.5, 4), (24.5, 5)]

    labels = json.loads((out / "labels.json").read_text())
    assert [image["file_name"] for image in labels["images"]] == list(TRUTH)
    origins = Counter(each["origin"] for each in labels["annotations"])
    assert origins == {"drawn": 2, "verified": 2, "corrected": 1}
    assert (out / "model.onnx").read_bytes() == b"model 1"
    page = (out / "report.html").read_text()
    assert page.count('src="data:image/svg+xml') == page.count("src=") == 4
    assert "modelled, not measured" in page

    info = scripted.client.get_project("default").info()
    assert (info.class_names, info.seed) == (("cat", "dog"), 4)
    assert not scripted.oracle.imported, "only the simulated oracle may see the truth"


@pytest.mark.parametrize("lost", ["request", "response"])
@pytest.mark.parametrize("tasks_before", [0, 1, 2])
def test_an_answer_in_flight_is_journalled_once(scripted, pets, out, tasks_before, lost, no_plots):
    Simulation(pets, out).run(scripted.client, budget=Budget(tasks=tasks_before))
    acknowledged = lines(out)
    scripted.oracle.lose = lost
    with pytest.raises(Unavailable):
        Simulation(pets, out).run(scripted.client)
    assert lines(out) == acknowledged
    with (out / "answers.jsonl").open("a") as journal:
        journal.write('{"kind": "cr')  # As a kill in the middle of an append leaves it.

    Simulation(pets, out).run(scripted.client)
    assert_whole_run(out)
    times = [line["wall_seconds"] for line in lines(out)]
    assert times == sorted(times)


def test_an_answer_to_a_withdrawn_task_is_not_journalled(scripted, pets, out, no_plots):
    scripted.oracle.lose = "request"
    with pytest.raises(Unavailable):
        Simulation(pets, out).run(scripted.client)
    del scripted.oracle.tasks[scripted.oracle.script.popleft().id]
    Simulation(pets, out).run(scripted.client)
    assert {line["task_kind"] for line in lines(out)} == {"page", "correction"}


def test_only_the_same_run_resumes(scripted, project, pets, out, no_plots):
    with pytest.raises(AlreadyExists, match="a project of its own"):
        Simulation(pets, out).run(scripted.client, "pets")
    Simulation(pets, out).run(scripted.client)
    with pytest.raises(AlreadyExists, match="another seed"):
        Simulation(pets, out, SimulationSettings(seed=1)).run(scripted.client)
    with pytest.raises(AlreadyExists, match="another truth"):
        Simulation(pets, out, class_map={"dog": "wolf"}).run(scripted.client)
    Simulation(pets, out).run(scripted.client)
    assert_whole_run(out)


def test_copies_are_all_listed_and_names_stay_text(server, tmp_path, out):
    truth = {"a.png": TRUTH["a.png"], "copy.png": TRUTH["a.png"]}
    folder = write_pets(tmp_path / "copies", truth, shades={"copy.png": 0})
    server.oracle.add_drawing([CAT, DOG], A)
    report = Simulation(folder, out, class_map={"cat": "<script>"}).run(server.client)

    labels = json.loads((out / "labels.json").read_text())
    assert [image["file_name"] for image in labels["images"]] == list(truth)
    assert Counter(each["image_id"] for each in labels["annotations"]) == {1: 2, 2: 2}
    assert (report.images, report.true_boxes, report.mean_iou) == (1, 2, None)
    page = (out / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page


def test_held_out_images_are_scored_and_never_imported(server, tmp_path, out, no_plots):
    folder = write_pets(tmp_path / "many", {f"{n}.png": TRUTH["a.png"] for n in range(12)})
    kept, test = split_dataset(read_dataset(folder), 0.4, seed=3)
    server.oracle.add_drawing([CAT], hashlib.sha256(kept.images[0].read()).hexdigest())

    report = Simulation(folder, out, SimulationSettings(seed=3, test_share=0.4)).run(server.client)

    imported = [image.names[0] for image in server.client.get_project("default").images()]
    assert imported == [image.name for image in kept.images]
    assert report.test.images == len(test.images) == 12 - len(imported)
    assert (report.test.ap50, report.true_boxes) == (80, 2 * len(imported))


def test_a_run_that_could_show_nothing_is_refused_at_once(pets, out):
    with pytest.raises(InvalidInput, match="both sides"):
        Simulation(pets, out, SimulationSettings(test_share=0.0001))
    with pytest.raises(InvalidInput, match="no true box"):
        Simulation(pets, out, class_map={"cat": "", "dog": ""})
    with pytest.raises(InvalidInput, match="test share"):
        SimulationSettings(test_share=30)
