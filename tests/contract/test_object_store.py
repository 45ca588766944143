"""What every object store must do."""

import threading

import pytest

from yesbox.errors import InvalidInput, NotFound
from yesbox_services.runtime.objects import FileStore


@pytest.fixture(params=["files"])
def store(tmp_path):
    return FileStore(tmp_path / "objects")


def test_put_replaces_and_delete_removes(store):
    store.put_many({"p/a": b"old", "p/models/1.onnx": b""})
    store.put("p/a", b"new")
    assert (store.get("p/a"), store.get("p/models/1.onnx")) == (b"new", b"")
    assert not store.exists("p/models")

    store.delete("p/a")
    store.delete("p/a")
    assert not store.exists("p/a")
    with pytest.raises(NotFound, match="p/a"):
        store.get("p/a")


def test_delete_prefix_spares_a_project_with_a_longer_id(store):
    store.put_many({"p/a": b"1", "p/deep/b": b"2", "p2/a": b"3"})
    store.delete_prefix("p/")
    store.delete_prefix("p/")
    assert [store.exists(key) for key in ("p/a", "p/deep/b", "p2/a")] == [False, False, True]


@pytest.mark.parametrize("key", ["", "/", "../x", "p/../../x", "/p", "p//a", "p\\a", "c:x", "p\n"])
def test_keys_that_could_leave_the_store_are_refused(store, key):
    for operation in (store.get, store.delete, store.delete_prefix, lambda k: store.put(k, b"x")):
        with pytest.raises(InvalidInput):
            operation(key)


def test_a_reader_never_sees_part_of_an_object(store):
    versions = [bytes([number]) * 1_000_000 for number in range(12)]
    store.put("p/a", versions[0])
    writer = threading.Thread(target=lambda: [store.put("p/a", data) for data in versions])
    writer.start()
    while writer.is_alive():
        assert store.get("p/a") in versions
    assert store.get("p/a") == versions[-1]
