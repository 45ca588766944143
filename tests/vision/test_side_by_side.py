import itertools
import queue
import random
import threading
import time

import pytest

from yesbox_vision.side_by_side import map_ahead


@pytest.mark.parametrize("seed", range(5))
def test_results_keep_the_order_of_their_items(seed):
    chance = random.Random(seed)
    pauses = [chance.random() / 200 for _ in range(seed * 5)]

    def wait(pause):
        time.sleep(pause)
        return pause

    assert list(map_ahead(wait, pauses, chance.randint(1, 4))) == pauses


def test_items_are_worked_on_at_once():
    meeting = threading.Barrier(3, timeout=20)
    assert sorted(map_ahead(lambda _: meeting.wait(), range(3), 3)) == [0, 1, 2]


def test_a_sender_may_wait_for_each_result_before_the_next_item():
    sent = queue.Queue()
    results = map_ahead(str, iter(lambda: sent.get(timeout=20), None), 2)
    for number in range(3):
        sent.put(number)
        assert next(results) == str(number)
    sent.put(None)
    assert list(results) == []


def test_an_endless_stream_is_read_only_a_little_ahead():
    numbers = itertools.count()
    results = map_ahead(str, numbers, 2)
    assert next(results) == "0"
    time.sleep(0.05)
    assert next(numbers) <= 3


@pytest.mark.parametrize(
    "work, items", [(lambda n: 1 / n, [1, 0, 1]), (float, (1 / n for n in [1, 0, 1]))]
)
def test_an_error_of_the_work_or_the_stream_comes_in_its_turn(work, items):
    results = map_ahead(work, items, 2)
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)
