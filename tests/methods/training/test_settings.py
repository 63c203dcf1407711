import subprocess
import sys

import pytest
from pydantic import ValidationError

from splatbench.methods.training import TrainSettings


def test_a_bare_name_is_a_preset_and_fields_override_it():
    assert TrainSettings.model_validate("lifter").recipe().iterations == 30_000
    recipe = TrainSettings(preset="physgs", sh_degree=0).recipe()
    assert (recipe.iterations, recipe.sh_degree) == (20_000, 0)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("quik", "did you mean 'quick'"),
        ({"iteration": 5}, "did you mean 'iterations'"),
        ({"holdout": 1}, "leaves none"),
        ({"iterations": 0}, "greater than"),
    ],
)
def test_bad_settings_are_named(given, message):
    with pytest.raises(ValidationError, match=message):
        TrainSettings.model_validate(given)


def test_settings_load_nothing_heavy_and_name_the_missing_extra():
    script = """
import sys
sys.modules["torch"] = sys.modules["numba"] = None
from splatbench.methods.training import TrainSettings
TrainSettings().check()
"""
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "InputError: training a splat needs torch" in error and "[train]" in error
