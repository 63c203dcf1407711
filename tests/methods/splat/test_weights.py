"""Each pixel's weight, against the formula in float64. A sweep's errors would hide in sums over pixels."""

import ctypes
import platform
import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from splatbench.datasets import Camera, Gaussians
from splatbench.methods.splat import accumulate_evidence, render
from splatbench.methods.splat.projection import project
from splatbench.methods.splat.rules import resolve
from splatbench.methods.splat.votes import band_votes

deviations = st.sampled_from([0, 0.1, 0.3, 0.6, 1, 2, 5, 30, 1000])


def lone_ellipse(width, height, centre, sizes, angle, opacity):
    """A flat Gaussian that faces the camera, its squared Mahalanobis distance at each pixel, and its 3-sigma radius."""
    camera = Camera(np.eye(4), np.array([[1, 0, centre[0]], [0, 1, centre[1]], [0, 0, 1]]), width, height)
    quat = np.float32(Rotation.from_rotvec([0, 0, angle]).as_quat(scalar_first=True))
    gaussian = Gaussians([[0, 0, 1]], [quat], [[*sizes, 0]], [opacity])
    axes = (Rotation.from_quat(quat, scalar_first=True).as_matrix() * gaussian.scales)[:2]
    covariance = axes @ axes.T + 0.3 * np.eye(2)
    offsets = np.stack(np.meshgrid(np.arange(width), np.arange(height)), 2) + 0.5 - centre
    distances = np.einsum("yxi,ij,yxj->yx", offsets, np.linalg.inv(covariance), offsets)
    return gaussian, camera, distances, np.ceil(3 * np.sqrt(np.linalg.eigvalsh(covariance)[1]))


@pytest.mark.parametrize("rules", ["paper", "renderer"])
@given(
    centre=st.tuples(st.integers(0, 8 * 37 - 1), st.integers(0, 8 * 35 - 1)),
    sizes=st.tuples(deviations, deviations),
    angle=st.floats(0, 3.2),
    opacity=st.sampled_from([1e-12, 0.005, 0.3, 1]),
)
@example(centre=(100, 124), sizes=(0, 0), angle=0, opacity=1)  # The steepest sweep, which ends on the peak.
def test_each_pixel_of_a_lone_ellipse(rules, centre, sizes, angle, opacity):
    centre = np.array(centre) / 8
    gaussian, camera, distances, radius = lone_ellipse(37, 35, centre, sizes, angle, opacity)
    pixels = np.arange(distances.size).reshape(distances.shape)
    evidence = accumulate_evidence(gaussian, [(camera, pixels, np.ones(pixels.shape))], pixels.ravel(), rules)
    found, alpha = evidence.target.reshape(pixels.shape), opacity * np.exp(-np.minimum(distances / 2, 20))
    if rules == "paper":
        corners = np.stack(np.meshgrid(np.arange(37), np.arange(35)), 2) // 16 * 16
        wanted = alpha * ((corners < centre + radius) & (corners + 16 > centre - radius)).all(2)
        np.testing.assert_allclose(found, wanted, rtol=2e-4)
    else:
        clear = np.abs(alpha * 255 - 1) > 2e-4
        np.testing.assert_allclose(found[clear], (np.minimum(alpha, 0.99) * (alpha >= 1 / 255))[clear], rtol=2e-4)


@pytest.mark.parametrize("angle", [0.01, 1.55, 1.6])
def test_a_needle_across_bands_of_more_than_sixteen_blocks(angle):
    gaussian, camera, distances, _ = lone_ellipse(100, 1300, np.array([40.25, 600]), (400, 0.5), angle, 0.9)
    alpha = 0.9 * np.exp(-distances / 2)
    found, clear = render(gaussian, camera, colours=np.ones((1, 1)), device="cpu").alpha, np.abs(alpha * 255 - 1) > 1e-3
    np.testing.assert_allclose(found[clear], (alpha * (alpha >= 1 / 255))[clear], rtol=1e-3)


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="reads an x86 flag through glibc")
@pytest.mark.parametrize("rules", ["paper", "renderer"])
def test_no_sweep_enters_the_subnormal_range(cloud, rules):
    """Intel's CPUs take a hundred times as long there, which no result would show."""
    gaussians, camera = cloud(count=2000)
    geometry = gaussians.means, gaussians.quats, gaussians.scales / 30, gaussians.opacities
    projection, libm, underflow = project(*geometry, camera, resolve(rules)), ctypes.CDLL("libm.so.6"), 0x10
    libm.feclearexcept(underflow)
    _, votes = band_votes(projection, range(4), np.zeros((70, 45), np.int32), np.ones((70, 45), np.float32), 1)
    assert not libm.fetestexcept(underflow)
    assert votes.any()
