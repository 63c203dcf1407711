"""Writes a stage as Replica's release mesh with a Semantic-NeRF sequence."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from ..formats.mesh_ply import write_mesh_ply
from ..threads import thread_map
from .shapes import merge
from .stage import Stage


def write_replica(folder: Path, stage: Stage, names: list[str]) -> None:
    """The layout has no place for intrinsics: the stage's cameras must span 90 degrees, as Replica's do."""
    class_ids = [names.index(item.name) + 1 if item.name else -1 for item in stage.items]
    mesh = merge([item.mesh for item in stage.items])
    sizes = [len(item.mesh.faces if mesh.faces.shape[1] == 4 else item.mesh.triangles) for item in stage.items]
    object_ids = np.repeat(np.arange(len(sizes), dtype=np.uint16) + 1, sizes)
    (folder / "habitat").mkdir(parents=True)
    path = folder / "habitat/mesh_semantic.ply"
    write_mesh_ply(path, mesh.vertices, mesh.faces, mesh.vertex_colours(), per_face={"object_id": object_ids})
    classes = [{"id": index + 1, "name": name} for index, name in enumerate(names)]
    info = json.dumps({"classes": classes, "id_to_label": [-2, *class_ids]})
    (folder / "habitat/info_semantic.json").write_text(info, encoding="utf-8")

    sequence = folder / "Sequence_2"
    class_of_item = np.maximum([*class_ids, 0], 0).astype(np.uint8 if len(names) < 256 else np.uint16)

    def write_view(index: int) -> None:
        picture = stage.pictures[index]
        for kind, pixels in {
            "rgb": picture.colour,
            "depth": np.round(picture.depth * 1000).astype(np.uint16),
            "semantic_class": class_of_item[picture.mesh],
        }.items():
            (sequence / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(sequence / kind / f"{kind}_{index}.png", compress_level=1)

    list(thread_map(write_view, range(len(stage.pictures))))
    np.savetxt(sequence / "traj_w_c.txt", [np.linalg.inv(camera.world_to_camera).ravel() for camera in stage.cameras])
