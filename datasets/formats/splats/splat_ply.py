"""The Inria PLY and its relatives: any SH degree, 2DGS, Mip-Splatting, and nerfstudio's plain colours."""

import math
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from plyfile import PlyData, PlyElement, PlyListProperty

from ...errors import InputError
from ...gaussians import Gaussians, sh_of_colours
from ...threads import thread_map
from ..ply import read_ply, scalar_fields, unit_colours, write_vertices
from ..text import read_start
from .stored_splat import activate, harmless

_MEANS = ["x", "y", "z"]
_QUATS = [f"rot_{i}" for i in range(4)]
_SCALES = [f"scale_{i}" for i in range(3)]
_BLOCK_ROWS = 16384
IN_WORLD_FRAME = "splatbench: in the scene's frame"
"""A header comment. It keeps a dataparser_transforms.json in the same folder from being applied to our own files."""


def sh_fields(rest: int) -> list[str]:
    """The fields of a flattened (coefficients, 3) array. In the file, `f_rest` runs channel by channel."""
    per_channel = rest // 3
    higher = [f"f_rest_{channel * per_channel + k}" for k in range(per_channel) for channel in range(3)]
    return ["f_dc_0", "f_dc_1", "f_dc_2", *higher]


def count_rest_fields(path: Path, fields: list[str]) -> int:
    rest = {field for field in fields if field.startswith("f_rest_")}
    if len(rest) != 3 * (math.isqrt(len(rest) // 3 + 1) ** 2 - 1) or rest != set(sh_fields(len(rest))[3:]):
        raise InputError(f"{path}: its {len(rest)} f_rest fields fit no SH degree (f_rest_0 on: 9, 24, 45, 72...)")
    return len(rest)


def check_splat_ply(path: Path, header: PlyData) -> str:
    """The kind of splat that a PLY header announces."""
    fields = scalar_fields(header)
    if "f_anchor_feat_0" in fields:  # They have an opacity, scales and a rotation too.
        raise InputError(f"{path}: holds Scaffold-GS anchors, not Gaussians; export those that its network makes")
    needed = [*_MEANS, "opacity", *_SCALES[:2], *_QUATS, *(sh_fields(0) if "f_dc_0" in fields else [])]
    if absent := [field for field in needed if field not in fields]:
        if "face" in header and header["face"].count:
            raise InputError(f"{path}: this is a mesh ({header['face'].count:,} faces), not a Gaussian splat")
        if absent[0] == "opacity" and {"scale_0", "rot_0"}.isdisjoint(fields):
            raise InputError(f"{path}: this is a point cloud, not a Gaussian splat: it has no scales or rotations")
        raise InputError(f"{path}: not a Gaussian splat: its vertices lack {', '.join(absent)}")
    count_rest_fields(path, fields)
    return "Inria PLY" if "scale_2" in fields else "2DGS PLY"


def is_in_world_frame(path: Path) -> bool:
    return IN_WORLD_FRAME.encode() in read_start(path, 4096)


def gather(element: PlyElement, groups: list[list[str]]) -> list[np.ndarray]:
    """A float32 matrix for each group of fields, in one pass over the file in blocks that stay in the cache."""
    rows = np.asarray(element.data)[[p.name for p in element.properties if not isinstance(p, PlyListProperty)]]
    outputs = [np.empty((len(rows), len(group)), np.float32) for group in groups]
    names = list(rows.dtype.names or ())
    columns = [np.array([names.index(field) for field in group], np.intp) for group in groups]
    all_floats = rows.dtype == np.dtype([(name, np.float32) for name in names])

    def copy(start: int) -> None:
        block = rows[start : start + _BLOCK_ROWS]
        with np.errstate(over="ignore", invalid="ignore"):
            matrix = block.view(np.float32) if all_floats else structured_to_unstructured(block, np.float32)
        matrix = np.require(matrix, requirements=("A", "C")).reshape(len(block), -1)
        for output, chosen in zip(outputs, columns, strict=True):
            matrix.take(chosen, axis=1, out=output[start : start + _BLOCK_ROWS], mode="clip")

    list(thread_map(copy, range(0, len(rows), _BLOCK_ROWS)))
    return outputs


def read_splat_ply(path: Path) -> Gaussians:
    ply = read_ply(path)
    check_splat_ply(path, ply)
    fields = scalar_fields(ply)
    rows = ply["vertex"].data
    colour_fields = sh_fields(count_rest_fields(path, fields)) if "f_dc_0" in fields else []
    scale_fields = [field for field in _SCALES if field in fields]
    groups = [_MEANS, _QUATS, scale_fields, ["opacity"], colour_fields]
    means, quats, log_scales, logits, sh = gather(ply["vertex"], groups)
    if colour_fields:
        sh = sh.reshape(len(rows), len(colour_fields) // 3, 3)
    elif {"red", "green", "blue"} <= set(fields):
        sh = sh_of_colours(unit_colours(rows))
    else:
        sh = None
    gaussians = activate(means, quats, log_scales, logits[:, 0], sh)
    return _smoothed(gaussians, rows["filter_3D"], len(scale_fields)) if "filter_3D" in fields else gaussians


def _smoothed(raw: Gaussians, widths: np.ndarray, axes: int) -> Gaussians:
    """Mip-Splatting and its heirs store each Gaussian without the blur with which they always draw it.

    A flat Gaussian has two axes, and stays flat.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        scales = np.hypot(raw.scales, widths[:, None] * (np.arange(3) < axes))
        return harmless(raw.means, raw.quats, scales, raw.opacities * (raw.scales / scales).prod(1), raw.sh)


def inria_columns(gaussians: Gaussians) -> dict[str, np.ndarray]:
    """The fields of an Inria PLY, in its order. Opacities of 0 and 1, and scales of 0, stay finite."""
    count = len(gaussians)
    sh = np.zeros((count, 1, 3), np.float32) if gaussians.sh is None else gaussians.sh
    rest = 3 * sh.shape[1] - 3
    colours = dict(zip(sh_fields(rest), sh.reshape(count, rest + 3).T, strict=True))
    opacities = np.clip(gaussians.opacities.astype(np.float64), 1e-12, 1 - 1e-12)
    return {
        **dict(zip(_MEANS, gaussians.means.T, strict=True)),
        **dict.fromkeys(("nx", "ny", "nz"), np.zeros(count, np.float32)),
        **{field: colours[field] for field in (*sh_fields(0), *(f"f_rest_{i}" for i in range(rest)))},
        "opacity": np.log(opacities / (1 - opacities)).astype(np.float32),
        **dict(zip(_SCALES, np.log(np.maximum(gaussians.scales, np.float32(1e-30))).T, strict=True)),
        **dict(zip(_QUATS, gaussians.quats.T, strict=True)),
    }


def write_splat(path: str | Path, gaussians: Gaussians) -> None:
    """An Inria PLY, which every splat viewer opens."""
    write_vertices(Path(path), inria_columns(gaussians), [IN_WORLD_FRAME])
