"""From a splat and its masks to labelled vertices. Files are read beforehand, apart from the masks."""

from dataclasses import replace
from functools import cache

from inputs import NO_CACHE, PAPER_GRID, untuned_room

from splatbench.bench.protocol import candidates
from splatbench.methods.lifting.geometry import Geometry
from splatbench.methods.lifting.lifter import Lifter
from splatbench.methods.lifting.masks import FolderMasks
from splatbench.methods.lifting_plus.method import LifterPlus
from splatbench.methods.splat import render


@cache
def lifted_by(kind, factor):
    """A method, and a function that gives its evidence with nothing else remembered."""
    room = untuned_room(factor)
    method = kind(masks=FolderMasks(path=room.masks))
    lifted = method.lift(Geometry(room.scene, room.scene.splat, NO_CACHE), method.masks.files(room.scene))

    def afresh():
        geometry = Geometry(room.scene, room.scene.splat, NO_CACHE)
        geometry.gaussians, geometry.vertices = lifted.geometry.gaussians, lifted.geometry.vertices
        return replace(lifted, geometry=geometry, links={})

    return method, afresh


def rendering(factor, folder):
    """`render` | **100,000** Gaussians, 4 views"""
    scene = untuned_room(factor).scene
    gaussians = scene.splat.read()
    return lambda: [render(gaussians, camera) for camera in scene.capture.cameras[:4]]


def evidence(factor, folder):
    """`accumulate_evidence`, with reading the masks | **100,000** Gaussians, 12 views"""
    room = untuned_room(factor)
    method, geometry = Lifter(masks=FolderMasks(path=room.masks)), Geometry(room.scene, room.scene.splat, NO_CACHE)
    masks, _ = method.masks.files(room.scene), geometry.gaussians
    return lambda: method.lift(geometry, masks)


def hysteresis(factor, folder):
    """Hysteresis | **100,000** Gaussians"""
    method, afresh = lifted_by(Lifter, factor)
    return lambda: method.select_all(afresh())


def _transfer(factor, operator):
    method, afresh = lifted_by(Lifter, factor)
    method, selected = method.revised(transfer=operator), method.select_all(afresh())
    return lambda: method.to_vertices(afresh().geometry, selected)


def nearest_transfer(factor, folder):
    """Transfer by `nearest` | **100,000** Gaussians and vertices"""
    return _transfer(factor, "nearest")


def radius_vote(factor, folder):
    """Transfer by `radius_vote` | **100,000** Gaussians and vertices"""
    return _transfer(factor, "radius_vote")


def reference(factor, folder):
    """The reference's labels | **100,000** Gaussians and vertices"""
    room, (_, afresh) = untuned_room(factor), lifted_by(Lifter, factor)
    labels = room.truth.vertex_labels(room.scene)
    return lambda: afresh().geometry.reference(labels, 0.1)


def sweep(factor, folder):
    """The 130 candidates of a sweep | **100,000** Gaussians and vertices"""
    method, afresh = lifted_by(Lifter, factor)
    methods = [method.revised(**values) for values in candidates(PAPER_GRID)]

    def predict_all():
        lifted = afresh()
        for one in methods:
            one.predict(lifted)

    return predict_all


def lifter_plus(factor, folder):
    """`lifter-plus`, from evidence to vertices | **100,000** Gaussians and vertices"""
    method, afresh = lifted_by(LifterPlus, factor)
    return lambda: method.predict(afresh())


STAGES = rendering, evidence, hysteresis, nearest_transfer, radius_vote, reference, sweep, lifter_plus
