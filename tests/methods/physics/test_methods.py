"""The methods whole, on a simulated object."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from splatbench.datasets.capture import Capture, DepthFile
from splatbench.datasets.errors import InputError, SceneFailure
from splatbench.datasets.formats.ply import write_vertices
from splatbench.datasets.formats.splats.splat_ply import write_splat
from splatbench.datasets.objects import MassTruth
from splatbench.datasets.splat_file import SplatFile
from splatbench.methods.contract import Context
from splatbench.methods.observers.contract import Range
from splatbench.methods.observers.simulated import TrueObserver
from splatbench.methods.physics.baselines import Median, VlmDirect, VolumePrior
from splatbench.methods.physics.nerf2physics import NeRF2PhysicsMass
from splatbench.methods.physics.physgs import GaussianPropertyMass, GaussianPropertyPoints, PhysGSMass, PhysGSPoints
from splatbench.methods.physics.refit import palette
from splatbench.methods.physics.shape import Shape
from splatbench.methods.physics_plus.method import PhysGSPlus

SIMULATED, TRUE = ({"observer": name, "segmenter": name} for name in ("simulated", "truth"))
MAPPERS = [
    PhysGSMass(**SIMULATED),
    GaussianPropertyMass(**SIMULATED),
    NeRF2PhysicsMass(observer="simulated", encoder="simulated", patch_size=7),
]


class SureOnce(TrueObserver):
    """Says metal with confidence in the first view, and foam with hardly any in the others."""

    def observe(self, scene, views, properties, context):
        answer = super().observe(scene, views, properties, context)
        said = {True: ("metal", 1, 7800), False: ("foam", 0.01, 30)}

        def changed(one):
            material, confidence, value = said[one.view == 0]
            values = dict.fromkeys(properties, Range(value, value))
            return replace(one, material=material, confidence=confidence, values=values)

        return replace(answer, value=tuple(map(changed, answer.value)))


def share_right(method, scene, stool, cache):
    findings, extent = method.prepare(scene, Context(cache, oracle=stool.truth.parts))
    materials, parts = method.weigh(findings, "density"), stool.truth.parts
    true = np.array([part.material for part in parts.parts])[parts.part_at(findings.points)]
    return np.average(np.array(materials.materials)[materials.weights.argmax(1)] == true, weights=extent.sizes)


def with_cloud(scene, points, path):
    write_vertices(path, dict(zip("xyz", np.asarray(points, np.float32).reshape(-1, 3).T, strict=True)), [])
    return replace(scene, cloud=replace(scene.cloud, path=path))


@pytest.mark.parametrize("method", MAPPERS, ids=lambda method: type(method).__name__)
def test_the_rungs_approach_the_true_materials_and_the_parts_add_up(method, run, stool, cache):
    configured, observed, true = (run(method, rung=rung) for rung in (None, *method.rungs()))
    shape, parts = Shape.of(stool.scene, "cloud", cache), stool.truth.parts
    loads = (parts.values("density") * parts.values("thickness"))[parts.part_at(shape.surface)]
    assert true.low == pytest.approx(0.6 * true.details["carving_shrink"] * loads.sum() * (0.005 * shape.unit) ** 2)
    assert observed.low == pytest.approx(true.low, rel=0.1)
    assert configured.low != observed.low
    assert sum(row["mass_kg"] for row in configured.details["materials"]) == pytest.approx(
        (configured.low + configured.high) / 2
    )


@pytest.mark.parametrize("kind", [PhysGSMass, GaussianPropertyMass])
@pytest.mark.parametrize("source", ["cloud", "depths", "splat"])
def test_true_observations_land_on_the_true_parts(kind, source, stool, cache, tmp_path):
    scene = stool.scene if source == "cloud" else replace(stool.scene, cloud=None)
    if source == "splat":
        write_splat(tmp_path / "splat.ply", Shape.of(stool.scene, "cloud", cache).gaussians)
        scene = replace(scene, splat=SplatFile(tmp_path / "splat.ply"))
    assert share_right(kind(**TRUE, geometry="splat" if source == "splat" else "cloud"), scene, stool, cache) > 0.95


def test_the_refit_on_recoloured_views_recovers_the_parts(stool, cache):
    pytest.importorskip("gsplat")
    method = PhysGSMass(**TRUE, refit={"iterations": 150, "resolution": 64, "max_gaussians": 1500})
    assert share_right(method, stool.scene, stool, cache) > 0.85
    assert cache.computed["train_splat"] == 1
    assert len(np.unique(palette(150), axis=0)) == 150


def test_the_order_of_the_frames_changes_no_mass(run, stool):
    capture = stool.scene.capture
    backwards = replace(stool.scene, capture=replace(capture, frames=capture.frames[::-1]))
    first, second = run(MAPPERS[0]), run(MAPPERS[0], backwards)
    assert first.low == pytest.approx(second.low, rel=1e-9)
    assert vars(first.uncertainty) == pytest.approx(vars(second.uncertainty))


def test_confidence_outweighs_a_majority_only_with_bayes(stool, cache):
    def metal(method):
        findings, _ = method.prepare(stool.scene, Context(cache, oracle=stool.truth.parts))
        return np.mean(method.weigh(findings, "density").weights[:, findings.posterior.materials.index("metal")])

    models = {"observer": SureOnce(), "segmenter": "truth"}
    assert metal(PhysGSMass(**models)) > 0.2
    assert metal(PhysGSMass(**models, bayes=False)) < 0.05
    assert metal(GaussianPropertyMass(**models)) < 0.05


@pytest.mark.parametrize("kind", [PhysGSPoints, GaussianPropertyPoints])
def test_points_get_all_four_properties_by_position_or_by_pixel(kind, run, stool):
    by_pixel = replace(stool.scene, queries=tuple(replace(query, xyz=None) for query in stool.scene.queries))
    prediction = run(kind(**TRUE))
    assert prediction.estimates == run(kind(**TRUE), by_pixel).estimates
    assert len({query.property for query in stool.scene.queries}) == 4
    assert [one.low for one in run(kind(**TRUE), rung="materials").estimates] == pytest.approx(stool.truth.values)
    parts = stool.truth.parts
    for query, estimate in zip(stool.scene.queries, prediction.estimates, strict=True):
        material = parts.parts[parts.part_at(np.array(query.xyz))].material
        alike = [getattr(part, query.property) for part in parts.parts if part.material == material]
        assert 0.999 * min(alike) < estimate.low < 1.001 * max(alike)
    assert all((one.uncertainty is not None) == (kind is PhysGSPoints) for one in prediction.estimates)


@pytest.mark.parametrize("method", [*MAPPERS, VolumePrior(kilograms=1)], ids=lambda method: type(method).__name__)
def test_what_is_missing_or_empty_is_named(method, run, stool, tmp_path):
    with pytest.raises(InputError, match="no photos"):
        method.files(replace(stool.scene, capture=None))
    with pytest.raises(InputError, match="`metric: true` on the split"):
        method.files(replace(stool.scene, metric=False))
    for count in (0, 50):
        with pytest.raises(SceneFailure, match="reconstruction is empty"):
            run(method, with_cloud(stool.scene, np.zeros((count, 3)), tmp_path / f"{count}.ply"))


def test_a_cloud_outside_the_silhouettes_is_a_failure_and_not_zero(run, stool, tmp_path):
    scene = with_cloud(stool.scene, stool.scene.cloud.normalised() + 0.6, tmp_path / "moved.ply")
    with pytest.raises(SceneFailure, match="carving left no volume"):
        run(MAPPERS[0], scene, "materials")


def as_photographed(scene, folder, mode="RGB", backdrop=0, masks=False):
    """Opaque photos with depth maps, which may show a backdrop at that depth."""
    folder.mkdir()
    frames = []
    for frame in scene.capture.frames:
        photo, depth, mask = (folder / (frame.name + end) for end in (".png", ".npy", "-mask.png"))
        Image.fromarray(frame.image()).convert(mode).save(photo)
        Image.fromarray(frame.silhouette()).save(mask)
        np.save(depth, np.where(frame.silhouette(), frame.depth(), backdrop))
        frames.append(replace(frame, photo=photo, depth_file=DepthFile(depth), valid_mask=mask if masks else None))
    return replace(scene, capture=Capture(tuple(frames)), cloud=None)


@pytest.mark.parametrize(
    "method",
    [PhysGSMass(**TRUE, volume="solid"), PhysGSPlus(**TRUE, calibrate=False), VolumePrior(kilograms=1)],
    ids=["map", "plus", "box"],
)
def test_only_the_object_is_weighed_however_its_photos_set_it_apart(method, run, stool, tmp_path):
    by_alpha = run(method, replace(stool.scene, cloud=None)).low
    for name, how in {"rgb": {}, "rgba": {"mode": "RGBA"}, "masks": {"backdrop": 3, "masks": True}}.items():
        assert run(method, as_photographed(stool.scene, tmp_path / name, **how)).low == pytest.approx(by_alpha), name
    with pytest.raises(SceneFailure, match="shows a whole scene"):
        run(method, as_photographed(stool.scene, tmp_path / "room", backdrop=3))


def test_a_room_is_never_weighed_for_a_few_transparent_pixels_a_missed_photo_or_a_margin_without_depth(
    run, stool, tmp_path
):
    def refused(scene, frames, cause):
        with pytest.raises(SceneFailure, match=cause):
            run(VolumePrior(kilograms=1), replace(scene, capture=Capture(tuple(frames))))

    room = as_photographed(stool.scene, tmp_path / "room", backdrop=3)
    cut, whole = stool.scene.capture.frames, room.capture.frames
    masked = as_photographed(stool.scene, tmp_path / "masked", backdrop=3, masks=True).capture.frames
    refused(room, [cut[0], *whole[1:]], "shows a whole scene")
    refused(room, [whole[0], *cut[1:]], f"transparent background, but not {whole[0].name},")
    refused(room, [whole[0], *masked[1:]], f"mask of the object, but not {whole[0].name},")
    cornered = as_photographed(stool.scene, tmp_path / "cornered", "RGBA", backdrop=3).capture.frames
    for frame, other in zip(cornered, whole, strict=True):
        (photo := Image.open(frame.photo)).putpixel((0, 0), (0, 0, 0, 0))
        photo.save(frame.photo)
        np.save(other.depth_file.path, np.pad(np.load(other.depth_file.path)[8:-8, 8:-8], 8))
    refused(room, cornered, "shows a whole scene")
    refused(room, whole, "shows a whole scene")


def test_vlm_direct_passes_on_the_answer(run, stool):
    assert run(VlmDirect(observer="truth")).low == pytest.approx(stool.truth.kilograms)


def test_the_priors_equal_scipy(stool, cache, run):
    rng, cloud = np.random.default_rng(0), stool.scene.cloud
    sizes = rng.uniform(0.3, 3, 9)
    masses = sizes**2 * rng.lognormal(0, 0.3, 9)
    scenes = [replace(stool.scene, cloud=replace(cloud, scale=cloud.scale / size)) for size in sizes]
    examples = [(scene, MassTruth(mass)) for scene, mass in zip(scenes, masses, strict=True)]
    line = stats.linregress(3 * np.log(sizes), np.log(masses))
    prediction = run(VolumePrior().fit(examples, Context(cache)))
    assert prediction.low == pytest.approx(np.exp(line.intercept))
    assert prediction.uncertainty.epistemic == pytest.approx(line.intercept_stderr**2)
    assert run(Median().fit(examples, Context(cache))).low == np.median(masses)
    for prior in (Median(), VolumePrior()):
        with pytest.raises(InputError, match="needs at least"):
            prior.fit(examples[:1], Context(cache))


def test_the_demo_runs_every_method(bench):
    small = [f"splits.{split}.{key}" for split in ("validation", "test") for key in ("count=3", "views=4", "size=96")]
    outcome = bench("run", "demo-mass", *(word for setting in small for word in ("--set", setting)))
    assert outcome.status == 0, outcome.err
    for method in ("physgs", "nerf2physics", "gaussian-property", "vlm-direct", "volume-prior", "median"):
        assert 0 < outcome.values(method)["alde"] < 4
    assert "coverage_90" in outcome.values("physgs")
