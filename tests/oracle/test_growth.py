"""The work of a page must not grow with the project. SQLite's own steps are counted, not time."""

import random
import uuid
from contextlib import closing, contextmanager

import pytest

from yesbox.v1 import oracle_pb2 as pb
from yesbox.v1 import resources_pb2 as resources
from yesbox_services.oracle import answers, census, images, leases, queue, round_images
from yesbox_services.oracle.planner import plan
from yesbox_services.oracle.scope import in_batches, writing
from yesbox_services.oracle.verdict_log import Kind, recording
from yesbox_services.runtime.database.sqlite import SqliteDatabase
from yesbox_services.runtime.migrations import migrate_service

COMMON, RARE = 1, 2
AN_IMAGE = 5


@contextmanager
def project_of(path, image_count):
    """Half of the images came complete. The others are mined, and 20 have a rare candidate."""
    classes = [resources.ObjectClass(id=id_, pretrained_label="x") for id_ in (COMMON, RARE)]
    project = resources.Project(id="p", classes=classes, image_count=image_count, votes=1)
    chance = random.Random(0)
    ids = [f"{chance.getrandbits(64):016x}" for _ in range(image_count)]
    complete, mined = ids[: image_count // 2], ids[image_count // 2 :]
    with closing(SqliteDatabase(path)) as database:
        migrate_service(database, "oracle")
        with writing(database, project) as scope:
            images.register(scope, [resources.Image(id=id_, width=99, height=99) for id_ in ids])
            for batch in in_batches(complete):
                with recording(scope, "import", "") as writer:
                    for id_ in batch:
                        writer.add(Kind.COMPLETE, id_, class_id=COMMON)
                        writer.add(Kind.COMPLETE, id_, class_id=RARE)
                        if id_ == complete[9]:
                            writer.add(Kind.PRESENT, id_, class_id=RARE)
                        drawn = {"class_id": RARE, "origin": resources.ORIGIN_DRAWN}
                        verified = {"class_id": COMMON, "origin": resources.ORIGIN_VERIFIED}
                        fields = drawn if id_ == complete[7] else verified
                        writer.add(Kind.ACCEPTED, id_, x2=9, y2=9, **fields)
            for batch in in_batches(mined):
                found = [
                    resources.Candidate(
                        id=uuid.uuid4().hex,
                        image_id=id_,
                        class_id=RARE if is_rare else COMMON,
                        box=resources.Box(x1=10 * place, x2=10 * place + 9, y2=9),
                        probability=0.99 if is_rare else chance.uniform(0.95, 0.98),
                    )
                    for id_ in batch
                    for place in range(AN_IMAGE)
                    for is_rare in [place == 0 and id_ in mined[:20]]
                ]
                queue.add(scope, found)
                scope.update(images.images, images.images.c.id.in_(batch), mined_generation=99)
            yield scope, complete


def steps_of(scope, work):
    steps = []
    driver = scope.connection.connection.driver_connection
    driver.set_progress_handler(lambda: steps.append(1), 100)
    work(scope)
    driver.set_progress_handler(None, 0)
    return len(steps)


def review(scope):
    classes = []
    for _ in range(3):
        task = leases.lease(scope, pb.LeaseTaskRequest(request_id=uuid.uuid4().hex))
        yes = resources.VERDICT_YES
        said = [pb.CropAnswer(candidate_id=each.id, verdict=yes) for each in task.page.candidates]
        answer = pb.AnswerTaskRequest(task_id=task.id, page=pb.PageAnswer(answers=said))
        answers.answer(scope, answer)
        plan(scope, act=True)
        classes.append(task.page.class_id)
    assert set(classes) == {COMMON, RARE}
    leases.release(scope, leases.get(scope, leases.lease(scope, pb.LeaseTaskRequest()).id))


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("growth")
    with project_of(folder / "small", 900) as small, project_of(folder / "large", 5400) as large:
        yield small, large


def test_pages_take_no_more_work_in_a_project_six_times_as_large(projects):
    small, large = (steps_of(scope, review) for scope, _ in projects)
    assert large < 1.1 * small


def test_a_census_grows_no_faster_than_the_project(projects):
    small, large = (steps_of(scope, census.take) for scope, _ in projects)
    assert large < 7 * small


def test_a_large_projects_census_is_reused_for_a_while(projects, monkeypatch):
    (small, _), (large, _) = projects
    censuses = census.Censuses()
    assert censuses.of(small) is not censuses.of(small)
    monkeypatch.setattr(census, "IMAGES_A_SECOND", 1)
    assert censuses.of(large) is censuses.of(large)
    monkeypatch.setattr(census, "IMAGES_A_SECOND", float("inf"))
    censuses = census.Censuses()
    assert censuses.of(large) is not censuses.of(large)


def test_a_round_reads_a_small_project_whole_and_a_large_one_in_part(projects):
    (small, _), (large, complete) = projects
    assert round_images.choose(small) == []
    chosen = round_images.choose(large)
    assert 300 <= len(chosen) <= 520
    # The only drawn box, which is also the only one of its class that was not just judged.
    assert complete[7] in chosen
    assert complete[9] in chosen, "the only tag"
