"""Finishing and tidying a dataset: variety, the sweep, doubts, classes and deletions."""

import pytest
from tests.support.crowd import grid
from tests.support.services import wait_until
from tests.support.uploads import noise_image

import yesbox
from yesbox import Box, DrawnBox, ImageEdit
from yesbox.v1 import events_pb2 as events
from yesbox_services.oracle.pages import next_class


def accept_all(loop):
    page = loop.project.next_task()
    loop.project.answer_page(page, [True] * len(page.crops))
    return page


def test_a_rare_class_gets_its_turn():
    assert next_class({1: 500, 2: 8}, {1: 50, 2: 50}) == 1
    assert next_class({1: 500, 2: 8}, {1: 5000, 2: 3}) == 2


def test_near_duplicates_do_not_fill_a_page(loop_of):
    loop = loop_of(5)
    loop.offer({0: grid(30)}, probability=0.99, looks=[0b1111] * 30)
    loop.offer({1: grid(12)}, probability=0.97, looks=[0b1111 << 4 * n + 4 for n in range(12)])
    page = loop.project.next_task(max_crops=15)
    assert [crop.image.id for crop in page.crops] == [loop.image_ids[0]] * 3 + [
        loop.image_ids[1]
    ] * 12


def test_the_sweep_shows_each_incomplete_image_once_and_the_likeliest_miss_first(loop_of):
    loop = loop_of(7)
    loop.offer({0: grid(1), 1: grid(3)})
    accept_all(loop)
    loop.offer({2: grid(1)}, probability=0.2)
    swept = []
    while isinstance(drawing := loop.project.next_task(sweep=True), yesbox.Drawing):
        swept.append(
            (loop.image_ids.index(drawing.image.id), len(drawing.labels), len(drawing.hints))
        )
        loop.project.answer_drawing(drawing, ImageEdit(complete=len(swept) > 1 or None))
    assert swept == [(2, 0, 1), (3, 0, 0), (1, 3, 0), (0, 1, 0)]
    assert loop.project.progress().images_complete == 6


def test_a_sweep_task_and_a_page_do_not_come_in_each_others_place(loop_of):
    loop = loop_of(5)
    loop.offer({0: grid(2)})
    drawing, page = loop.project.next_task(sweep=True), loop.project.next_task()
    assert (drawing.sweep, len(page.crops)) == (True, 2)
    assert loop.project.next_task(sweep=True).id == drawing.id


def test_boxes_are_browsed_by_the_models_doubt(loop_of):
    loop = loop_of(5)
    requests = loop.services.listen(events.DoubtsWanted)
    loop.offer({0: grid(3)}, probability=0.7)
    accept_all(loop)
    first = loop.project.browse_labels(page_size=4)
    assert [each.label.origin for each in first.labels] == ["verified"] * 3 + ["drawn"]
    assert first.images_unchecked == 4
    rest = loop.project.browse_labels(page_token=first.next_page_token)
    assert len({each.label.id for each in (*first.labels, *rest.labels)}) == 18

    suspect = rest.labels[-1].label
    found = {"project_id": loop.project.id, "request": requests.get(), "doubts": {suspect.id: 0.9}}
    loop.services.publish(events.DoubtsFound(**found))
    wait_until(lambda: not loop.project.browse_labels().images_unchecked)
    assert loop.project.browse_labels(class_name="cat").labels[0].label == suspect
    assert len(loop.project.browse_labels(origin="verified").labels) == 3
    assert not loop.project.browse_labels(class_name="dog").labels


def test_history_follows_additions_and_removals(loop):
    boxes = [DrawnBox("cat", Box(*box)) for box in grid(3)]
    labels = loop.project.edit_image(loop.image_ids[0], ImageEdit(boxes)).labels
    loop.project.edit_image(loop.image_ids[0], ImageEdit([], [labels[0].id]))
    assert [point.boxes for point in loop.project.history().points] == [1, 2, 3, 2, 2]


def test_a_merge_moves_boxes_and_tags_and_drops_what_no_longer_holds(loop):
    project, (first, second, *_) = loop.project, loop.image_ids
    box, other = Box(0, 0, 20, 20), Box(50, 50, 90, 90)
    project.edit_image(first, ImageEdit([DrawnBox(name, box) for name in ("cat", "dog")]))
    project.edit_image(first, ImageEdit([DrawnBox("dog", other)], complete=True))
    project.set_tags({second: {"cat": False, "dog": True}})
    loop.queue(grid(2), image=2, class_id=2)
    page = project.next_task()

    assert project.merge_class("dog", into="cat").class_names == ("cat",)
    assert [(each.class_name, each.box) for each in loop.labels().labels] == [
        ("cat", box),
        ("cat", other),
    ]
    assert loop.labels().state == "complete"
    assert (loop.labels(1).tags, loop.labels(1).complete_classes) == ({"cat": True}, ())
    project.answer_page(page, [True, False])
    assert not loop.labels(2).rejected
    assert [each.class_name for each in loop.labels(2).labels] == ["cat"]
    assert [(each.class_name, each.boxes) for each in project.progress().classes] == [("cat", 3)]
    assert project.add_classes(["dog"]).classes[-1].id == 3


def test_a_class_keeps_its_boxes_under_a_new_name(loop):
    loop.project.edit_image(loop.image_ids[0], ImageEdit([DrawnBox("cat", Box(0, 0, 9, 9))]))
    renamed = loop.project.update_class("cat", name="<b>lynx", guideline=" Ears too. ").classes[0]
    assert (renamed.name, renamed.guideline) == ("<b>lynx", "Ears too.")
    assert loop.labels().labels[0].class_name == "<b>lynx"
    with pytest.raises(yesbox.AlreadyExists, match="Merge"):
        loop.project.update_class("dog", name="<B>LYNX")


def test_a_deleted_image_takes_its_boxes_and_file_along_and_can_be_added_afresh(loop):
    project, gone = loop.project, loop.image_ids[0]
    project.edit_image(gone, ImageEdit([DrawnBox("cat", Box(0, 0, 9, 9))]))
    loop.queue(grid(2), image=0)
    loop.queue(grid(1), image=1)
    page = project.next_task()
    stored = loop.services.workspace.objects / project.id / gone
    assert stored.exists()

    assert project.delete_images([gone, "unknown"]) == 1
    wait_until(lambda: not stored.exists() and not project.progress().boxes)
    project.answer_page(page, [True] * 3)
    assert (project.progress().images, project.progress().boxes) == (4, 1)
    assert project.upload([("again.jpg", noise_image(0, (400, 300)))]).image_ids == {
        "again.jpg": gone
    }
    assert project.edit_image(gone, ImageEdit()).state == "untouched"
    assert stored.exists()
