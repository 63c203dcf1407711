"""Which kind of splat a file is, and its reader. Contents decide, except for `.splat`, which has no header."""

from collections.abc import Callable
from pathlib import Path

from ...errors import InputError
from ...gaussians import Gaussians
from ..ply import read_ply_header
from ..text import read_start
from .compressed_ply import check_compressed_ply, read_compressed_ply
from .dot_splat import check_dot_splat, read_dot_splat
from .gsplat_checkpoint import check_checkpoint, read_checkpoint
from .splat_ply import check_splat_ply, read_splat_ply
from .spz import GZIP_MAGIC, MAGIC, read_spz, read_spz_header

_CHECKPOINT_SUFFIXES = (".pt", ".pth", ".ckpt")
SPLAT_SUFFIXES = (".ply", ".splat", ".spz", *_CHECKPOINT_SUFFIXES)
_MESH_SUFFIXES = (".obj", ".stl", ".off", ".fbx", ".glb", ".gltf", ".usdz")


def is_sog(path: Path) -> bool:
    folder = path.parent if path.name == "meta.json" else path
    return path.suffix.lower() == ".sog" or ((folder / "meta.json").is_file() and any(folder.glob("*.webp")))


def _refuse_folder(folder: Path) -> InputError:
    patterns = ("*", "point_cloud/*/*", "ckpts/*", "ply/*")
    found = [path for pattern in patterns for path in sorted(folder.glob(pattern)) if path.suffix in SPLAT_SUFFIXES]
    return InputError(
        f"{folder}: this is a folder; name the splat's file" + (f", such as {found[-1]}" if found else "")
    )


def splat_format(path: Path) -> tuple[str, Callable[[Path], Gaussians]]:
    """The format's name and its reader, once the header has been checked."""
    if is_sog(path):
        raise InputError(f"{path}: this is a SOG splat, which is not read; convert it to PLY with splat-transform")
    if path.is_dir():
        raise _refuse_folder(path)
    start, suffix = read_start(path), path.suffix.lower()
    if not start:
        raise InputError(f"{path}: the file is empty")
    if start.startswith((b"ply\n", b"ply\r")):
        header = read_ply_header(path)
        if "chunk" not in header:
            return check_splat_ply(path, header), read_splat_ply
        check_compressed_ply(path, header)
        return "compressed PLY", read_compressed_ply
    if start.lstrip().lower().startswith((b"<!doctype", b"<html")):
        raise InputError(f"{path}: this is a web page, not a splat; download the file again")
    if suffix == ".splat":
        check_dot_splat(path)
        return ".splat", read_dot_splat
    if start.startswith((MAGIC, GZIP_MAGIC)):
        spz = read_spz_header(path)
        return f".spz version {spz.version}" + (", antialiased" if spz.antialiased else ""), read_spz
    if suffix in _CHECKPOINT_SUFFIXES:
        check_checkpoint(path)
        return "gsplat checkpoint", read_checkpoint
    cause = "this is a mesh format" if suffix in _MESH_SUFFIXES else "its contents are in no known format"
    raise InputError(f"{path}: {cause}; a splat is read from PLY, .splat, .spz or a gsplat checkpoint")


def read_stored(path: Path) -> Gaussians:
    """The file's rows in their order, in the file's own frame."""
    gaussians = splat_format(path)[1](path)
    if not len(gaussians):
        raise InputError(f"{path}: holds no Gaussians")
    return gaussians
