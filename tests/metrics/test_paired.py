import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from splatbench.metrics.paired import ALPHA, holm, holm_alpha, paired_difference, significant
from splatbench.metrics.quantities import pairwise_accuracy
from splatbench.metrics.statistics import Mean, PooledRatio


def of_means(one, other):
    return paired_difference(Mean(np.array(one, float)), Mean(np.array(other, float)), None)


def scipy_p(samples, statistic, **options):
    return stats.permutation_test(samples, statistic, permutation_type="samples", rng=0, **options).pvalue


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=2, max_size=9))
def test_exact_p_is_scipys_even_with_ties(pairs):
    one, other = np.array(pairs).T
    assert of_means(one / 10, other / 10).p == pytest.approx(scipy_p([one - other], np.sum))


def test_sampled_p_is_near_scipys():
    one, other = np.random.default_rng(3).lognormal([[0.3], [0]], 1, (2, 60))
    expected = scipy_p([one - other], np.mean, n_resamples=50_000)
    assert 0.01 < expected < 0.9
    assert of_means(one, other).p == pytest.approx(expected, abs=0.03)


def test_pooled_p_is_scipys():
    rng = np.random.default_rng(0)
    unions = rng.integers(0, 3, (14, 4)) * rng.lognormal(size=(14, 4))
    hits = unions * rng.random((14, 4)) * np.repeat([1, 0.6], 7)[:, None]

    def pooled(rows):
        return PooledRatio(hits[rows], unions[rows], unions[rows])

    def by_hand(rows):
        seen = unions[rows].sum(0) > 0
        return np.mean(hits[rows].sum(0)[seen] / unions[rows].sum(0)[seen])

    rows = np.arange(14)
    test = paired_difference(pooled(rows[:7]), pooled(rows[7:]), lambda: pooled(rows))
    assert test.p == pytest.approx(scipy_p([rows[:7], rows[7:]], lambda one, other: by_hand(one) - by_hand(other)))


def test_a_rescaling_changes_no_order():
    truth, predicted = np.random.default_rng(0).lognormal(size=(2, 12))
    test = paired_difference(pairwise_accuracy(predicted, truth), pairwise_accuracy(predicted / 9, truth), None)
    assert (test.value, test.p) == (0, 1)


def test_the_interval_ends_where_the_test_starts_to_reject():
    one, other = np.random.default_rng(1).normal(size=(2, 10))
    low, high = of_means(one, other).interval(ALPHA)
    rejected = [of_means(one - shift, other).p <= ALPHA for shift in (low - 1e-6, low + 1e-6, high - 1e-6, high + 1e-6)]
    assert rejected == [True, False, False, True]


@given(st.integers(0, 10_000), st.integers(2, 16), st.integers(1, 4))
def test_intervals_and_corrected_p_values_never_disagree(seed, scenes, methods):
    rng = np.random.default_rng(seed)
    tests = [of_means(rng.normal(rng.uniform(0, 2), 1, scenes).round(), np.zeros(scenes)) for _ in range(methods)]
    adjusted = holm([test.p for test in tests])
    for test, rejected in zip(tests, significant(adjusted), strict=True):
        ends = test.interval(holm_alpha(adjusted))
        assert rejected == bool(ends and not ends[0] <= 0 <= ends[1])


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.01, 0.6], family=3) == pytest.approx([0.03, 1])


def test_false_alarms_are_within_simulation_error_of_five_percent():
    samples = np.random.default_rng(0).lognormal(0, 1.5, (3000, 2, 10))
    alarms = sum(of_means(*pair).p <= ALPHA for pair in samples)
    assert stats.binomtest(alarms, len(samples), ALPHA).pvalue > 0.01
