"""`lifter-plus` against the lifter, on simulated scenes: ablations, fused meshes, CPU time and a large room.

Optional arguments pick from: ablations, fused, time, large. The tabletops need YCB_ROOT, and `fused` the extra open3d.
"""

import os
import sys
import time
import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from scale import room
from scipy.spatial import KDTree

from splatbench.bench.cache import workspace_cache
from splatbench.bench.protocol_file import load_protocol
from splatbench.datasets.formats.mesh_ply import read_faces, write_mesh_ply
from splatbench.datasets.geometry.mesh import area_normals, interpolate, triangulate, unit_vectors
from splatbench.datasets.replica import Replica
from splatbench.datasets.semantic import UNANNOTATED
from splatbench.datasets.workspace import home
from splatbench.methods.contract import Context
from splatbench.methods.lifting.geometry import Geometry
from splatbench.methods.lifting.lifter import Lifter
from splatbench.methods.lifting.masks import FolderMasks
from splatbench.methods.lifting_plus.method import LifterPlus

ABLATIONS = (
    {},
    {"visibility_power": 0},
    {"centre_vote": False},
    {"smoothing": 0},
    {"smoothing": 1},
    {"smoothing": 12},
    {"transfer": "radius_vote"},
    {"transfer": "nearest"},
)
LIFTERS = [{"transfer": name, "beta": beta} for name in ("nearest", "radius_vote") for beta in (0.5, 0.7, 0.9)]
NO_CACHE = SimpleNamespace(arrays=lambda step, *arguments: step(*arguments), track=lambda items, *_: items)


def validation(name):
    """The protocol's lifter and lifter-plus, and each validation scene's answer key and detector masks."""
    protocol, cache, scenes = load_protocol(name), workspace_cache(), []
    methods = {entry.name: entry.method for entry in protocol.entries}
    (dataset,) = protocol.splits["validation"]
    for scene in dataset.scene_ids():
        case = protocol.task.case(dataset, scene, [methods["lifter"]])
        case = replace(case, scene=protocol.task.with_splat(case.scene, protocol.header.train, cache))
        key = protocol.task.answer_key(case, cache)
        scenes.append((key, methods["lifter"].prepare(case.scene, Context(cache, oracle=key.oracle)).masks))
    return methods["lifter"], methods["lifter-plus"], scenes


def print_scores(method, variants, scenes):
    for settings in variants:
        variant, scores = method.revised(**settings), []
        for key, detected in scenes:
            geometry = Geometry(key.scene, key.scene.splat, workspace_cache())
            predictions = (variant.predict(variant.lift(geometry, masks)) for masks in (key.oracle.masks, detected))
            counts = [key.count(prediction)[key.scored] for prediction in predictions]
            scores.append([np.mean(one[:, 0] / one.sum(1)) for one in counts])
        annotation, detector = np.mean(scores, axis=0)
        print(f"{type(method).__name__:12}{settings!s:44}annotation {annotation:.3f}  detector {detector:.3f}")


def fused(key):
    """The visible surface as a scanner would give it: a Poisson reconstruction that joins whatever touches."""
    import open3d

    rng, vertices, faces = np.random.default_rng(0), key.scene.vertices(), triangulate(read_faces(key.scene.mesh))
    low, high = vertices[key.labels >= 0].min(0) - 0.08, vertices[key.labels >= 0].max(0) + 0.08
    faces = faces[((key.labels != UNANNOTATED) & ((vertices > low) & (vertices < high)).all(1))[faces].all(1)]
    normals = area_normals(vertices, faces).astype(float)
    areas = np.linalg.norm(normals, axis=1)
    chosen = rng.choice(len(faces), 200_000, p=areas / areas.sum())
    points = interpolate(vertices, faces[chosen], rng.dirichlet((1, 1, 1), len(chosen))).astype(float)
    voxel, vectors = 1.1 * np.ptp(points, axis=0).max() / 2**8, open3d.utility.Vector3dVector
    cloud = open3d.geometry.PointCloud(vectors(points + rng.normal(0, 0.1 * voxel, points.shape)))
    cloud.normals = vectors(unit_vectors(normals[chosen]))
    mesh, _ = open3d.geometry.TriangleMesh.create_from_point_cloud_poisson(cloud, depth=8, n_threads=1)
    distances, nearest = KDTree(points).query(np.asarray(mesh.vertices), distance_upper_bound=1.5 * voxel)
    mesh.remove_vertices_by_mask(np.isinf(distances))
    labels = key.labels[faces[chosen[nearest[np.isfinite(distances)]], 0]]
    path = home() / f"fused-{key.scene.id}.ply"
    write_mesh_ply(path, np.asarray(mesh.vertices), np.asarray(mesh.triangles), np.zeros((len(labels), 3)))
    sizes = np.bincount(labels[labels >= 0], minlength=len(key.sizes))
    return replace(key, scene=replace(key.scene, mesh=path), labels=labels, sizes=sizes)


def cpu_seconds(method, scene, masks):
    start = time.process_time()
    method.predict(method.lift(Geometry(scene, scene.splat, NO_CACHE), masks))
    return time.process_time() - start


def large():
    split, source = room(1_500_000, 1_000_000, 300, 7)
    scene = Replica(root=split["root"], stride=1, classes=split["classes"]).scene("room")
    masks = FolderMasks(path=source["path"])
    for kind, transfer in ((Lifter, "nearest"), (Lifter, "radius_vote"), (LifterPlus, "surface")):
        tracemalloc.start()
        seconds = cpu_seconds(kind(masks=masks, transfer=transfer), scene, masks.files(scene))
        peak = tracemalloc.get_traced_memory()[1] / 2**30
        tracemalloc.stop()
        print(f"Large room, {kind.__name__}, {transfer}: {seconds:.1f} CPU seconds, {peak:.2f} GB of arrays")


def main():
    parts = set(sys.argv[1:] or ("ablations", "fused", "time", "large"))
    protocols = ["demo-semantic", "ycb-tabletops"] if os.environ.get("YCB_ROOT") else ["demo-semantic"]
    for name in protocols if parts - {"large"} else ():
        lifter, plus, scenes = validation(name)
        if "ablations" in parts:
            print(f"{name}: validation mIoU")
            print_scores(lifter, LIFTERS, scenes)
            print_scores(plus, ABLATIONS, scenes)
        if "fused" in parts:
            print(f"{name}: validation mIoU on fused meshes")
            scans = [(fused(key), masks) for key, masks in scenes]
            print_scores(lifter, LIFTERS, scans)
            print_scores(plus, ({}, {"smoothing": 0}, {"smoothing": 12}), scans)
        for method in (lifter, lifter.revised(transfer="radius_vote"), plus) if "time" in parts else ():
            best = [min(cpu_seconds(method, key.scene, masks) for _ in range(3)) for key, masks in scenes]
            print(f"{name}, {type(method).__name__}, {method.transfer}: {np.mean(best):.3f} CPU seconds a scene")
    if "large" in parts:
        large()


if __name__ == "__main__":
    main()
