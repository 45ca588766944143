from types import SimpleNamespace

from yesbox_services.runtime.objects.files import FileStore
from yesbox_services.training import checkpoints
from yesbox_services.training.checkpoints import StoredCheckpoints

JOB = SimpleNamespace(project_id="yard", id="job")


def test_another_worker_gets_the_state_only_for_the_same_course(tmp_path, monkeypatch):
    store = FileStore(tmp_path)
    StoredCheckpoints(store, JOB).save_if_due(lambda: b"too early")
    monkeypatch.setattr(checkpoints, "INTERVAL_SECONDS", 0)
    first = StoredCheckpoints(store, JOB)
    assert first.load() is None
    first.begin(log_position=7, class_ids=[1])
    first.save_if_due(lambda: b"step\n40")

    second = StoredCheckpoints(store, JOB)
    second.begin(log_position=second.log_position, class_ids=[1])
    assert second.load() == b"step\n40"
    second.begin(log_position=7, class_ids=[1, 2])
    assert second.load() is None
