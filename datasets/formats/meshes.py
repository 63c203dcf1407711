"""Textured meshes of single objects, through trimesh."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ..geometry.mesh import Mesh

MESH_SUFFIXES = (".glb", ".obj", ".ply")


def find_meshes(folder: Path) -> dict[str, Path]:
    """A folder's meshes by name: `<name>.glb|obj|ply`, or the one such file in a subfolder `<name>/`."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder of meshes")
    found: dict[str, Path] = {}
    for path in sorted([*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")]):
        if path.suffix.lower() in MESH_SUFFIXES and path.is_file():
            name = path.stem if path.parent == folder else path.parent.name
            if found.setdefault(name, path) != path:
                raise InputError(f"{found[name]} and {path} would both be the mesh '{name}': keep one")
    if not found:
        raise InputError(f"{folder} holds no mesh ({', '.join(MESH_SUFFIXES)})")
    return found


def read_mesh(path: Path) -> Mesh:
    """A GLB, OBJ or PLY as one mesh with its texture or colours, in the file's own axes and units."""
    import trimesh
    from trimesh.visual import TextureVisuals

    try:
        loaded = trimesh.load_mesh(path, process=False)
    except Exception as error:  # trimesh lets the errors of each format's parser through.
        raise InputError(f"{path} can't be read as a mesh: {error}") from error
    vertices, faces = np.asarray(loaded.vertices), np.asarray(loaded.faces)
    if not len(faces) or not np.isfinite(vertices).all() or not 0 <= faces.min() <= faces.max() < len(vertices):
        raise InputError(f"{path} is not a mesh: it has no faces, or faces without finite vertices")
    visual = loaded.visual
    if not isinstance(visual, TextureVisuals):
        return Mesh(vertices, faces, np.asarray(visual.vertex_colors, np.float32)[:, :3])  # pyright: ignore
    image = getattr(visual.material, "baseColorTexture", None) or getattr(visual.material, "image", None)
    if image is None or visual.uv is None:
        return Mesh(vertices, faces, np.tile(np.float32(visual.material.main_color[:3]), (len(vertices), 1)))
    return Mesh(vertices, faces, uv=np.asarray(visual.uv, np.float32), texture=np.asarray(image.convert("RGB")))
