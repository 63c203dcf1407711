"""`lifter-plus` against the lifter: seconds from masks to vertex labels, best of three, on simulated scenes.

Detection and training are the same on both sides, and are left out. The tabletops need YCB_ROOT.
"""

import os
import timeit
from dataclasses import replace

from inputs import NO_CACHE, room
from measure import row, seconds, table

from splatbench.bench.cache import workspace_cache
from splatbench.bench.protocol_file import load_protocol
from splatbench.datasets.replica import Replica
from splatbench.methods.contract import Context
from splatbench.methods.lifting.geometry import Geometry
from splatbench.methods.lifting.lifter import Lifter
from splatbench.methods.lifting.masks import FolderMasks
from splatbench.methods.lifting_plus.method import LifterPlus


def first_scene(name):
    """A protocol's lifter and lifter-plus, its first test scene, and that scene's detector masks."""
    protocol, cache = load_protocol(name), workspace_cache()
    methods, (dataset,) = {entry.name: entry.method for entry in protocol.entries}, protocol.splits["test"]
    case = protocol.task.case(dataset, dataset.scene_ids()[0], [methods["lifter"]])
    case = replace(case, scene=protocol.task.with_splat(case.scene, protocol.header.train, cache))
    context = Context(cache, oracle=protocol.task.answer_key(case, cache).oracle)
    return methods["lifter"], methods["lifter-plus"], case.scene, methods["lifter"].prepare(case.scene, context).masks


def paper_sized():
    split, source = room(1_500_000, 1_000_000, 300, 7)
    scene = Replica(root=split["root"], stride=1, classes=split["classes"]).scene("room")
    masks = FolderMasks(path=source["path"])
    return Lifter(masks=masks), LifterPlus(masks=masks), scene, masks.files(scene)


def compare(title, lifter, plus, scene, masks):
    def best(method):
        def label():
            method.predict(method.lift(Geometry(scene, scene.splat, NO_CACHE), masks))

        return min(timeit.repeat(label, number=1, repeat=3))

    *lifters, own = map(best, (lifter.revised(transfer="nearest"), lifter.revised(transfer="radius_vote"), plus))
    row(title, *map(seconds, (*lifters, own)), f"{own / min(lifters):.2f}")


if __name__ == "__main__":
    table("Time", "Simulated scene", "Lifter, `nearest`", "Lifter, `radius_vote`", "`lifter-plus`", "Times the faster")
    compare("Demo room", *first_scene("demo-semantic"))
    if os.environ.get("YCB_ROOT"):
        compare("Tabletop", *first_scene("ycb-tabletops"))
    compare("Paper-sized room", *paper_sized())
