"""Niantic's `.spz`: gzip in versions 1 to 3, zstd streams in version 4.

Its axes are right, up, back. They are turned into a PLY's right, down, forward, so that twins agree.
"""

import gzip
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import zstandard

from ...errors import InputError
from ...gaussians import Gaussians
from ...geometry.similarity import transform_gaussians
from ..text import read_start
from .stored_splat import MAX_GAUSSIANS, harmless, restore_largest

MAGIC = b"NGSP"
GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class SpzHeader:
    version: int
    count: int
    sh_degree: int
    fractional_bits: int
    flags: int
    streams: int

    @property
    def antialiased(self) -> bool:
        return bool(self.flags & 1)

    @property
    def row_bytes(self) -> list[int]:
        """Of positions, alphas, colours, scales, rotations and, if there are any, higher SH coefficients."""
        rest = 3 * ((self.sh_degree + 1) ** 2 - 1)
        return [6 if self.version == 1 else 9, 1, 3, 3, 3 if self.version < 3 else 4, *([rest] if rest else [])]


def _take(stream: Any, size: int) -> bytearray:
    """In pieces, so that a false header can't make us allocate what the file does not hold."""
    data = bytearray()
    while len(data) < size:
        if not (piece := stream.read(min(size - len(data), 1 << 24))):
            raise EOFError
        data += piece
    return data


@contextmanager
def _opened(path: Path) -> Iterator[tuple[SpzHeader, Any]]:
    zipped = read_start(path, 2) == GZIP_MAGIC
    try:
        with gzip.open(path) if zipped else path.open("rb") as file:
            magic, *fields = struct.unpack("<4sIIBBBB", _take(file, 16))
            header = SpzHeader(*fields)
            if magic != MAGIC:
                raise InputError(f"{path}: not an .spz file" + ("; unpack it first" if zipped else ""))
            if not 1 <= header.version <= 4:
                raise InputError(f"{path}: version {header.version} of .spz is not supported; 1 to 4 are")
            if header.sh_degree > 4 or header.fractional_bits > 24:
                raise InputError(f"{path}: the .spz header is damaged")
            if header.count > MAX_GAUSSIANS:
                raise InputError(f"{path}: claims {header.count:,} Gaussians; the limit is {MAX_GAUSSIANS:,}")
            yield header, file
    except EOFError:
        raise InputError(f"{path}: the file is cut off") from None
    except (OSError, zlib.error, zstandard.ZstdError) as error:
        raise InputError(f"{path}: the file is damaged: {error}") from None


def read_spz_header(path: Path) -> SpzHeader:
    with _opened(path) as (header, _):
        return header


def _read_sections(path: Path) -> tuple[SpzHeader, list[np.ndarray]]:
    with _opened(path) as (header, file):
        sizes = [header.count * row for row in header.row_bytes]
        if header.version < 4 or not header.count:
            sections = [_take(file, size) for size in sizes]
            while file.read(1 << 20):  # gzip checks its sum only at the end.
                pass
        else:
            file.seek(int.from_bytes(_take(file, 4), "little"))
            table = list(struct.iter_unpack("<QQ", _take(file, 16 * header.streams)))
            if [size for _, size in table] != sizes:
                raise InputError(f"{path}: the file is damaged: its streams don't fit {header.count:,} Gaussians")
            unpack = zstandard.ZstdDecompressor().stream_reader
            sections = [_take(unpack(_take(file, packed)), size) for packed, size in table]
    rows = zip(sections, header.row_bytes, strict=True)
    return header, [np.frombuffer(section, np.uint8).reshape(header.count, row) for section, row in rows]


def _positions(stored: np.ndarray, header: SpzHeader) -> np.ndarray:
    if header.version == 1:
        return stored.view("<f2").astype(np.float32)
    words = np.zeros((header.count, 3, 4), np.uint8)
    words[..., 1:] = stored.reshape(-1, 3, 3)  # In the top bytes, the 24-bit values keep their sign.
    return words.view("<i4")[..., 0].astype(np.float32) * np.float32(2.0 ** -(8 + header.fractional_bits))


def _rotations(stored: np.ndarray, header: SpzHeader) -> np.ndarray:
    if header.version < 3:
        xyzw = restore_largest(stored / np.float32(127.5) - 1, np.full(header.count, 3))
    else:
        words = stored.view("<u4")
        fields = words >> np.array([20, 10, 0], np.uint32)
        magnitudes = (fields & 511).astype(np.float32) / np.float32(511 * 2**0.5)
        xyzw = restore_largest(np.where(fields & 512, -magnitudes, magnitudes), words[:, 0] >> 30)
    return np.roll(xyzw, 1, axis=1)


def read_spz(path: Path) -> Gaussians:
    header, (positions, alphas, colours, scales, rotations, *rest) = _read_sections(path)
    sh = np.empty((header.count, (header.sh_degree + 1) ** 2, 3), np.float32)
    sh[:, 0] = (colours / np.float32(255) - 0.5) / 0.15
    if rest:
        np.multiply((rest[0] ^ 128).view(np.int8).reshape(sh[:, 1:].shape), np.float32(1 / 128), out=sh[:, 1:])
    stored = harmless(
        _positions(positions, header),
        _rotations(rotations, header),
        np.exp(scales / np.float32(16) - 10),
        alphas[:, 0] / np.float32(255),
        sh,
    )
    return transform_gaussians(stored, np.diag([1.0, -1.0, -1.0, 1.0]))
