"""PLY through plyfile, with the header checked against the file's size before anything is allocated."""

import io
import re
import warnings
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
from plyfile import PlyData, PlyElement, PlyListProperty, PlyParseError

from ..errors import InputError
from ..workspace import atomic
from .text import read_start, reading

MAX_HEADER_BYTES = 1 << 20


def _least_row_bytes(element: PlyElement, text: bool) -> int:
    if text:
        return 2 * len(element.properties)
    return sum(
        np.dtype(p.len_dtype if isinstance(p, PlyListProperty) else p.val_dtype).itemsize for p in element.properties
    )


def _parse_header(path: Path) -> tuple[PlyData, int]:
    """The elements without their data, and where the data starts."""
    start = read_start(path, MAX_HEADER_BYTES)
    if not (first_line := re.match(rb"ply(\r\n|\r|\n)", start)):
        raise InputError(f"{path}: " + ("not a PLY file" if start else "the file is empty"))
    if not (end := re.search(rb"[\r\n]end_header" + first_line[1], start)):
        cause = "is cut off" if len(start) < MAX_HEADER_BYTES else f"is over the limit of {MAX_HEADER_BYTES >> 20} MB"
        raise InputError(f"{path}: the PLY header {cause}")
    try:
        # Comments may hold a user's path in any encoding, and plyfile takes only ASCII.
        header = PlyData._parse_header(io.BytesIO(re.sub(rb"[\x80-\xff]", b"?", start[: end.end()])))
    except (PlyParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: the PLY header is damaged: {error}") from None
    room = path.stat().st_size - end.end() + header.text  # Text may lack its last line end.
    for element in header.elements:
        if element.count < 0 or (element.count and not element.properties):
            raise InputError(f"{path}: the PLY header is damaged at the element '{element.name}'")
        row_bytes = _least_row_bytes(element, header.text)
        if element.count * row_bytes > room:
            raise InputError(
                f"{path}: the file is cut off: its header claims {element.count:,} '{element.name}' rows, "
                f"and it has room for at most {room // row_bytes:,}"
            )
        room -= element.count * row_bytes
    return header, end.end()


def read_ply_header(path: Path) -> PlyData:
    """Elements with their `count` and `properties`, and no data."""
    return _parse_header(path)[0]


def _first_list_lengths(file: BinaryIO, element: PlyElement, byte_order: str) -> dict[str, int]:
    start, lengths = file.tell(), {}
    for field in element.properties:
        value = field._read_bin(file, byte_order)
        if isinstance(field, PlyListProperty):
            lengths[field.name] = len(value)
    file.seek(start)
    return lengths


def _read_binary(file: BinaryIO, element: PlyElement, byte_order: str) -> None:
    start = file.tell()
    if element.count:
        try:
            element._read(file, False, byte_order, "c", _first_list_lengths(file, element, byte_order))
            return
        except (PlyParseError, StopIteration):  # The lists differ in length, or the file ends early.
            file.seek(start)
    element._read(file, False, byte_order, False)


def _parse_uniform_lines(lines: list[str], element: PlyElement) -> np.ndarray:
    """All at once, if every list is as long as on the first line. plyfile parses a value at a time."""
    first, layout, lengths, position = lines[0].split(), [], {}, 0
    for field in element.properties:
        if isinstance(field, PlyListProperty):
            length = lengths[f"{field.name} length"] = min(int(first[position]), len(first))
            layout += [(f"{field.name} length", field.len_dtype), (field.name, field.val_dtype, (length,))]
            position += length
        else:
            layout.append((field.name, field.val_dtype))
        position += 1
    rows = np.loadtxt(lines, np.dtype(layout), comments=None, ndmin=1)
    if len(rows) < len(lines) or any((rows[name] != length).any() for name, length in lengths.items()):
        raise ValueError
    return rows[[field.name for field in element.properties]]


def _read_text(file: io.TextIOWrapper, element: PlyElement) -> None:
    lines = list(islice(file, element.count))
    if len(lines) < element.count:
        raise PlyParseError(f"element '{element.name}': early end-of-file")
    with warnings.catch_warnings(action="ignore"):
        try:
            element.data = _parse_uniform_lines(lines, element)
        except (ValueError, IndexError):
            element._read(io.StringIO("".join(lines)), True, "=", False)


def read_ply(path: Path) -> PlyData:
    """Binary data is memory-mapped. Lists of one length, such as triangles, are an (N, length) array;
    lists of mixed lengths are an object array."""
    ply, offset = _parse_header(path)
    with reading(path), path.open("rb") as file:
        file.seek(offset)
        text = io.TextIOWrapper(file, "ascii") if ply.text else None
        try:
            for element in ply.elements:
                if text:
                    _read_text(text, element)
                else:
                    _read_binary(file, element, ply.byte_order)
        except (PlyParseError, ValueError, OverflowError) as error:
            cause = "cut off" if "early end" in str(error) else "damaged"
            raise InputError(f"{path}: the file is {cause}: {error}") from None
    return ply


def scalar_fields(ply: PlyData, element: str = "vertex") -> list[str]:
    """The names of an element's properties that are not lists. Empty if there is no such element."""
    return [p.name for p in ply[element].properties if not isinstance(p, PlyListProperty)] if element in ply else []


def read_ply_points(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Positions (N, 3) and uint8 colours (N, 3), grey where the file has none."""
    ply = read_ply(path)
    fields = set(scalar_fields(ply))
    if not fields >= {"x", "y", "z"}:
        raise InputError(f"{path}: has no vertices with x, y and z")
    rows = ply["vertex"].data
    positions = np.stack([rows[axis] for axis in "xyz"], 1).astype(np.float64)
    if not fields >= {"red", "green", "blue"}:
        return positions, np.full(positions.shape, 128, np.uint8)
    return positions, np.round(255 * unit_colours(rows)).astype(np.uint8)


def unit_colours(rows: np.ndarray) -> np.ndarray:
    """`red green blue` in [0, 1], from bytes, 16-bit values or floats."""
    colours = np.nan_to_num(np.stack([rows[channel] for channel in ("red", "green", "blue")], 1))
    brightest = colours.max(initial=0)
    full = 1 if colours.dtype.kind == "f" and brightest < 2 else 255 if brightest <= 255 else 65535
    return np.clip(colours / np.float32(full), 0, 1)


def write_vertices(path: Path, columns: Mapping[str, np.ndarray], comments: Sequence[str] = ()) -> None:
    """A binary PLY, a block of rows at a time: filling a whole table by columns would miss the cache each time."""
    row = np.dtype([(name, column.dtype.newbyteorder("<")) for name, column in columns.items()])
    count, block = len(columns["x"]), np.empty(2048, row)
    element = PlyElement.describe(np.broadcast_to(block[:1], count), "vertex")
    with atomic(path) as draft, draft.open("wb") as file:
        file.write(PlyData([element], byte_order="<", comments=list(comments)).header.encode() + b"\n")
        for start in range(0, count, len(block)):
            rows = block[: count - start]
            for name, column in columns.items():
                rows[name] = column[start : start + len(block)]
            file.write(rows.view(np.uint8).data)


def write_points(path: Path, positions: np.ndarray, colours: np.ndarray | None = None) -> None:
    columns = dict(zip("xyz", positions.astype(np.float32).T, strict=True))
    if colours is not None:
        columns |= dict(zip(("red", "green", "blue"), colours.astype(np.uint8).T, strict=True))
    write_vertices(path, columns)
