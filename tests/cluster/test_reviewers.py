import pytest
from tests.support.cluster import connect
from tests.support.crowd import check_concurrent_review, grid
from tests.support.servers import unique
from tests.support.uploads import noise_image

import yesbox
from yesbox.formats import Annotation, Dataset, LabelledImage, SourceFile, Summary

pytestmark = pytest.mark.cluster


@pytest.fixture
def client(started_cluster):
    """The root's, which alone may speak as several people."""
    with connect(started_cluster, started_cluster.root_token) as root:
        yield root


@pytest.fixture
def queued(client):
    """600 crops that await a verdict."""
    boxes = tuple(Annotation("cat", yesbox.Box(*box), score=0.9) for box in grid(120))
    files = [SourceFile.from_bytes(f"{n}.jpg", noise_image(n, (400, 300))) for n in range(5)]
    images = tuple(LabelledImage(file.name, 400, 300, boxes, file=file) for file in files)
    project = client.create_project(unique("crowd"), start="examples")
    project.import_dataset(Dataset("coco", ("cat",), images, Summary()), as_predictions=True).wait()
    yield project
    client.delete_project(project.name)


def test_sixteen_reviewers_on_two_replicas_get_no_crop_twice_and_lose_no_verdict(queued):
    check_concurrent_review(queued, 600)


def test_votes_tags_merges_and_withdrawals_work_on_postgresql(queued):
    queued.update(votes=2, check_share=0.1)
    for reviewer in ("ann", "bob"):
        page = queued.next_task(reviewer=reviewer, max_crops=5)
        queued.answer_page(page, [True] * len(page.crops))
    assert len(queued.browse_labels(origin="verified").labels) == 5
    assert queued.history().points[-1].boxes == 5
    assert queued.next_task(sweep=True).sweep

    queued.add_classes(["dog"])
    queued.set_tags({page.crops[0].image.id: {"dog": True}})
    queued.merge_class("cat", into="dog")
    assert [(each.class_name, each.boxes) for each in queued.progress().classes] == [("dog", 5)]
    assert queued.withdraw_reviewer(queued.reviewers()[0].name) == 5
    assert queued.progress().boxes == 0
