import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from splatbench.metrics.catalogue import METRICS
from splatbench.metrics.intervals import interval, trusted_interval
from splatbench.metrics.pair_order import PairOrder
from splatbench.metrics.statistics import Mean, PooledRatio, Statistic

ANY = (-np.inf, np.inf)
SKEWED = np.random.default_rng(0).lognormal(size=30)


def test_percentile_agrees_with_scipy():
    expected = stats.bootstrap([SKEWED], np.mean, method="percentile", rng=1).confidence_interval
    assert interval(Mean(SKEWED), "percentile", ANY) == pytest.approx(tuple(expected), rel=0.02)


def test_bootstrap_t_agrees_with_its_definition():
    drawn = np.random.default_rng(1).choice(SKEWED, (40_000, 30))
    pivots = (drawn.mean(1) - SKEWED.mean()) / stats.sem(drawn, axis=1)
    expected = SKEWED.mean() - stats.sem(SKEWED) * np.quantile(pivots, [0.975, 0.025])
    assert interval(Mean(SKEWED), "bootstrap-t", ANY) == pytest.approx(expected, rel=0.02)


def test_bootstrap_t_covers_skewed_errors_more_often_than_the_percentile():
    samples = np.random.default_rng(2).exponential(size=(300, 7))
    ends = {
        method: np.array([interval(Mean(one), method, ANY) for one in samples])
        for method in ("bootstrap-t", "percentile")
    }
    covered = {method: np.mean((found[:, 0] <= 1) & (found[:, 1] >= 1)) for method, found in ends.items()}
    assert covered["percentile"] < 0.88 < 0.91 < covered["bootstrap-t"]


@pytest.mark.parametrize(
    ("metric", "method", "fewest"),
    [("miou", "bootstrap-t", 5), ("miou", "percentile", 7), ("ade", "bootstrap-t", 20), ("ape", "percentile", 100)],
)
def test_an_interval_needs_enough_scenes(metric, method, fewest):
    values = np.linspace(0.2, 0.8, fewest)
    low, high = trusted_interval(Mean(values), method, METRICS[metric])
    assert low < 0.5 < high
    assert f"{fewest} scenes" in trusted_interval(Mean(values[1:]), method, METRICS[metric])


def test_a_pooled_score_needs_a_scene_for_each_class():
    hits, ones = np.random.default_rng(0).random((10, 11)), np.ones((10, 11))
    assert "11 scenes" in trusted_interval(PooledRatio(hits, ones, ones), "bootstrap-t", METRICS["miou"])
    fewer = PooledRatio(hits[:, 1:], ones[:, 1:], ones[:, 1:])
    assert interval(fewer, "bootstrap-t", ANY) == pytest.approx(interval(Mean(hits[:, 1:].mean(1)), "bootstrap-t", ANY))
    assert isinstance(trusted_interval(fewer, "bootstrap-t", METRICS["miou"]), tuple)
    assert "can't be trusted" in trusted_interval(fewer, "percentile", METRICS["miou"])


def test_equal_scores_give_no_interval_of_zero_width():
    assert "the same" in trusted_interval(Mean(np.full(9, 0.1)), "bootstrap-t", METRICS["miou"])


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 6)), min_size=1, max_size=40))
def test_pair_order_agrees_with_counting_every_pair(items):
    predicted, truth, scene = np.array(items).T
    found = PairOrder(predicted, truth, np.unique(scene, return_inverse=True)[1])
    pairs = [one[0] > other[0] for one in items for other in items if one[1] > other[1]]
    np.testing.assert_allclose(found.value, np.mean(pairs) if pairs else np.nan)
    np.testing.assert_allclose(found.leave_one_out(), Statistic.leave_one_out(found))
