"""The Bayesian updates, against a worked example and the textbook's sequential rules."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from splatbench.datasets.errors import SceneFailure
from splatbench.methods.observers.contract import Observation, Range
from splatbench.methods.physics.beliefs import Beliefs
from splatbench.methods.physics.physgs import Fused, PhysGSPoints

LOOKS = st.lists(
    st.tuples(
        st.sampled_from(["wood", "metal", "foam"]), st.sampled_from([0.1, 0.2, 0.3, 0.7, 1]), st.floats(10, 9000)
    ),
    min_size=1,
    max_size=12,
)


def posterior_of(looks, reach=0):
    """Each look is one view of one point."""
    beliefs = Beliefs(1, ["density"])
    for material, confidence, value in looks:
        seen = Observation(0, 1, material, confidence, {"density": Range(value - reach, value + reach)})
        beliefs.update([seen], np.array([0]), np.ones((1, 1)))
    return beliefs.posterior()


def estimate(posterior, **settings):
    fused = Fused(points=np.zeros((1, 3)), usage=None, details={}, posterior=posterior, top=posterior.top())
    return PhysGSPoints(observer="truth", **settings).weigh(fused, "density").estimate("density", 0)


def test_the_worked_example():
    posterior = posterior_of([("wood", 0.9, 600), ("wood", 0.6, 700), ("metal", 0.5, 7800)])
    moments = posterior.moments["density"]
    assert posterior.materials == ("wood", "metal")
    assert posterior.probabilities()[0] == pytest.approx([2 / 3, 1 / 3])
    assert (moments.mean[0], moments.variance[0]) == pytest.approx((640, 2400))
    assert moments.quantity().aleatoric[0] == pytest.approx(3369.14, abs=0.005)
    assert moments.quantity().epistemic[0] == pytest.approx(2244.60, abs=0.005)
    assert estimate(posterior).low == pytest.approx(640)
    mixture = estimate(posterior, value="mixture")
    assert mixture.low == mixture.high == pytest.approx(3026.67, abs=0.005)
    metal = 780**2 / 1.25
    assert mixture.uncertainty.aleatoric == pytest.approx(2 / 3 * 3369.14 + metal / 3)
    assert mixture.uncertainty.epistemic == pytest.approx(2 / 3 * 2244.6 + metal / 0.501 / 3 + 2 / 9 * 7160**2)


@given(LOOKS)
def test_the_sums_equal_the_sequential_normal_inverse_gamma_update(looks):
    posterior = posterior_of(looks)
    quantity = posterior.moments["density"].quantity()
    for index, material in enumerate(posterior.materials):
        weights, values = np.array([look[1:] for look in looks if look[0] == material]).T
        tau, kappa, shape = np.average(values, weights=weights), 0.001, 2
        rate = (0.1 * tau) ** 2
        for p, value in zip(weights, values, strict=True):
            rate += p * kappa * (value - tau) ** 2 / (2 * (kappa + p))
            tau, kappa, shape = (kappa * tau + p * value) / (kappa + p), kappa + p, shape + p / 2
        assert quantity.mean[index] == pytest.approx(tau)
        assert quantity.aleatoric[index] == pytest.approx(rate / (shape - 1))
        assert quantity.epistemic[index] == pytest.approx(rate / (shape - 1) / kappa)


@given(LOOKS, st.randoms())
def test_the_order_of_views_changes_nothing(looks, random):
    first, second = posterior_of(looks), posterior_of(random.sample(looks, len(looks)))
    assert (first.materials, first.top()) == (second.materials, second.top())
    assert first.probabilities() == pytest.approx(second.probabilities())
    assert vars(estimate(first).uncertainty) == pytest.approx(vars(estimate(second).uncertainty))


def test_rounding_breaks_no_tie():
    wood, metal = [("wood", p, 600) for p in (0.1, 0.2, 0.3)], [("metal", p, 7800) for p in (0.3, 0.2, 0.1)]
    assert estimate(posterior_of(wood + metal)).low == pytest.approx(estimate(posterior_of((wood + metal)[::-1])).low)


@pytest.mark.parametrize(("noise", "reach"), [(100, 0), (0, 100 * 3**0.5)])
def test_more_views_shrink_epistemic_uncertainty_and_leave_aleatoric(noise, reach):
    looks = [("wood", 0.8, value) for value in np.random.default_rng(0).normal(600, noise, 1000)]
    stated = [estimate(posterior_of(looks[:count], reach)).uncertainty for count in (3, 10, 100, 1000)]
    assert np.all(np.diff([one.epistemic for one in stated]) < 0)
    assert stated[-1].epistemic < stated[0].epistemic / 50
    assert stated[-1].aleatoric == pytest.approx(100**2, rel=0.1)


def test_confidence_is_clipped_and_a_look_without_any_is_ignored():
    posterior = posterior_of([("wood", 7, 600), ("metal", 0, 7800), ("foam", float("nan"), 30)])
    assert posterior.materials == ("wood",)
    assert posterior.evidence.tolist() == [[1]]
    with pytest.raises(SceneFailure, match="no observed part"):
        posterior_of([("wood", 0, 600)])
