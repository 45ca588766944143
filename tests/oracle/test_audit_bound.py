from collections import defaultdict

import numpy as np
import pytest

from yesbox_services.oracle import audit_bound
from yesbox_services.oracle.audit_bound import Outcome
from yesbox_services.oracle.audit_policy import is_promising


def test_the_risks_of_all_audits_add_up_to_no_more_than_the_whole():
    assert 0.0499 < sum(map(audit_bound.risk_of, range(1, 2000))) <= 0.05


@pytest.mark.parametrize("wrong", range(8, 26, 2))
def test_the_exact_chance_of_accepting_too_poor_a_rest_is_within_the_risk(wrong):
    """Follows every order of a band of 200, by how many wrong ones have been drawn."""
    band, precision, alive, failing = 200, 0.9, {0: 1.0}, 0.0
    for drawn in range(band):
        after = defaultdict(float)
        for seen_wrong, chance in alive.items():
            if drawn != audit_bound.sample_size(band, precision, 1, seen_wrong):
                next_is_wrong = (wrong - seen_wrong) / (band - drawn)
                after[seen_wrong + 1] += chance * next_is_wrong
                after[seen_wrong] += chance * (1 - next_is_wrong)
            elif wrong - seen_wrong > (band - drawn) // 10:
                failing += chance
        alive = {count: chance for count, chance in after.items() if chance}
    assert failing <= audit_bound.risk_of(1)


def test_a_small_band_has_no_sample_that_pays():
    assert audit_bound.sample_size(150, 0.98, 1, 0) is None


def test_a_decision_waits_for_the_whole_sample():
    size = audit_bound.sample_size(1000, 0.95, 1, 0)
    band = [True] * (size - 1) + [None] * (1001 - size)
    assert audit_bound.decide(band, 0.95, 1) == (Outcome.UNDECIDED, size)
    band[size - 1] = False
    assert audit_bound.decide(band, 0.95, 1).sample_size == audit_bound.sample_size(
        1000, 0.95, 1, 1
    )


@pytest.mark.parametrize(("band", "precision", "wrong"), [(2000, 0.98, 36), (600, 0.9, 52)])
def test_the_bound_fails_no_more_often_than_it_claims(band, precision, wrong):
    """Four audits in a row, each of a band that is just too poor, where it fails the most."""
    rng, trials = np.random.default_rng(0), 1500
    truth = np.arange(band) >= wrong

    def accepts_wrongly(number):
        right = rng.permutation(truth).tolist()
        outcome, size = audit_bound.decide(right, precision, number)
        return outcome is Outcome.ACCEPT and np.mean(right[size:]) < precision

    failures = sum(any(map(accepts_wrongly, range(1, 5))) for _ in range(trials))
    assert 0 < failures <= audit_bound.RISK * trials


def test_a_good_band_is_nearly_always_accepted():
    rng, truth = np.random.default_rng(0), np.arange(2000) >= 6
    decisions = [audit_bound.decide(rng.permutation(truth).tolist(), 0.98, 1) for _ in range(200)]
    assert sum(outcome is Outcome.ACCEPT for outcome, _ in decisions) >= 198


def test_an_audit_is_tried_only_if_most_recent_crops_were_certain_and_right():
    assert is_promising([(0.99, True)] * 120 + [(0.6, False)] * 80, 0.98)
    assert not is_promising([(0.99, i % 20 > 0) for i in range(200)], 0.98)
    assert not is_promising([(0.8, True)] * 200, 0.98)
