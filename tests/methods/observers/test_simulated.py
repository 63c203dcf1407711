from dataclasses import replace

import numpy as np
import pytest

from splatbench.datasets.errors import SceneFailure
from splatbench.methods.observers.contract import PartView
from splatbench.methods.observers.encoders import SimulatedEncoder, TrueEncoder
from splatbench.methods.observers.segmenters import SimulatedSegmenter, TrueSegmenter
from splatbench.methods.observers.simulated import SimulatedObserver, TrueObserver


@pytest.fixture
def knowing(objects, context):
    return replace(context, oracle=objects[0][1])


def true_views(scene, truth):
    return [PartView(frame, truth.part_map(frame) + 1) for frame in scene.capture.frames]


def test_true_answers_add_up_to_the_true_mass(objects, context):
    for scene, truth in objects:
        knowing, observer = replace(context, oracle=truth), TrueObserver()
        for said in observer.observe(scene, true_views(scene, truth), ["density"], knowing).value:
            part = truth.parts[said.part - 1]
            assert (said.material, said.values["density"]) == (part.material, (part.density, part.density))
        density = dict(observer.candidates(scene, "", "density", 5, knowing).value)
        thickness = dict(observer.thicknesses(scene, "", list(density), knowing).value)
        mass = sum(density[part.material].low * thickness[part.material].low * part.area for part in truth.parts)
        assert mass == pytest.approx(truth.kilograms)


def test_a_simulated_answer_depends_on_the_seeds_and_not_on_what_else_is_asked(scene, knowing):
    def first_view(observer, views, properties, context):
        said = observer.observe(scene, views, properties, context).value
        name = scene.capture.frames[0].name
        return [(one.material, one.values["density"]) for one in said if views[one.view].frame.name == name]

    views = true_views(scene, knowing.oracle)
    usual = first_view(SimulatedObserver(), views, ["density"], knowing)
    assert usual == first_view(SimulatedObserver(), views[::-1], ["friction", "density"], knowing)
    assert usual != first_view(SimulatedObserver(seed=1), views, ["density"], knowing)
    assert usual != first_view(SimulatedObserver(), views, ["density"], replace(knowing, seed=1))


def test_errors_have_the_stated_size_and_are_partly_shared_between_views(scene, knowing):
    views = true_views(scene, knowing.oracle)[:2]
    part = np.intersect1d(*(view.parts for view in views))[-1]
    true, errors, wrong = knowing.oracle.parts[part - 1], [], []
    for seed in range(150):
        said = SimulatedObserver(confuse=0, bias=0.3, noise=0.1, seed=seed).observe(scene, views, ["density"], knowing)
        errors.append([np.log(one.values["density"].midpoint / true.density) for one in said.value if one.part == part])
        said = SimulatedObserver(confuse=0.3, seed=seed).observe(scene, views, [], knowing)
        wrong += [one.material != true.material for one in said.value if one.part == part]
    assert np.cov(np.transpose(errors)) == pytest.approx(np.array([[0.1, 0.09], [0.09, 0.1]]), rel=0.3)
    assert np.std(np.diff(errors)) == pytest.approx(0.1 * 2**0.5, rel=0.2)
    assert np.mean(wrong) == pytest.approx(0.3, abs=0.1)


def test_simulated_parts_fill_the_silhouette_and_without_faults_are_the_true_ones(scene, knowing):
    frame = scene.capture.frames[0]
    true = TrueSegmenter().segment(scene, frame, knowing)
    assert np.array_equal(SimulatedSegmenter(merge=0, stray=0).segment(scene, frame, knowing), true)
    spoilt = SimulatedSegmenter(merge=1, stray=0.05).segment(scene, frame, knowing)
    assert np.array_equal(spoilt > 0, true > 0)
    assert np.unique(spoilt).tolist() == list(range(spoilt.max() + 1))
    assert spoilt.max() < true.max()


@pytest.mark.parametrize(("encoder", "least"), [(TrueEncoder(), 1), (SimulatedEncoder(confuse=0.1), 0.7)])
def test_features_are_nearest_to_the_name_of_their_material(objects, context, encoder, least):
    right = []
    for scene, truth in objects:
        frame, names = scene.capture.frames[0], [part.material for part in truth.parts] + ["cheese", "cork"]
        rows, columns = np.nonzero((parts := truth.part_map(frame)) >= 0)
        features = encoder.encode_patches(scene, frame, np.c_[columns, rows], 4, replace(context, oracle=truth))
        nearest = (features @ encoder.encode_names(names, context).T).argmax(1)
        right.extend(np.take(names, nearest) == np.take(names, parts[rows, columns]))
    assert np.mean(right) >= least


def test_twins_are_marked_and_need_true_parts(scene, context):
    for twin in (SimulatedObserver(), SimulatedSegmenter(), SimulatedEncoder()):
        assert twin.simulates() and not twin.oracle_rung() and twin.at(context) is twin
        assert twin.at(replace(context, rung="observations")).oracle_rung() == "observations"
    with pytest.raises(SceneFailure, match="needs true parts"):
        SimulatedObserver().mass(scene, [], context)
