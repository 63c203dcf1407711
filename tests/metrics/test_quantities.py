from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from splatbench.metrics.calibration import RankCorrelation, calibration
from splatbench.metrics.quantities import errors, log_gaps, pairwise_accuracy, pooled_mean

seeds = st.integers(0, 2**32 - 1)


def draw(seed):
    """Items with ties in scenes of unequal size, how often each scene counts, and the items so repeated."""
    rng = np.random.default_rng(seed)
    scene = rng.permutation(np.r_[np.arange(5), rng.integers(0, 5, 15)])
    weights = rng.integers(0, 4, 5) + np.array([1, 1, 0, 0, 0])
    return *rng.integers(1, 9, (2, 20)).astype(float), scene, weights[None] * 1.0, np.repeat(range(20), weights[scene])


def test_errors_of_half_and_double():
    terms = errors(np.array([1.0, 8.0]), np.array([2.0, 4.0]))
    expected = {"ade": [1, 4], "alde": [np.log(2)] * 2, "ape": [0.5, 1], "mnre": [0.5, 0.5]}
    for name, values in (expected | {"log_bias": [-np.log(2), np.log(2)]}).items():
        assert terms[name] == pytest.approx(values)


def test_each_gap_is_one_step_of_the_ladder():
    gaps = log_gaps(*np.array([24.0, 12.0, 4.0, 8.0]))
    assert gaps == pytest.approx({"gap_perception": np.log(2), "gap_fusion": np.log(3), "gap_geometry": -np.log(2)})


@given(seeds)
def test_pooled_statistics_equal_those_of_the_repeated_items(seed):
    predicted, truth, scene, weights, repeated = draw(seed)
    assert pooled_mean(predicted, scene)(weights) == pytest.approx([predicted[repeated].mean()])
    pairs = [(i, j) for i, j in combinations(repeated, 2) if truth[i] != truth[j]]
    right = [(predicted[i] - predicted[j]) * (truth[i] - truth[j]) > 0 for i, j in pairs]
    if pairs:
        assert pairwise_accuracy(predicted, truth, scene)(weights) == pytest.approx([np.mean(right)])
    if np.ptp(predicted[repeated]) and np.ptp(truth[repeated]):
        expected = stats.spearmanr(predicted[repeated], truth[repeated]).statistic
        assert RankCorrelation(predicted, truth, scene)(weights) == pytest.approx([expected], abs=1e-12)


@given(seeds)
def test_leaving_a_scene_out_removes_its_own_pairs_too(seed):
    predicted, truth, scene, *_ = draw(seed)
    accuracy = pairwise_accuracy(predicted, truth, scene)
    assert accuracy.leave_one_out() == pytest.approx(accuracy(1 - np.eye(5)), nan_ok=True)


def test_a_spread_that_differs_by_rounding_has_no_rank():
    centre = np.random.default_rng(0).lognormal(0, 2, 30)
    spread = calibration(centre, 0.09 * centre**2, np.array(False), centre)["spread"]
    assert np.ptp(spread) > 0
    assert np.isnan(RankCorrelation(spread, centre, np.arange(30)).value)


@pytest.mark.parametrize("lognormal", [False, True])
def test_calibration_matches_scipy(lognormal):
    rng = np.random.default_rng(1)
    centre, spread = rng.lognormal(0, 2, 4000), rng.uniform(0.05, 0.2, 4000)
    stated = stats.lognorm(spread, scale=centre) if lognormal else stats.norm(centre, spread * centre)
    truth = stated.rvs(random_state=rng)
    terms = calibration(centre, (spread if lognormal else spread * centre) ** 2, np.array(lognormal), truth)
    low, high = stated.interval(0.9)
    assert (terms["coverage_90"] == ((low <= truth) & (truth <= high))).all()
    assert terms["coverage_90"].mean() == pytest.approx(0.9, abs=0.015)
    assert terms["log_score"] == pytest.approx(stated.logpdf(truth) + np.log(truth))
    assert terms["z"] == pytest.approx(stats.norm.ppf(stated.cdf(truth)), abs=1e-8)


def test_claiming_certainty_scores_badly_and_finitely():
    terms = calibration(np.array(2.0), np.array(0.0), np.array(True), np.array(2.1))
    assert terms["coverage_90"] == 0
    assert -np.inf < terms["log_score"] < -1e6
