"""What every object store must do."""

import threading

import pytest
from tests.support.servers import minio_of, on_servers, seaweedfs

from yesbox.errors import InvalidInput, NotFound
from yesbox_services.runtime.objects.files import FileStore
from yesbox_services.runtime.objects.s3 import S3Store


@pytest.fixture(scope="module")
def second_s3(servers):
    with seaweedfs(servers) as s3:
        yield s3


@pytest.fixture(params=["files", on_servers("minio"), on_servers("seaweedfs")])
def store(request, tmp_path):
    if request.param == "files":
        return FileStore(tmp_path / "objects")
    if request.param == "minio":
        s3 = minio_of(request.getfixturevalue("servers"))
    else:
        s3 = request.getfixturevalue("second_s3")
    store = S3Store(s3, "contract")
    store.create_bucket()
    store.delete_prefix("p/")
    return store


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


def test_a_large_object_and_every_sign_that_a_key_may_hold(store):
    data = bytes(range(256)) * 50_000
    store.put("p/a=1+b@c-d_e.f", data)
    assert store.get("p/a=1+b@c-d_e.f") == data
    store.delete_prefix("p/")
    assert not store.exists("p/a=1+b@c-d_e.f")
