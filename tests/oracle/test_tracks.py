import pytest
from tests.support.services import wait_until
from tests.support.uploads import noise_image

import yesbox
from yesbox.importing import file_chunks
from yesbox.v1.catalog_pb2 import AddImagesRequest
from yesbox.v1.events_pb2 import WorkFailed
from yesbox.v1.oracle_pb2 import ReleaseImagesRequest
from yesbox.v1.resources_pb2 import Moment

FRAMES = 40


def add_frames(loop, live):
    requests = (
        AddImagesRequest(
            project_id=loop.project.id,
            chunk=chunk,
            moment=Moment(clip="gate", frame=n + 1, seconds=n / 5, live=live),
        )
        for n in range(FRAMES)
        for chunk in file_chunks(f"gate_{n}.jpg", noise_image(100 + n, (400, 300)))
    )
    loop.image_ids = [each.image.id for each in loop.services.stubs.catalog.AddImages(requests)]


@pytest.fixture
def tracked(loop_of):
    """One object in every frame of a camera."""
    loop = loop_of(3)
    add_frames(loop, live=True)
    loop.offer({n: [(n, 50, n + 30, 120)] for n in range(FRAMES)}, track="walker")
    loop.page = loop.project.next_task()
    return loop


def places(boxes):
    return sorted(int(each.box.x1) for each in boxes)


def test_a_yes_to_a_few_crops_spreads_along_the_track_and_undo_takes_it_back(tracked):
    assert [(crop.track, crop.box.x1) for crop in tracked.page.crops] == [
        ("walker", x) for x in (3, 19, 36)
    ]
    tracked.project.answer_page(tracked.page, [True] * 3)
    assert places(tracked.boxes("verified")) == [3, 19, 36]
    assert len(tracked.boxes("tracked")) == FRAMES - 3
    again = tracked.project.undo(tracked.page)
    assert not tracked.boxes("tracked")
    tracked.project.answer_page(again, [yesbox.Relabel("dog")] * 3)
    assert {label.class_name for label in tracked.boxes("tracked")} == {"dog"}


def test_a_yes_does_not_spread_towards_a_no_and_that_part_is_asked_once_more(tracked):
    tracked.project.answer_page(tracked.page, [True, True, False])
    assert places(tracked.boxes("tracked")) == [n for n in range(19) if n != 3]
    rest = tracked.project.next_task()
    assert places(rest.crops) == [23, 35]
    tracked.project.answer_page(rest, [True, False])
    assert len(tracked.boxes("tracked")) == 18
    assert not isinstance(tracked.project.next_task(), yesbox.Page)


def test_a_released_tile_comes_again_whole(tracked):
    tracked.project.release(tracked.page)
    assert tracked.project.next_task(reviewer="bob").crops == tracked.page.crops


def test_only_frames_that_nobody_has_judged_or_holds_are_released(tracked):
    def release():
        request = ReleaseImagesRequest(project_id=tracked.project.id, image_ids=tracked.image_ids)
        return tracked.services.stubs.oracle.ReleaseImages(request)

    assert not release().released_image_ids
    tracked.project.answer_page(tracked.page, [True, True, False])
    outcome = release()
    assert list(outcome.released_image_ids) == [*tracked.image_ids[20:36], *tracked.image_ids[37:]]
    assert len(outcome.judged_image_ids) == 21
    with pytest.raises(yesbox.NotFound):
        tracked.project.edit_image(tracked.image_ids[30], yesbox.ImageEdit(complete=True))


def test_a_video_is_mined_a_stretch_at_a_time_in_the_order_of_its_frames(loop_of):
    loop = loop_of(3)
    # A blocked project mines nothing, so no stretch is cut short by the import.
    loop.services.publish(WorkFailed(project_id=loop.project.id, problem="Wait."))
    wait_until(lambda: loop.project.progress().problem)
    add_frames(loop, live=False)
    wait_until(lambda: len(list(loop.project.labels(loop.image_ids))) == FRAMES)
    loop.project.retry()
    requests = []
    wait_until(lambda: loop.work(lambda wanted: requests.append(wanted) or []) and requests[1:])
    assert all(wanted.stretch for wanted in requests)
    stretches = sorted((list(wanted.image_ids) for wanted in requests), key=len, reverse=True)
    assert stretches == [loop.image_ids[:30], loop.image_ids[30:]]
