"""Training, and the physics methods after their models, with the reading of their files."""

from dataclasses import replace
from uuid import uuid4

import numpy as np
from inputs import NO_CACHE, photographed_object

from splatbench.bench.cache import StepCache
from splatbench.datasets import write_splat
from splatbench.datasets.splat_file import SplatFile
from splatbench.methods.contract import Context
from splatbench.methods.physics.carving import carve, padded_box
from splatbench.methods.physics.physgs import GaussianPropertyMass, PhysGSMass
from splatbench.methods.physics.shape import CARVING_STEP, SOURCE_VOXEL, Shape
from splatbench.methods.training import TrainSettings, train

SIMULATED = {"observer": "simulated", "segmenter": "simulated"}


def training(factor, folder):
    """`train` | 200 steps on photos of **25,000** pixels"""
    capture = photographed_object()[0].capture
    settings = TrainSettings(iterations=200, resolution=round((25_000 * factor) ** 0.5), device="cpu")
    return lambda: train(capture, settings, folder / "splat.ply", folder)


def carving(factor, folder):
    """Carving | 30 views, **the published** number of nodes"""
    scene, _ = photographed_object()
    shape = Shape.of(scene, "cloud", NO_CACHE)
    views, box = [shape.view(frame) for frame in scene.capture.frames], padded_box(shape.sample(SOURCE_VOXEL))
    return lambda: carve(box, CARVING_STEP * shape.unit / factor ** (1 / 3), views, 0.05 * shape.unit)


def _weighing(factor, folder, kind, **settings):
    scene, truth = photographed_object()
    scene = replace(scene, capture=replace(scene.capture, frames=scene.capture.frames[:: 10 // factor]))
    asked = PhysGSMass(**SIMULATED, views=30).ask(scene, Context(StepCache(folder), oracle=truth.parts))
    shape = Shape.of(scene, "cloud", NO_CACHE)
    write_splat(folder / "splat.ply", replace(shape.gaussians[np.zeros(len(shape.points), int)], means=shape.points))
    scene = replace(scene, splat=SplatFile(folder / "splat.ply"))
    method = type("Answered", (kind,), {"ask": lambda *_: asked})(**SIMULATED, **settings)
    return lambda: method.predict(method.prepare(scene, Context(StepCache(folder / uuid4().hex))))


def fusion(factor, folder):
    """`physgs`: fusion, carving and the mass | **3** views of 1024 x 1024, 100,000 points"""
    return _weighing(factor, folder, PhysGSMass)


def fusion_in_a_solid(factor, folder):
    """The same with `volume: solid` | **3** views"""
    return _weighing(factor, folder, PhysGSMass, volume="solid")


def fusion_on_a_splat(factor, folder):
    """The same on 100,000 Gaussians | **3** views"""
    return _weighing(factor, folder, PhysGSMass, geometry="splat")


def majority_vote(factor, folder):
    """`gaussian-property`, likewise | **3** views"""
    return _weighing(factor, folder, GaussianPropertyMass)


STAGES = training, carving, fusion, fusion_in_a_solid, fusion_on_a_splat, majority_vote
