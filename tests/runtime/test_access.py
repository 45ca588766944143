"""Named tokens, which embedded mode checks by the same code as a cluster."""

import pytest
from tests.support.services import wait_until
from tests.support.uploads import noise_image, upload_requests

import yesbox
from yesbox import AccessDenied, AlreadyExists, ImageEdit, InvalidInput, NotAllowed, NotFound
from yesbox.administration import digest_of
from yesbox.transport import Stubs
from yesbox.v1 import administration_pb2 as pb
from yesbox_services.runtime import access


@pytest.fixture
def running(start_services, monkeypatch):
    monkeypatch.setattr(access, "REVOCATION_SECONDS", 0.1)
    # Two hosts, so that the oracle has to ask the catalog about tokens.
    return start_services("catalog"), start_services("oracle")


@pytest.fixture
def connect(running):
    catalog, oracle = running
    opened = []

    def open_one(token=catalog.token):
        addresses = {"catalog": catalog.address, "oracle": oracle.address}
        opened.append(yesbox.connect(addresses, token=token))
        return opened[-1]

    yield open_one
    for client in opened:
        client.close()


@pytest.fixture
def root(connect, tmp_path):
    client = connect()
    for seed in range(4):
        (tmp_path / f"{seed}.jpg").write_bytes(noise_image(seed))
    client.create_project("other", start="examples")
    project = client.create_project("yard", ["cat"], start="examples")
    project.add_images(tmp_path / "*.jpg").wait()
    wait_until(
        lambda: (
            isinstance(task := project.next_task(), yesbox.Drawing) and not project.release(task)
        )
    )
    return client


@pytest.fixture
def yard_as(root, connect):
    def open_yard(name, role="reviewer"):
        return connect(root.admin.create_token(name, role, projects=["yard"])).get_project("yard")

    return open_yard


def test_a_reviewer_reviews_and_an_admin_of_a_project_manages_only_that(root, connect, yard_as):
    reviewed = yard_as("bob")
    image = next(reviewed.images())
    assert reviewed.render(image.id)
    for forbidden in (
        lambda: reviewed.add_classes(["dog"]),
        lambda: reviewed.download_image(image.id),
    ):
        with pytest.raises(NotAllowed, match="admin"):
            forbidden()

    ada = connect(root.admin.create_token("ada", "admin", projects=["yard"]))
    assert ada.get_project("yard").add_classes(["dog"]).class_names == ("cat", "dog")
    assert [info.name for info in ada.list_projects()] == ["yard"]
    for forbidden in (
        lambda: ada.create_project("third"),
        lambda: ada.admin.create_token("more", "admin", projects=None),
        lambda: ada.get_project("other"),
        lambda: ada.get_project("there is none"),
    ):
        with pytest.raises(NotAllowed, match="limited"):
            forbidden()


def test_a_stream_cannot_turn_to_another_project(root, running):
    token = root.admin.create_token("ada", "admin", projects=["yard"])
    requests = [
        request
        for name in ("yard", "other")
        for request in upload_requests(root.get_project(name).id, [("a.jpg", noise_image(9))])
    ]
    with Stubs.connect(running[0].address, token=token) as stubs, pytest.raises(NotAllowed):
        list(stubs.catalog.AddImages(requests))
    assert root.get_project("other").info().image_count == 0


def test_verdicts_bear_the_tokens_name_whatever_the_request_says(root, yard_as):
    bob, cat = yard_as("bob"), yesbox.DrawnBox("cat", yesbox.Box(1, 1, 20, 20))
    bob.answer_drawing(bob.next_task(), ImageEdit([cat]))
    bob.answer_drawing(bob.next_task(reviewer="alice"), ImageEdit([cat]))
    untouched = {image.id for image in bob.images()} - {each.image_id for each in bob.labels()}
    bob.edit_image(untouched.pop(), ImageEdit([cat]), reviewer="root")
    names = [label.reviewer for image in bob.labels() for label in image.labels]
    assert sorted(names) == ["bob", "bob/alice", "bob/root"]


def test_nobody_answers_or_undoes_anothers_task(yard_as):
    bob, bobby = yard_as("bob"), yard_as("bobby", "admin")
    task = bob.next_task()
    for meddle in (lambda: bobby.answer_drawing(task, ImageEdit()), lambda: bobby.release(task)):
        with pytest.raises(NotAllowed, match="another reviewer"):
            meddle()
    bob.answer_drawing(task, ImageEdit())
    with pytest.raises(NotAllowed):
        bobby.undo(task)
    assert bob.undo(task).image == task.image


def test_a_revoked_token_stops_working_and_frees_its_name(root, yard_as):
    def is_refused(project):
        try:
            project.progress()
        except AccessDenied:
            return True
        return False

    old = yard_as("bob")
    assert not is_refused(old)
    with pytest.raises(AlreadyExists):
        yard_as("bob")
    for _ in range(2):
        root.admin.revoke_token("bob")
    wait_until(lambda: is_refused(old))
    assert [(token.name, token.revoked) for token in root.admin.tokens()] == [("bob", True)]

    assert not is_refused(yard_as("bob"))
    assert is_refused(old)
    with pytest.raises(NotFound):
        root.admin.revoke_token("bobb")


def test_a_token_whose_last_project_is_deleted_has_none_rather_than_all(root, connect):
    secret = root.admin.create_token("ada", "admin", projects=["other"])
    root.delete_project("other")
    assert root.admin.tokens()[0].project_ids == ()
    assert connect(secret).list_projects() == []


def test_only_the_hash_is_stored_and_a_repeated_creation_changes_nothing(root, running):
    secret = root.admin.create_token("ada", "admin", projects=None)
    records = b"".join(path.read_bytes() for path in running[0].workspace.records.iterdir())
    assert digest_of(secret).encode() in records and secret.encode() not in records

    token = pb.Token(name="ada", role=pb.ROLE_ADMIN, all_projects=True)
    repeat = pb.CreateTokenRequest(token=token, secret_sha256=digest_of(secret))
    running[0].stubs.catalog.CreateToken(repeat)
    assert len(root.admin.tokens()) == 1


def test_what_is_no_token_is_refused(root):
    for name, projects in [("a/b", None), ("", None), ("root", None), ("ada", [])]:
        with pytest.raises(InvalidInput):
            root.admin.create_token(name, "admin", projects=projects)
