"""Mesh PLYs with their vertices and faces in the file's order, which mesh libraries don't keep."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from plyfile import PlyData

from ..errors import InputError
from .ply import read_ply, read_ply_header, scalar_fields

_CORNER_LISTS = ("vertex_indices", "vertex_index")
_PLY_TYPES = {"float32": "float", "uint8": "uchar", "uint16": "ushort", "int32": "int"}


def check_mesh(path: Path, *, vertex: str | None = None, face: str | None = None) -> int:
    """Check the header for vertices, faces and a further property of either. Returns the number of vertices."""
    ply = read_ply_header(path)
    for element, names in (("vertex", ("x", "y", "z", vertex)), ("face", (face,))):
        if absent := [name for name in names if name and name not in scalar_fields(ply, element)]:
            raise InputError(f"{path}: its {element} element has no property '{absent[0]}'")
    if vertex is None:  # A file that is read for its vertex labels needs no faces.
        _corner_list(path, ply)
    return ply["vertex"].count


def _corner_list(path: Path, ply: PlyData) -> str:
    names = [field.name for field in ply["face"].properties] if "face" in ply and ply["face"].count else []
    if found := next((name for name in _CORNER_LISTS if name in names), None):
        return found
    raise InputError(f"{path}: has no faces: it is a point cloud or a splat, not a mesh")


def read_vertices(path: Path) -> np.ndarray:
    """(V, 3) float32."""
    ply = read_ply(path)
    if not set(scalar_fields(ply)) >= {"x", "y", "z"}:
        raise InputError(f"{path}: has no vertices with x, y and z")
    vertices = np.array(structured_to_unstructured(ply["vertex"].data[["x", "y", "z"]]), np.float32, order="C")
    if broken := int((~np.isfinite(vertices)).any(axis=1).sum()):
        raise InputError(f"{path}: {broken:,} vertices have no finite position")
    return vertices


def read_faces(path: Path) -> np.ndarray:
    """(F, corners) int32. Among faces of mixed sizes, a smaller one repeats its last corner."""
    ply = read_ply(path)
    faces = ply["face"].data[_corner_list(path, ply)]
    if faces.dtype == object:
        sizes = np.fromiter(map(len, faces), np.intp, len(faces))
        if not 3 <= sizes.min() <= sizes.max() <= 16:
            raise InputError(f"{path}: a face must have from 3 to 16 corners")
        corners = np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
        faces = np.concatenate(faces)[(sizes.cumsum() - sizes)[:, None] + corners]
    if faces.ndim != 2 or faces.shape[1] < 3:
        raise InputError(f"{path}: its faces have fewer than 3 corners")
    if faces.min() < 0 or faces.max() >= ply["vertex"].count:
        raise InputError(f"{path}: a face names a vertex that is not among its {ply['vertex'].count:,}")
    return np.array(faces, np.int32, order="C")


def read_ids(path: Path, element: str, name: str) -> np.ndarray:
    """A whole-number property of every vertex or face."""
    return np.array(read_ply(path)[element].data[name], np.int64)


def write_mesh_ply(
    path: Path,
    vertices: np.ndarray,
    faces: np.ndarray,
    colours: np.ndarray,
    *,
    per_vertex: Mapping[str, np.ndarray] | None = None,
    per_face: Mapping[str, np.ndarray] | None = None,
) -> None:
    """Binary, and without plyfile, which writes lists one face at a time."""
    per_face = per_face or {}
    columns = dict(zip("xyz", vertices.astype(np.float32).T, strict=True))
    columns |= dict(zip(("red", "green", "blue"), colours.round().astype(np.uint8).T, strict=True))
    columns |= per_vertex or {}
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    header += [f"property {_PLY_TYPES[column.dtype.name]} {name}" for name, column in columns.items()]
    header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    header += [f"property {_PLY_TYPES[column.dtype.name]} {name}" for name, column in per_face.items()]
    face_columns = [np.full(len(faces), faces.shape[1], np.uint8), *faces.astype(np.int32).T, *per_face.values()]
    tables = [np.rec.fromarrays(table) for table in (list(columns.values()), face_columns)]
    body = b"".join(table.astype(table.dtype.newbyteorder("<")).tobytes() for table in tables)
    path.write_bytes("\n".join([*header, "end_header\n"]).encode() + body)
