"""The training loop, for both devices."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch

from ...datasets.gaussians import Gaussians
from ..gpu import gpu_turn
from ..splat import Device, render
from .checkpoint import Checkpoint
from .loss import loss_gradient, psnr, ssim
from .model import Model, starting_state
from .photos import Photo
from .recipes import Recipe
from .start import Start

CHECKPOINT_SECONDS = 60


def fit(
    photos: list[Photo],
    start: Start,
    recipe: Recipe,
    seed: int,
    device: str,
    checkpoint: Checkpoint,
    track: Callable[[range], Iterable[int]],
) -> tuple[Gaussians, int]:
    """The splat, and the step at which this call took over.

    All chance in a step comes from the seed and the step's number, so a resumed run ends as an unbroken one does.
    """
    first, state = checkpoint.load() or (0, starting_state(start, recipe))
    with gpu_turn() if device == "cuda" else nullcontext(), _own_torch_state(device):
        model = Model(state, recipe, start.scene_size, len(photos), device)
        saved = time.monotonic()
        for step in track(range(first, recipe.iterations)):
            epoch, place = divmod(step, len(photos))
            photo = photos[np.random.default_rng([seed, epoch]).permutation(len(photos))[place]]
            halvings = sum(step < share * recipe.iterations for share in recipe.halved_until)
            _take_step(model, photo.downscaled(2**halvings), step, np.random.default_rng([seed, step, 1]))
            if time.monotonic() - saved >= CHECKPOINT_SECONDS:
                checkpoint.save(step + 1, model.state())
                saved = time.monotonic()
        return model.gaussians(), first


def score(gaussians: Gaussians, photos: list[Photo], device: Device) -> tuple[float | None, float | None]:
    """The means of the photos' PSNR and SSIM over their valid pixels."""
    scores = []
    with _own_torch_state("cpu"):
        for photo in photos:
            valid = torch.tensor(np.ones(photo.pixels.shape[:2], bool) if photo.valid is None else photo.valid)
            if valid.any():
                picture = render(gaussians, photo.camera, background=float(photo.cover is not None), device=device)
                image = torch.from_numpy(picture.colour.clip(0, 1)).permute(2, 0, 1).contiguous()
                image, target = image * valid, _planes(photo.pixels, "cpu") * valid
                scores.append((psnr(image, target, valid), ssim(image, target, valid)))
    return tuple(np.mean(scores, 0).tolist()) if scores else (None, None)


def _take_step(model: Model, photo: Photo, step: int, rng: np.random.Generator) -> None:
    drawn, info = model.draw(photo.camera, step)
    image, alpha = drawn.detach()[:3], drawn.detach()[3]
    target, gradient = _planes(photo.pixels, drawn.device), torch.zeros_like(drawn)
    background = drawn.new_tensor(rng.random((3, 1, 1)))
    see_through = model.recipe.random_background or photo.cover is not None
    if see_through:  # A changing background can be matched only by the right alpha.
        image = torch.addcmul(image, 1 - alpha, background)
    if photo.cover is not None:
        target.addcmul_(1 - _planes(photo.cover[..., None], drawn.device), background - 1)
    if photo.valid is None:
        gradient[:3] = loss_gradient(image.contiguous(), target)
    else:
        valid = torch.tensor(photo.valid, device=drawn.device)
        gradient[:3] = loss_gradient(image * valid, target * valid) * valid
    if see_through:
        gradient[3] = -(gradient[:3] * background).sum(0)
    drawn.backward(gradient)
    if step % model.recipe.densify_every == 0:
        _generator(drawn.device).manual_seed(int(rng.integers(2**63)))  # gsplat splits Gaussians at random.
    model.learn(step, info)


def _planes(pixels: np.ndarray, device: torch.device | str) -> torch.Tensor:
    return torch.from_numpy(pixels.transpose(2, 0, 1).copy()).to(device).float().div_(255)


def _generator(device: torch.device) -> torch.Generator:
    return torch.cuda.default_generators[device.index] if device.type == "cuda" else torch.default_generator


@contextmanager
def _own_torch_state(device: str) -> Iterator[None]:
    """Leave the caller's random state alone, and hold torch to one thread: its idle ones spin, and slow ours."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng([torch.cuda.current_device()] if device == "cuda" else []), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)
