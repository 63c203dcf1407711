"""`bench train`."""

import time
from collections.abc import Sequence
from pathlib import Path

from ...datasets.errors import InputError
from ...datasets.workspace import home
from ...methods.training import TrainSettings, train
from .. import progress
from ..activity import at_work
from ..fingerprint import fingerprint
from .capture_settings import open_capture
from .settings import parse_overrides, validate_settings


def train_capture(folder: Path, out: Path, overrides: Sequence[str]) -> None:
    settings = validate_settings(TrainSettings, parse_overrides(overrides))
    if out.suffix.lower() != ".ply":
        raise InputError(f"{out}: the splat is written as a PLY file, so end its name in .ply")
    if out.exists():
        raise InputError(f"{out} exists, and is never overwritten: remove it, or choose another --out")
    capture, start = open_capture(folder), time.perf_counter()
    checkpoints = home() / "cache" / "checkpoints" / fingerprint((capture, settings))[:32]
    with at_work(), progress.bars():
        report = train(capture, settings, out, checkpoints, progress.track)
    resumed = f", resumed at {report.resumed_at:,}" if report.resumed_at else ""
    progress.out.print(
        f"Trained {report.gaussians:,} Gaussians on {report.trained_on} photos at {report.size[0]} x {report.size[1]}, "
        f"from {report.start}: {report.iterations:,} steps{resumed} in {time.perf_counter() - start:.0f} s "
        f"on {report.device}"
    )
    if report.held_out:
        progress.out.print(f"Held out {len(report.held_out)} photos: PSNR {report.psnr:.2f} dB, SSIM {report.ssim:.3f}")
    progress.out.print(f"Splat: {out.resolve()}")
