"""`lifter-plus` with each part taken away, on the simulated test scenes, with paired intervals.

Optional arguments pick from: ablations, fused. The tabletops need YCB_ROOT, and `fused` the extra open3d.
"""

import os
import sys
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from splatbench.bench.cache import workspace_cache
from splatbench.bench.protocol_file import load_protocol
from splatbench.datasets.formats.mesh_ply import read_faces, write_mesh_ply
from splatbench.datasets.geometry.mesh import area_normals, interpolate, triangulate, unit_vectors
from splatbench.datasets.semantic import UNANNOTATED
from splatbench.datasets.workspace import home
from splatbench.methods.contract import Context
from splatbench.methods.lifting.geometry import Geometry
from splatbench.metrics.paired import ALPHA, paired_difference
from splatbench.metrics.statistics import Mean

ABLATIONS = (
    {"equal_views": False},
    {"rename": False},
    {"visibility_power": 0},
    {"centre_vote": False},
    {"smoothing": 0},
    {"transfer": "radius_vote"},
    {"transfer": "radius_vote", "rename": False},
)
LIFTERS = [{"transfer": name, "beta": beta} for name in ("nearest", "radius_vote") for beta in (0.5, 0.7, 0.9)]
ROOMS, FUSED_SCENES = 24, 8


def held_out(name):
    """The protocol's lifter and lifter-plus, and each test scene's answer key and detector masks."""
    protocol = load_protocol(name, [f"splits.test.count={ROOMS}"] if name == "demo-semantic" else [])
    methods, cache, scenes = {entry.name: entry.method for entry in protocol.entries}, workspace_cache(), []
    (dataset,) = protocol.splits["test"]
    for scene in dataset.scene_ids():
        case = protocol.task.case(dataset, scene, [methods["lifter"]])
        case = replace(case, scene=protocol.task.with_splat(case.scene, protocol.header.train, cache))
        key = protocol.task.answer_key(case, cache)
        scenes.append((key, methods["lifter"].prepare(case.scene, Context(cache, oracle=key.oracle)).masks))
    return methods["lifter"], methods["lifter-plus"], scenes


def scores(method, scenes):
    """(2, scenes) mIoU, with annotation masks and with the detector's."""
    found = []
    for key, detected in scenes:
        geometry = Geometry(key.scene, key.scene.splat, workspace_cache())
        predictions = (method.predict(method.lift(geometry, masks)) for masks in (key.oracle.masks, detected))
        counts = [key.count(prediction)[key.scored] for prediction in predictions]
        found.append([np.mean(one[:, 0] / one.sum(1)) for one in counts])
    return np.transpose(found)


def print_table(title, lifter, plus, ablations, scenes):
    whole = scores(plus, scenes)
    rows = {f"`{str(one)[1:-1].lower()}`".replace("'", ""): scores(plus.revised(**one), scenes) for one in ablations}
    lifters = np.array([scores(lifter.revised(**one), scenes) for one in LIFTERS])
    rows["The lifter, at its best"] = lifters[lifters.mean(2).argmax(0), [0, 1]]
    print(f"\n| {title}, {len(scenes)} simulated scenes | Annotation masks | Detector masks |\n|-|-|-|")
    print("| `lifter-plus` | {:.3f} | {:.3f} |".format(*whole.mean(1)))
    for name, row in rows.items():
        gaps = [paired_difference(Mean(one), Mean(other), None) for one, other in zip(row, whole, strict=True)]
        cells = ["{:+.3f} [{:+.3f}, {:+.3f}]".format(gap.value, *gap.interval(ALPHA)) for gap in gaps]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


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


if __name__ == "__main__":
    parts = sys.argv[1:] or ("ablations", "fused")
    for name in ["demo-semantic", "ycb-tabletops"] if os.environ.get("YCB_ROOT") else ["demo-semantic"]:
        lifter, plus, scenes = held_out(name)
        if "ablations" in parts:
            print_table(name, lifter, plus, ABLATIONS, scenes)
        if "fused" in parts:
            scans = [(fused(key), masks) for key, masks in scenes[:FUSED_SCENES]]
            print_table(f"{name}, fused meshes", lifter, plus, [{"smoothing": 0}], scans)
