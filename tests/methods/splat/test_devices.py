"""The two back ends agree. Without a GPU, our side of the CUDA path still runs, with the twin in gsplat's place."""

import inspect

import numpy as np
import pytest

from splatbench.datasets import Camera, InputError
from splatbench.methods.splat import Rules, accumulate_evidence, device_for, devices, render

torch = pytest.importorskip("torch")
gsplat = pytest.importorskip("gsplat")
needs_gpu = pytest.mark.skipif(device_for() != "cuda", reason="needs a GPU on which gsplat runs")


@pytest.fixture(params=["twin", pytest.param("gpu", marks=needs_gpu)])
def second_back_end(request, monkeypatch, twin):
    if request.param == "gpu":
        return
    signature = inspect.signature(gsplat.rasterization)

    def rasterization(*arguments, **options):
        given = signature.bind(*arguments, **options).arguments
        camera = Camera(given["viewmats"][0].numpy(), given["Ks"][0].numpy(), given["width"], given["height"])
        assert (given["sh_degree"] is None) == (given["colors"].ndim == 2)
        planes = twin(*arguments[:5], camera)[0].permute(1, 2, 0)[None]
        image = planes[..., :-1] if given.get("render_mode") == "RGB+D" else planes[..., :-2]
        return image, planes[..., -1:], {"gaussian_ids": torch.arange(len(given["means"]))}

    monkeypatch.setattr(gsplat, "rasterization", rasterization)
    monkeypatch.setattr("splatbench.methods.splat.cuda._DEVICE", "cpu")
    monkeypatch.setattr(devices, "_cuda_obstacle", lambda: None)


def assert_close(found, wanted):
    assert np.abs(found - wanted).sum() < 1e-3 * np.abs(wanted).sum()


def test_only_gsplats_own_rules_go_to_a_gpu(monkeypatch):
    monkeypatch.setattr(devices, "_cuda_obstacle", lambda: None)
    assert device_for() == device_for(Rules(True, True, 0.999)) == "cuda"
    assert device_for("paper") == device_for("renderer", "cuda") == device_for("gsplat", "cpu") == "cpu"


def test_asking_for_a_missing_gpu_gives_the_cause(monkeypatch):
    monkeypatch.setattr(devices, "_cuda_obstacle", lambda: "torch finds no GPU")
    assert device_for() == "cpu"
    with pytest.raises(InputError, match="torch finds no GPU"):
        device_for(device="cuda")


def test_pictures_agree(cloud, second_back_end):
    gaussians, camera = cloud()
    gaussians.quats[10], gaussians.means[11] = 0, np.nan
    found, wanted = (render(gaussians, camera, background=0.3, device=device) for device in ("cuda", "cpu"))
    for name in ("colour", "depth", "alpha"):
        assert_close(getattr(found, name), getattr(wanted, name))


def test_evidence_agrees(cloud, second_back_end):
    gaussians, camera = cloud()
    rng = np.random.default_rng(0)
    views = [(camera, rng.integers(0, labels, (70, 45)), rng.random((70, 45))) for labels in (3, 50)]
    with torch.no_grad():
        found, wanted = (accumulate_evidence(gaussians, views, range(40), "gsplat", device=d) for d in ("cuda", "cpu"))
    assert_close(found.target, wanted.target)
    assert_close(found.other, wanted.other)
    assert found.views.tolist() == wanted.views.tolist()


@needs_gpu
def test_gradients_agree(cloud):
    from splatbench.methods.splat.differentiable import rasterise

    gaussians, camera = cloud()
    results = []
    for device in ("cuda", "cpu"):
        fields = gaussians.means, gaussians.quats, gaussians.scales, gaussians.opacities, gaussians.sh
        leaves = [torch.tensor(field, device=device, requires_grad=True) for field in fields]
        rasterise(*leaves, camera)[0].square().sum().backward()
        results.append([leaf.grad.cpu().numpy() for leaf in leaves])
    for found, wanted in zip(*results, strict=True):
        assert_close(found, wanted)
