"""The calls whose meaning lies in the real oracle service. Imported predictions fill its queue."""

import pytest
from tests.support.scripted_server import IDS

import yesbox
from yesbox import Box, DrawnBox, ImageEdit, ImageState, Relabel, Verdict


@pytest.fixture
def project(start_services, pets):
    running = start_services("catalog", "oracle")
    with yesbox.connect(running.address, token=running.token) as client:
        created = client.create_project("pets", start="examples")
        created.import_dataset(pets, as_predictions=True).wait()
        yield created


def accepted(project):
    labels = (label for image in project.labels() for label in image.labels)
    return sorted((label.class_name, label.origin, label.reviewer) for label in labels)


def test_a_page_is_released_answered_corrected_and_undone(project):
    first = project.next_task(reviewer="ann")
    assert project.next_task(reviewer="ann") == first
    project.release(first)
    page = project.next_task(reviewer="bob")
    assert (page.class_name, page.crops) == ("cat", first.crops)

    project.answer_page(page, [True, Relabel("dog"), Verdict.LOOSE])
    correction = project.next_task(reviewer="bob")
    project.answer_correction(correction, DrawnBox("yak", Box(1, 1, 30, 30)))
    assert accepted(project) == [
        ("cat", "verified", "bob"),
        ("dog", "verified", "bob"),
        ("yak", "corrected", "bob"),
    ]
    assert project.progress().boxes_by_origin == {"corrected": 1, "verified": 2}

    again = project.undo(page)
    assert again.id != page.id and again.crops == page.crops
    assert accepted(project) == []


def test_an_image_is_drawn_on_changed_and_marked_complete(project):
    image_id = IDS["c.png"]
    boxes = [DrawnBox("cat", Box(0, 0, 9, 9)), DrawnBox("dog", Box(20, 0, 29, 9))]
    cat, dog = project.edit_image(image_id, ImageEdit(boxes)).labels

    moved = DrawnBox("yak", Box(0, 0, 12, 12), replaces=cat.id)
    image = project.edit_image(image_id, ImageEdit([moved], [dog.id], complete=True))

    assert [(each.class_name, each.box) for each in image.labels] == [("yak", moved.box)]
    assert [(each.class_name, each.box) for each in image.rejected] == [("dog", dog.box)]
    assert (image.state, image.complete_classes) == (ImageState.COMPLETE, ("cat", "dog", "yak"))
