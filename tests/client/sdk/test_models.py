from collections import deque

import pytest
from tests.support.scripted_server import CAT

from yesbox import Box, InvalidInput, JobState, NotFound, NotReady, ScoredBox, Unavailable


def test_waiting_for_a_job_outlasts_a_restart_of_the_service(server, project):
    server.training.watches = deque([["QUEUED", Unavailable("gone")], ["RUNNING"], ["SUCCEEDED"]])
    seen = []
    job = project.train().wait(seen.append)
    assert [each.state for each in seen] == ["queued", "running", "succeeded"]
    assert project.model().version == job.model_version == 1


@pytest.mark.parametrize(
    ("watch", "error", "message"),
    [
        (["FAILED"], NotReady, "Training failed: out of memory"),
        (["CANCELLED"], NotReady, "cancelled"),
        ([Unavailable("The service is down.")], Unavailable, "is down"),
    ],
)
def test_a_job_that_does_not_succeed_raises(server, project, watch, error, message):
    server.training.watches = deque([watch])
    with pytest.raises(error, match=message):
        project.train().wait()


def test_a_wait_can_time_out_and_progress_does_not_wait(server, project):
    server.training.watches = deque([["RUNNING"]] * 9)
    job = project.train()
    assert job.progress().state is JobState.RUNNING
    with pytest.raises(Unavailable, match="has not ended"):
        job.wait(timeout=0.1)


def test_versions_are_listed_chosen_and_downloaded(server, project, tmp_path):
    server.training.add_model(held_out_ap50=0.0)
    server.training.add_model(class_ids=(2, 1))
    assert [(m.version, m.held_out_ap50, m.class_names) for m in project.models()] == [
        (2, None, ("dog", "cat")),
        (1, 0.0, ("cat", "dog")),
    ]
    assert project.use_model(1).in_use
    path = project.download_model(tmp_path / "new" / "model.onnx")
    assert path.read_bytes() == b"model 1"

    with pytest.raises(NotFound):
        project.download_model(path, version=9)
    assert path.read_bytes() == b"model 1"
    with pytest.raises(InvalidInput, match="count from 1"):
        project.use_model(0)


def test_every_file_gets_a_result_in_order(server, project, pets):
    server.training.add_model()
    (pets / "a1.jpg").write_bytes(b"not an image")
    (pets / "a2.jpg").symlink_to(pets / "missing")
    results = list(project.detect(pets))
    assert [each.name for each in results] == ["a.png", "a1.jpg", "a2.jpg", "b.png", "c.png"]
    assert [bool(each.refusal) for each in results] == [False, True, True, False, False]
    assert "cannot be read" in results[2].refusal
    assert results[3].detections[0] == ScoredBox("dog", Box(10, 20, 40, 60), 0.75)


def test_evaluation_matches_classes_by_name_and_names_the_others(server, project, pets):
    server.training.add_model()
    scores = project.evaluate(pets, class_map={"cat": "yak", "dog": "CAT"})
    assert (scores.ap50, scores.images, scores.unknown_classes) == (80, 3, ("yak",))
    sent = server.training.evaluated
    assert [[(t.class_id, t.box.x1) for t in each.truth] for each in sent] == [
        [(CAT, 100)],
        [(CAT, 100)],
        [],
    ]
    assert all(len(each.detections) == 2 for each in sent)

    with pytest.raises(InvalidInput, match="--class-map"):
        project.evaluate(pets, class_map={"cat": "yak", "dog": "emu"})
