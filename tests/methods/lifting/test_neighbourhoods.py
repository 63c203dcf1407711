"""Stages 5 and 6 against twins that look at every pair of points."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from splatbench.methods.lifting import neighbours, radius_votes
from splatbench.methods.lifting.contract import Members, SemanticPrediction
from splatbench.methods.lifting.hysteresis import Links

seeds, radii = st.integers(0, 2**32 - 1), st.floats(0.02, 0.3)


def clumps(rng, count):
    """Points as in a trained splat: dense knots, repeats, a far floater and a broken row."""
    points = rng.uniform(-0.5, 0.5, (8, 3))[rng.integers(8, size=count)] + rng.normal(0, 0.08, (count, 3))
    points[1:4] = points[0], (1e9, 0, -1e9), (np.nan, 0, 0)
    return points.astype(np.float32)


@given(seeds, radii, st.floats(0.3, 1), st.floats(0.1, 1))
def test_hysteresis_keeps_the_components_that_hold_an_anchor(seed, radius, high, gamma):
    rng = np.random.default_rng(seed)
    points, scores = clumps(rng, 300), rng.random(300).round(2)
    scores[3] = -1
    candidates = np.flatnonzero(scores >= gamma * high)
    _, component = connected_components(cdist(points[candidates], points[candidates]) <= radius)
    expected = candidates[np.isin(component, component[scores[candidates] >= high])]
    for floor in (0.01, gamma * high):
        kept = Links(points, scores, floor, radius).select(high, gamma * high)
        assert sorted(kept.indices) == expected.tolist()
        assert (kept.scores == scores[kept.indices]).all()


def test_hysteresis_with_no_candidate():
    assert not Links(np.zeros((3, 3)), np.zeros(3), 0.5, 0.05).select(0.7, 0.5).indices.size


@given(seeds, radii)
def test_radius_votes_sum_inverse_squares(seed, radius):
    rng = np.random.default_rng(seed)
    sources, targets, weights = clumps(rng, 200), clumps(rng, 150), rng.random(200) * (rng.random(200) < 0.5)
    targets[5] = sources[0]
    squared = cdist(targets, sources, "sqeuclidean")
    expected = np.where(squared <= radius**2, weights / (squared + 1e-10), 0).sum(1)
    np.testing.assert_allclose(radius_votes.RadiusVotes(sources, targets, radius).sum(weights), expected, rtol=1e-9)


def test_radius_votes_are_the_same_when_split_over_threads(monkeypatch):
    rng = np.random.default_rng(0)
    votes, weights = radius_votes.RadiusVotes(clumps(rng, 2000), clumps(rng, 2000), 0.1), rng.random(2000)
    whole = votes.sum(weights)
    monkeypatch.setattr(radius_votes, "_VOTERS_A_JOB", 7)
    assert (votes.sum(weights) == whole).all()


@given(seeds, radii, st.sampled_from([1, 1e4]))
def test_a_sets_shares_do_not_depend_on_the_sets_before_it(seed, radius, unit):
    rng = np.random.default_rng(seed)
    sources, targets, weights = unit * clumps(rng, 200), unit * clumps(rng, 150), rng.uniform(0.1, 1, 200)
    targets[5:40] = sources[5:40]  # These votes outweigh all others by 1e8 and more.
    squared = cdist(targets, sources, "sqeuclidean")
    each = np.where(squared <= (unit * radius) ** 2, weights / (squared + 1e-10), 0)
    shares = radius_votes.Shares(radius_votes.RadiusVotes(sources, targets, unit * radius), weights)
    scores = rng.random(200)
    for step, least in enumerate((0.5, 0.4, 0.6, 0.95, 1, 0.2, 0)):
        chosen = rng.permutation(np.flatnonzero(scores >= least))
        reached, found = shares.of(chosen, "sweep")
        np.testing.assert_array_equal((reached, found), shares.of(chosen, step))
        assert sorted(reached) == np.flatnonzero(each[:, chosen].any(1)).tolist()
        np.testing.assert_allclose(found, each[reached][:, chosen].sum(1) / each[reached].sum(1), rtol=0, atol=1e-12)
    assert (found == 1).all()


@given(seeds, radii)
def test_nearest_is_the_closest_within_the_radius(seed, radius):
    rng = np.random.default_rng(seed)
    sources, targets = clumps(rng, 200), rng.uniform(-0.6, 0.6, (100, 3))
    distances, found = cdist(targets, sources), neighbours.nearest(sources, targets, radius)
    closest = np.nanmin(distances, axis=1)
    assert ((found >= 0) == (closest <= radius)).all()
    assert (distances[np.arange(100), found] == closest)[found >= 0].all()


def test_a_vertex_goes_to_the_class_with_the_highest_score():
    first, second = (
        Members(np.array([0, 1, 2]), np.array([0.9, 0.6, 0.7])),
        Members(np.array([1, 2]), np.array([0.8, 0.7])),
    )
    assert SemanticPrediction.from_members(4, [first, second]).labels().tolist() == [0, 1, 0, -1]
