import numpy as np

from yesbox_vision.reranker import (
    APPEARANCE_WIDTH,
    CUE_COUNT,
    Batch,
    Evidence,
    chances_of_yes,
    likeliest_classes,
)

LOOKS = np.random.default_rng(0).normal(size=(3, APPEARANCE_WIDTH))


def batch(kinds, seed, *, class_id=1, share=0.5, prior=0.6):
    """Candidates that the detector cannot tell apart, each looking like one of three kinds."""
    rng = np.random.default_rng(seed)
    looks = LOOKS[kinds] + rng.normal(size=(len(kinds), APPEARANCE_WIDTH))
    looks /= np.linalg.norm(looks, axis=1, keepdims=True)
    evidence = [Evidence(prior, class_id, share, np.zeros(CUE_COUNT), look) for look in looks]
    stored = [Evidence.from_bytes(each.to_bytes()) for each in evidence]
    return Batch(stored, np.zeros((len(kinds), 2), np.float32))


def test_one_page_teaches_it_what_a_no_looks_like():
    kinds = np.arange(48) % 2
    chances = chances_of_yes(batch(kinds, 1), kinds == 0, batch(np.array([0, 1] * 5), 2))
    assert chances[::2].min() > 0.75
    assert chances[1::2].max() < 0.3


def test_verdicts_that_have_nothing_to_do_with_looks_leave_it_unsure():
    accepted = np.random.default_rng(3).random(200) < 0.5
    chances = chances_of_yes(batch(np.zeros(200, int), 1), accepted, batch(np.zeros(50, int), 2))
    assert 0.2 < chances.min() <= chances.max() < 0.8


def test_pages_of_nothing_but_yes_or_no_move_it_the_right_way():
    kinds, waiting = np.zeros(40, int), batch(np.zeros(5, int), 2)
    assert chances_of_yes(batch(kinds, 1), np.ones(40, bool), waiting).min() > 0.8
    assert chances_of_yes(batch(kinds, 1), np.zeros(40, bool), waiting).max() < 0.3


def test_a_candidate_moves_to_the_class_that_it_looks_like():
    kinds = np.arange(30) % 3
    accepted, class_ids, asked = batch(kinds, 1), kinds + 1, np.array([0, 1, 2])
    assert likeliest_classes(accepted, class_ids, batch(asked, 2))[0].tolist() == [1, 2, 3]
    # Not a pretrained detector's, and not from a class that has no accepted box yet.
    assert likeliest_classes(accepted, class_ids, batch(asked, 2, share=0))[0].tolist() == [1] * 3
    assert (
        likeliest_classes(accepted, class_ids, batch(asked, 2, class_id=9))[0].tolist() == [9] * 3
    )
