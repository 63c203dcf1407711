import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from splatbench.methods.observers.contract import Observation, Range, Usage
from splatbench.methods.observers.materials import SHIPPED_TABLE, read_materials
from splatbench.methods.physics_plus.calibration import UNMODELLED, fit_calibration
from splatbench.methods.physics_plus.fusion import believe, material_chances
from splatbench.methods.physics_plus.method import Parts, PhysGSPlus
from splatbench.methods.physics_plus.questions import Fit, choose_masks, choose_views, match_parts, spread
from splatbench.methods.physics_plus.survey import Body

OBJECTS = {"dataset": "synthetic-objects", "seed": 1, "count": 3, "views": 10, "size": 96}


def answer(material="wood", confidence=0.8, density=600, thickness=0.002):
    values = {"density": density, "thickness": thickness}
    return Observation(0, 1, material, confidence, {name: Range(0.8 * at, 1.2 * at) for name, at in values.items()})


def test_masks_that_share_no_sample_are_matched_and_a_merged_mask_is_not_asked_about():
    # Twelve views walk round a ring. The part is one half of each cell of it, and view 0 merges both parts.
    place, part = np.arange(2400) // 200, np.arange(2400) % 2
    sees = [(place - view) % 12 < 5 for view in range(12)]
    masks = [(0, sees[0])] + [(view, sees[view] & (part == which)) for view in range(1, 12) for which in (0, 1)]
    seen, shown = np.float32([sees[view] for view, _ in masks]).T, np.float32([mask for _, mask in masks]).T
    found = match_parts(seen, shown)
    assert len(set(found)) == len(set(zip(found, part, strict=True))) == 2
    fit = Fit.of(shown, found, np.where(part, 3.0, 1.0))
    for chosen in choose_masks(fit, 2), choose_views(fit, np.array([view for view, _ in masks]), 1):
        assert sorted(fit.part[chosen]) == sorted(set(found))
        assert 0 not in chosen


def test_the_next_view_shows_what_the_others_lack_and_a_picture_has_at_most_twelve_numbers():
    # Views 0 and 1 show the same 15 parts, and view 2 the last one alone.
    parts, views = np.r_[:15, :15, 15], np.r_[[0] * 15, [1] * 15, 2]
    areas = np.r_[[0.01] * 3, np.ones(12), 5]
    fit = Fit.of(np.eye(16)[:, parts], np.arange(16), areas)
    assert choose_views(fit, views, 2) == [*range(3, 15), 30]
    assert len(choose_views(fit, views, 10)) == 25


def test_a_part_without_an_answer_joins_the_nearest_one_with():
    points = np.arange(5.0)[:, None] * [1, 0, 0]
    assert spread(np.array([2, -1, 4, 4, 7]), [2, 7], points * [[1], [1], [0.5], [1], [1]]).tolist() == [0, 0, 0, 1, 1]


def test_repeated_looks_are_not_independent():
    # Independent, the odds would be 9 ** 3 against 9. Four looks count as 1.6.
    chances = material_chances([answer("wood", 0.5)] * 3 + [answer("metal", 0.5)])
    assert chances["wood"] / chances["metal"] == pytest.approx(9 ** (2 * 1.6 / 4))
    one, many = (believe([answer()] * looks, 1, 1, {}, True).likeliest.density.variance for looks in (1, 1000))
    assert many == pytest.approx(one / 2, rel=0.01)


def test_what_the_confidence_leaves_goes_to_the_tables_other_materials():
    table = read_materials(SHIPPED_TABLE, ("density", "thickness"))
    chances = material_chances([answer("foam", 0.3)], table)
    assert chances == pytest.approx({name: 0.3 if name == "foam" else 0.7 / 11 for name in table})
    guess, sure = (believe([answer("foam", one, 50, 0.05)], 1, 0.01, table, True) for one in (0.2, 0.99))
    guessed, known = (np.median(belief.draw()[1]) for belief in (guess, sure))
    assert known == pytest.approx(50 * 0.01, rel=0.2)
    assert guessed > 4 * known
    assert guess.likeliest.material == "foam"


def test_the_table_does_not_overrule_a_part_that_is_far_from_typical():
    table = read_materials(SHIPPED_TABLE, ("density", "thickness"))
    veneer = believe([answer("wood", 0.99, 600, 0.002)] * 2, 1, 0.5, table, True)  # The table has 10 to 30 mm.
    assert 0.002 < np.exp(veneer.likeliest.thickness.mean) < 0.003


