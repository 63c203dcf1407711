"""The mass of a captured object, as `result.json` and in words."""

from statistics import NormalDist
from typing import Any

import numpy as np

from ...methods.physics.contract import MassPrediction
from ...methods.physics.integration import measure
from ...methods.physics.mapping import MassMethod
from ...methods.physics.materials import Findings
from ...methods.physics.shape import Shape
from ...methods.physics_plus.method import Parts, PhysGSPlus
from ...methods.physics_plus.survey import Body

Weigher = MassMethod | PhysGSPlus

WHOLE_SCENE = (
    "this is a whole scene, which has no one mass. To weigh an object in it, give photos with a transparent "
    "background, masks of it in masks/, or a splat cropped to it (--set splat=FILE)"
)
NO_SCALE = (
    "the capture has no metric scale, so give one known length: the object's longest side in metres, as in "
    "--set length=0.25. If its lengths are metres already, --set metric=true"
)


def weigh(method: Weigher, shape: Shape, findings: Findings, scale: float) -> MassPrediction:
    if isinstance(method, MassMethod):
        return method.predict((findings, measure(shape, findings.points, method.volume).scaled(scale)))
    assert isinstance(findings, Parts)
    return method.predict((findings, Body.of(shape).scaled(scale)))


def summary(mass: MassPrediction, longest_side: float) -> dict[str, Any]:
    middle, ends, meaning = (mass.low + mass.high) / 2, None, None
    if stated := mass.uncertainty:
        reach = float(np.exp(NormalDist().inv_cdf(0.95) * np.sqrt(stated.aleatoric + stated.epistemic)))
        ends, meaning = [middle / reach, middle * reach], "90% interval"
    elif mass.low != mass.high:
        ends, meaning = [mass.low, mass.high], "range"
    volume = sum(row["volume_m3"] for row in mass.details["materials"])
    return {
        "mass_kg": middle,
        "interval_kg": ends,
        "interval": meaning,
        "volume_m3": volume,
        "longest_side_m": longest_side,
    }


def sentence(result: dict[str, Any], method: Weigher) -> str:
    if result["mass_kg"] is None:
        return f"No mass: {result['no_mass']}."
    ends = " ({} {:.3g} to {:.3g})".format(result["interval"], *result["interval_kg"]) if result["interval"] else ""
    caveat = f" The {result['interval']} is of the materials' values, and holds no error of shape." if ends else ""
    if isinstance(method, PhysGSPlus):
        caveat = "" if method.calibrate and method.calibration else " Neither is calibrated on objects of known mass."
    size = (
        f"{1000 * result['volume_m3']:.3g} litres of material, with a longest side of {result['longest_side_m']:.3g} m"
    )
    return f"Mass: {result['mass_kg']:.3g} kg{ends}, in {size}.{caveat}"
