import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from yesbox_vision.semiweak.equations import (
    draws_boxed_image,
    propagate,
    sample_proposals,
    sampling_chances,
)
from yesbox_vision.semiweak.settings import Propagation, SemiWeakOptions

DEFAULT, PAPER = SemiWeakOptions(), SemiWeakOptions(paper_form=True)


def test_equation_5_multiplies_by_default_and_divides_as_printed():
    logs = np.log([1, 3, 4])
    assert sampling_chances(logs / 2.5, DEFAULT) == pytest.approx([1 / 8, 3 / 8, 4 / 8])
    assert sampling_chances(logs * 2.5, PAPER) == pytest.approx([1 / 8, 3 / 8, 4 / 8])


def test_equation_5_takes_logits_that_would_overflow():
    assert sampling_chances(np.float32([900, 900, -900]), DEFAULT).tolist() == [0.5, 0.5, 0]


def test_equation_6_draws_k_times_with_replacement_and_merges_repeats():
    rng, scores = np.random.default_rng(0), np.float32([0, math.log(9) / 2.5])
    draws = [sample_proposals(scores, DEFAULT, rng).tolist() for _ in range(1500)]
    assert {tuple(draw) for draw in draws} == {(1,), (0, 1)}
    assert np.mean([0 in draw for draw in draws]) == pytest.approx(1 - 0.9**5, abs=0.03)


@pytest.mark.parametrize(
    ("propagation", "paper_form", "expected"),
    [
        # 0.5 × 2 + 0.5 × 10, and 0.8 × 1 + 0.2 × -5.
        (Propagation.BEST, True, [6, -0.2, 3]),
        (Propagation.THRESHOLD, True, [6, 1, 3]),
        # 0.55 × 2 + 0.45 × 10.
        (Propagation.THRESHOLD, False, [5.6, 1, 3]),
        # The first is offered (0.5 × 10 + 0.25 × -5) / 0.75 = 5.
        (Propagation.ALL, True, [3.5, -0.2, 3]),
    ],
)
def test_equation_7(propagation, paper_form, expected):
    options = SemiWeakOptions(propagation=propagation, paper_form=paper_form)
    overlaps = np.float32([[0.5, 0.25], [0, 0.2], [0, 0]])
    new = propagate(np.float32([[2], [1], [3]]), overlaps, np.float32([[10], [-5]]), options)
    assert new[:, 0] == pytest.approx(expected)


def test_no_detection_changes_no_score():
    assert propagate(np.float32([[2]]), np.zeros((1, 0)), np.zeros((0, 1)), DEFAULT) == [[2]]


@given(st.integers(0, 999), st.sampled_from(Propagation), st.booleans())
def test_a_score_stays_between_its_old_value_and_the_detections(seed, propagation, paper_form):
    rng = np.random.default_rng(seed)
    old, detected = rng.normal(size=(6, 2)), rng.normal(size=(3, 2))
    options = SemiWeakOptions(propagation=propagation, paper_form=paper_form)
    new = propagate(old, rng.random((6, 3)), detected, options)
    assert (new >= np.minimum(old, detected.min(axis=0)) - 1e-5).all()
    assert (new <= np.maximum(old, detected.max(axis=0)) + 1e-5).all()


def test_seven_images_in_ten_are_boxed_ones():
    rng = np.random.default_rng(0)
    assert np.mean([draws_boxed_image(DEFAULT, rng) for _ in range(3000)]) == pytest.approx(
        0.7, abs=0.02
    )