def test_a_dozen_objects_show_that_an_observer_is_useless():
    rng = np.random.default_rng(0)
    mass, room, area = np.exp(rng.normal([[0], [-6], [-2]], 1, (3, 1000)))
    true, readings = 4 * area * np.exp(rng.normal(0, 0.3, 1000)), np.c_[mass, room, area, np.full(1000, 0.1)]
    fitted = fit_calibration(readings[:12], true[:12])
    assert np.abs(np.log(true / mass) - [fitted.shift(*row) for row in readings[:, :3]]).mean() < 0.35


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(1e-5, 1), st.floats(1e-4, 0.3), st.floats(0.01, 1))
def test_no_part_holds_more_than_its_room(thickness, room, confidence):
    belief = believe([answer(thickness=thickness), answer("metal", confidence)], 2, room, {}, True)
    volumes, masses = belief.draw()
    assert 0 < volumes.min() <= volumes.max() <= room * (1 + 1e-12)
    assert np.isfinite(masses).all()


@pytest.mark.parametrize("noise", [0.3, 1.0])
def test_calibration_recovers_a_known_bias_and_covers_nine_in_ten(noise):
    rng = np.random.default_rng(0)
    mass, room, area = np.exp(rng.normal([[0], [-6], [-2]], 1, (3, 4000)))
    true = 30 * mass * (room / mass) ** 0.5 * (area / mass) ** 0.3 * np.exp(rng.normal(0, noise, 4000))
    readings = np.c_[mass, room, area, np.full(4000, 0.1)]
    fitted = fit_calibration(readings[:300], true[:300])
    assert (fitted.fill, fitted.skin, fitted.size) == pytest.approx((0.5, 0.3, 0), abs=0.15)
    errors = np.log(true / mass) - [fitted.shift(*row) for row in readings[:, :3]]
    assert 0.87 < np.mean(np.abs(errors) < 1.645 * np.sqrt(fitted.widen * (0.1 + UNMODELLED))) < 0.93


def test_it_would_make_a_fifth_of_the_calls(bench, write_protocol):
    asking = {"segmenter": "truth", "observer": {"use": "openai", "base_url": "http://127.0.0.1:9/v1", "model": "none"}}
    plus = asking | {"use": "physgs-plus", "calibrate": False}
    methods = {"physgs": asking, "physgs-plus": plus, "single": plus | {"numbered": False}}
    outcome = bench("run", write_protocol(task="mass", splits={"test": OBJECTS}, methods=methods), "--dry-run")
    calls = {name: int(new) for name, new in re.findall(r"(\S+): 0 stored, (\d+) new", outcome.out)}
    assert 3 <= calls["physgs-plus"] == calls["single"] <= calls["physgs"] / 5
    assert f"in all: {calls['physgs'] + calls['physgs-plus']} new" in outcome.out  # Single parts are PhysGS's too.


def test_it_is_fitted_inside_folds_for_what_is_selected_and_not_on_oracle_rungs(bench, write_protocol):
    plus = {"use": "physgs-plus", "segmenter": "simulated", "observer": {"use": "simulated", "confuse": 0.9}}
    methods = {"fitted": plus | {"priors": False}, "selected": plus | {"select": {"priors": [False]}}}
    methods["plain"] = methods["fitted"] | {"calibrate": False}
    outcome = bench("run", write_protocol(task="mass", folds=3, splits={"test": OBJECTS}, methods=methods))
    assert outcome.status == 0, outcome.err
    fitted, selected, plain = map(outcome.values, methods)
    assert selected["alde"] == fitted["alde"] != plain["alde"]
    assert fitted["alde_materials"] == plain["alde_materials"] < 0.1


def predicted(answers, **settings):
    """For a square metre that is cut evenly among these answers, and has 10 litres of room."""
    part = np.arange(60) % len(answers)
    parts = Parts(points=np.zeros((60, 3)), usage=Usage(), details={}, part=part, answers=[(one,) for one in answers])
    method = PhysGSPlus(observer="truth", segmenter="truth", **settings)
    return method.predict((parts, Body(np.full(60, 1 / 60), np.full(60, 0.01 / 60))))


def test_cutting_a_part_into_many_changes_neither_the_mass_nor_its_doubt():
    whole, cut = (predicted([answer("paper", 0.7, 700, 0.001)] * count) for count in (1, 30))
    assert (cut.low, cut.uncertainty.epistemic) == pytest.approx((whole.low, whole.uncertainty.epistemic))


def test_calibration_scales_the_masses_and_leaves_the_volumes_within_the_object():
    plain, raised = (predicted([answer(thickness=0.05)], calibration={"offset": np.log(by)}) for by in (1, 3))
    (before,), (after,) = plain.details["materials"], raised.details["materials"]
    assert after["mass_kg"] == pytest.approx(3 * before["mass_kg"]) == raised.low
    assert after["volume_m3"] == before["volume_m3"] <= 0.01


def test_one_answer_that_claims_certainty_loses_to_four_confident_ones():
    assert material_chances([answer("metal", 1)] + [answer("wood", 0.95)] * 4)["wood"] > 0.9
