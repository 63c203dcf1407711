"""One run of training, from a capture to a written splat and its scores."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from ...datasets.capture import Capture
from ...datasets.errors import InputError
from .settings import TrainSettings

Track = Callable[[range, str], Iterable[int]]
_USUAL_HOLDOUT = 8


@dataclass(frozen=True)
class TrainReport:
    psnr: float | None
    """The mean over the held-out photos, in dB. None if none was held out."""
    ssim: float | None
    gaussians: int
    device: str
    iterations: int
    resumed_at: int
    """The steps that a checkpoint had already done."""
    start: str
    """Where the first points came from: `points`, `depth`, `silhouettes` or `random`."""
    size: tuple[int, int]
    """The width and height at which the first photo was used."""
    trained_on: int
    held_out: tuple[str, ...]


def train(
    capture: Capture,
    settings: TrainSettings,
    out: Path,
    checkpoints: Path,
    track: Track = lambda steps, description: steps,
    *,
    downscale: float = 1,
    images: Sequence[np.ndarray] | None = None,
) -> TrainReport:
    """Write an Inria PLY at `out`. A stopped run resumes from the folder `checkpoints`.

    `images` stand in for the photos: one for each frame, as `Frame.image` returns them.
    """
    settings.check()
    from ...datasets.formats.splats.splat_ply import write_splat
    from ..splat import device_for
    from .checkpoint import Checkpoint
    from .loop import fit, score
    from .photos import load_photos
    from .start import find_start

    _check_writable(out, checkpoints)
    recipe, device = settings.recipe(), device_for(device=settings.device)
    photos = load_photos(capture, recipe.resolution, downscale, images)
    holdout = _USUAL_HOLDOUT if settings.holdout is None else settings.holdout
    held_out = photos[::holdout] if holdout and len(photos) > 1 else []
    used = [photo for photo in photos if photo not in held_out]
    most = min(filter(None, (recipe.max_start_points, recipe.max_gaussians)), default=None)
    start = find_start(capture, used, most, np.random.default_rng(settings.seed))
    checkpoint = Checkpoint.of(checkpoints, used, start, recipe, settings.seed)
    gaussians, first = fit(
        used, start, recipe, settings.seed, device, checkpoint, lambda steps: track(steps, "Training")
    )
    write_splat(out, gaussians)
    checkpoint.path.unlink(missing_ok=True)
    return TrainReport(
        *score(gaussians, held_out, device),
        gaussians=len(gaussians),
        device=device,
        iterations=recipe.iterations,
        resumed_at=first,
        start=start.source,
        size=(photos[0].camera.width, photos[0].camera.height),
        trained_on=len(used),
        held_out=tuple(photo.frame.name for photo in held_out),
    )


def _check_writable(out: Path, checkpoints: Path) -> None:
    """Fail now, and not after hours."""
    if out.is_dir():
        raise InputError(f"{out}: is a folder; name the PLY file to write")
    for folder in (out.parent, checkpoints):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(f"{folder}: can't be written to: {error.strerror}") from error
