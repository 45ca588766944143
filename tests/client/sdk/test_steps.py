import json
from dataclasses import asdict

import numpy as np
import pytest
from tests.support.scripted_server import CAT, DOG, IDS

from yesbox import Box, DrawnBox, ImageEdit, InvalidInput, Origin, Phase, Relabel, Verdict
from yesbox.v1.resources_pb2 import Verdict as WireVerdict

A, B = IDS["a.png"], IDS["b.png"]


def verdicts(request):
    return [WireVerdict.Name(each.verdict)[8:] for each in request.page.answers]


@pytest.fixture
def page(server, project):
    server.oracle.add_page(CAT, [(A, (10, 10, 50, 30)), (B, (120, 10, 160, 90))], 1)
    return project.next_task()


def test_a_page_is_plain_data_with_class_names(page):
    crop = page.crops[0]
    assert (page.class_name, page.corrections_invited) == ("cat", 1)
    assert (crop.box, crop.image.width, crop.source) == (Box(10, 10, 50, 30), 200, "trained")
    assert json.loads(json.dumps(asdict(page)))["crops"][1]["image"]["id"] == B


def test_crops_give_their_own_pixels(page):
    red, dark = page.crops
    assert red.pixels().shape == (20, 40, 3)
    assert red.pixels()[..., 0].min() > 230
    assert dark.pixels(long_side=160).shape == (160, 80, 3)
    assert dark.pixels().max() < 25
    assert dark.pixels(context=1)[120, 5, 0] > 230  # The context reaches into the red half.
    assert red.image.pixels().shape == (100, 200, 3)


@pytest.mark.parametrize(
    ("answers", "sent"),
    [
        ([True, False], ["YES", "NO"]),
        (np.array([0.2, 0.9]) > 0.5, ["NO", "YES"]),
        ([Verdict.LOOSE, "skip"], ["LOOSE", "SKIP"]),
        ({"crop-0-1": Relabel("Dog")}, ["RELABEL"]),
    ],
)
def test_ways_to_answer_a_page(server, project, page, answers, sent):
    project.answer_page(page, answers)
    assert verdicts(server.oracle.answers[page.id]) == sent


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([True], "2 crops but 1 answers"),
        ([0.3, 0.9], "True, False, a Verdict"),
        ([None, True], "True, False, a Verdict"),
        (None, "a list of answers"),
        (["maybe", True], "use one of: yes, no"),
        ([Relabel("yak"), True], "Unknown class 'yak'.*cat, dog"),
    ],
)
def test_a_senseless_answer_is_refused_before_it_is_sent(server, project, page, answers, message):
    with pytest.raises(InvalidInput, match=message):
        project.answer_page(page, answers)
    assert not server.oracle.answers


def test_a_class_that_another_client_added_is_known_both_ways(server, project):
    other = server.client.get_project("pets")
    other.add_classes(["yak"])
    server.oracle.add_page(3, [(A, (0, 0, 9, 9))])
    page = project.next_task()
    other.add_classes(["emu"])
    project.answer_page(page, [Relabel("emu")])
    assert page.class_name == "yak"
    assert server.oracle.answers[page.id].page.answers[0].class_id == 4


def test_drawings_and_corrections_come_back_as_labels(server, project):
    server.oracle.add_drawing([CAT, DOG], A)
    server.oracle.add_correction(CAT, B, (0, 0, 30, 30))
    drawing = project.next_task()
    project.answer_drawing(drawing, ImageEdit([DrawnBox("dog", Box(1, 2, 3, 4))]))
    project.answer_correction(project.next_task().id, Box(0, 0, 40, 40))

    assert drawing.class_names == ("cat", "dog")
    assert not server.oracle.answers[drawing.id].drawing.HasField("complete")
    assert [
        (image.image_id, label.class_name, label.box, label.origin, label.source)
        for image in project.labels()
        for label in image.labels
    ] == [
        (A, "dog", (1, 2, 3, 4), Origin.DRAWN, None),
        (B, "cat", (0, 0, 40, 40), Origin.CORRECTED, None),
    ]
    assert [image.image_id for image in project.labels([B])] == [B]
    assert list(project.labels([])) == []
    assert project.next_task().phase is Phase.FINISHED


@pytest.mark.parametrize(
    "answer", [Box(5, 5, 1, 9), Box(0, 0, float("nan"), 9), (1, 2, 3), Verdict.YES, True]
)
def test_a_correction_needs_a_real_box_or_a_no(project, answer):
    with pytest.raises(InvalidInput):
        project.answer_correction("task", answer)


def test_held_tasks_are_sent_by_id(server, project, page):
    project.next_task(reviewer="ann", held=[page, "other"], max_crops=12)
    lease = server.oracle.leases[-1]
    assert (lease.reviewer, lease.held_task_ids, lease.max_crops) == ("ann", [page.id, "other"], 12)
    assert lease.request_id != server.oracle.leases[0].request_id
