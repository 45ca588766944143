from tests.support.services import wait_until

import yesbox
from yesbox import ImageEdit, Verdict
from yesbox.v1 import events_pb2 as events
from yesbox_services.oracle import policy

LIKELY = [((20 * i, 100, 20 * i + 10, 110), 0.9 - i / 100) for i in range(6)]
UNLIKELY = [((20 * i, 200, 20 * i + 10, 210), 0.05) for i in range(20)]


def started(loop):
    loop.draw_examples()
    assert not loop.finish_training().thorough


def run_to_end(loop, find, answer):
    """Returns the pages shown and the trainings asked for."""
    pages, trainings = [], []
    while True:
        match task := loop.work(find):
            case yesbox.Page():
                pages.append(task)
                loop.project.answer_page(task, [answer(crop) for crop in task.crops])
            case yesbox.Drawing():
                loop.project.answer_drawing(task, ImageEdit([]))
            case yesbox.Progress(phase="finished"):
                return pages, trainings
            case _:
                trainings.append(loop.finish_training())


def test_nothing_is_trained_or_mined_until_somebody_wants_tasks(loop):
    boxes = [yesbox.DrawnBox("cat", yesbox.Box(9 * i, 0, 9 * i + 8, 8)) for i in range(40)]
    loop.project.edit_image(loop.image_ids[0], ImageEdit(boxes))
    assert loop.trainings.drain() == []
    assert loop.project.next_task().phase == "working"
    assert len(loop.trainings.drain()) == 1


def test_examples_come_first_and_complete_images_are_not_mined(loop):
    started(loop)
    complete = {labels.image_id for labels in loop.project.labels()}
    mined = []
    loop.work(lambda wanted: mined.extend(wanted.image_ids) or [])
    assert len(complete) == policy.EXAMPLE_IMAGES
    assert sorted(mined) == sorted(set(loop.image_ids) - complete)


def test_the_loop_ends_after_a_thorough_training_and_one_vain_probe(loop):
    started(loop)
    pages, trainings = run_to_end(loop, lambda _: LIKELY + UNLIKELY, lambda c: c.probability > 0.5)
    doubtful = [crop for page in pages for crop in page.crops if crop.probability < 0.5]
    assert len(doubtful) == policy.PROBE_CROPS
    assert trainings[-1].thorough
    asked = [(crop.image.id, crop.box) for page in pages for crop in page.crops]
    assert len(asked) == len(set(asked))
    assert isinstance(loop.project.next_task(include_unlikely=True), yesbox.Page)


def test_a_probe_that_pays_is_followed_by_more(loop):
    started(loop)
    pages, _ = run_to_end(loop, lambda _: UNLIKELY, lambda crop: True)
    assert sum(len(page.crops) for page in pages) >= len(UNLIKELY)


def test_a_skipped_crop_comes_back_once(loop):
    started(loop)
    pages, _ = run_to_end(loop, lambda _: LIKELY[:1], lambda crop: Verdict.SKIP)
    shown = [crop.id for page in pages for crop in page.crops]
    assert shown
    assert len(shown) == 2 * len(set(shown))


def test_a_repeated_reply_does_not_bring_judged_or_replaced_candidates_back(loop):
    started(loop)
    reply = loop.mined(loop.minings.get(), LIKELY)
    loop.services.publish(reply)
    page = loop.work()
    loop.project.answer_page(page, [False] * len(page.crops))
    for candidate in reply.candidates:
        candidate.id, candidate.box.y2 = candidate.id[::-1], 150
    loop.services.publish(reply)
    assert not isinstance(loop.work(), yesbox.Page)


def test_failed_work_blocks_the_loop_until_it_is_retried(loop):
    loop.draw_examples()
    first = loop.trainings.get()
    loop.services.publish(events.WorkFailed(project_id=loop.project.id, problem="No network."))
    wait_until(lambda: loop.project.progress().problem == "No network.")
    assert loop.project.next_task().phase == "blocked"
    loop.project.retry()
    assert loop.trainings.get().ticket > first.ticket


def test_a_class_that_comes_late_is_drawn_and_learnt(loop):
    started(loop)
    run_to_end(loop, lambda _: LIKELY, lambda crop: True)
    loop.project.add_classes(["fox"])
    drawn_on = 0
    while isinstance(task := loop.project.next_task(), yesbox.Drawing):
        assert task.class_names == ("fox",)
        fox = yesbox.DrawnBox("fox", yesbox.Box(300, 200, 350, 250))
        loop.project.answer_drawing(task, ImageEdit([fox], complete=True))
        drawn_on += 1
    assert drawn_on == len(loop.image_ids)
    assert not loop.finish_training().thorough


def test_with_no_object_anywhere_it_says_so(loop):
    while isinstance(task := loop.project.next_task(), yesbox.Drawing):
        loop.project.answer_drawing(task, ImageEdit([], complete=True))
    assert (task.phase, task.activity[:9]) == ("finished", "No object")
    assert loop.trainings.drain() == []


def test_a_model_that_finds_nothing_gets_more_examples_before_all_is_mined(large_loop):
    started(large_loop)
    mined = []
    task = large_loop.work(lambda wanted: mined.extend(wanted.image_ids) or [])
    assert isinstance(task, yesbox.Drawing)
    assert 0 < len(mined) < len(large_loop.image_ids) / 2
