"""Where the features of patches and of materials' names come from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from ...datasets.capture import Frame
from ...datasets.contract import Scene
from ...datasets.objects import MATERIALS
from ..contract import Arrays, Context, shared_step
from ..perception.hub import ModelSource
from ..perception.sam import Precision
from ..perception.towers import DATACOMP, load_towers, towers_identity, unit
from .contract import TRUE_OBSERVATIONS, Encoder
from .pictures import photo_only
from .truth import part_truth, stream

_SIMULATED_LENGTH = 64


@dataclass(frozen=True)
class Weights:
    """A model as a cache key: what pins it, wherever it lies."""

    source: str | Path = field(compare=False)
    identity: str | Path

    @classmethod
    def of(cls, source: str | Path) -> "Weights":
        return cls(source, towers_identity(source))


class ClipEncoder(Encoder):
    """CLIP or SigLIP; by default, the model of NeRF2Physics."""

    weights: ModelSource = DATACOMP
    """A hub name or folder in transformers' layout, or a folder in OpenCLIP's."""
    stride: PositiveInt = 1
    """Patches move to the nearest node of a grid with this step in pixels, and those that meet are encoded once."""
    precision: Precision = "float32"
    """Of the image tower. bfloat16 is faster where the processor has it."""

    def files(self, scene: Scene) -> Any:
        return towers_identity(self.weights)

    def made_shipped_features(self) -> bool:
        return self.weights == DATACOMP

    def encode_patches(self, scene: Scene, frame: Frame, pixels: np.ndarray, size: int, context: Context) -> np.ndarray:
        if not len(pixels):
            return self.encode_names(["nothing"], context)[:0]
        nodes = np.asarray(pixels, np.int64) // self.stride * self.stride + self.stride // 2
        nodes, node_of = np.unique(nodes, axis=0, return_inverse=True)
        arguments = Weights.of(self.weights), self.precision, photo_only(frame), nodes, size
        return context.cache.arrays(_patch_features, *arguments)["features"][node_of.ravel()]

    def encode_names(self, names: Sequence[str], context: Context) -> np.ndarray:
        return context.cache.arrays(text_features, Weights.of(self.weights), tuple(names))["features"]


@shared_step(version=1)
def _patch_features(weights: Weights, precision: Precision, frame: Frame, pixels: np.ndarray, size: int) -> Arrays:
    from PIL import Image, ImageOps

    # Pillow fills what lies outside a picture with black, which is white in the negative.
    negative = ImageOps.invert(Image.fromarray(frame.image()))
    patches = (255 - np.asarray(negative.crop((u, v, u + size, v + size))) for u, v in (pixels - size // 2).tolist())
    return {"features": load_towers(weights.source).pictures(patches, precision)}


@shared_step(version=1)
def text_features(weights: Weights, texts: tuple[str, ...]) -> Arrays:
    towers = load_towers(weights.source)
    return {"features": towers.texts(texts), "logit_scale": np.array(towers.logit_scale)}


class TrueEncoder(Encoder):
    """Each patch has the feature of the true material at its centre. A method that uses it is ranked apart."""

    def oracle_rung(self) -> str | None:
        return TRUE_OBSERVATIONS

    def encode_patches(self, scene: Scene, frame: Frame, pixels: np.ndarray, size: int, context: Context) -> np.ndarray:
        truth = part_truth(scene, context)
        parts, count = truth.part_map(frame), len(truth.parts)
        # The patch as a whole decides only where its centre misses the object.
        shares = _shares(parts, count, pixels, 0) + 1e-4 * _shares(parts, count, pixels, size)
        return shares @ self.encode_names([part.material for part in truth.parts], context)

    def encode_names(self, names: Sequence[str], context: Context) -> np.ndarray:
        """Unrelated directions, with a last element of 0."""
        features = np.zeros((len(names), _SIMULATED_LENGTH), np.float32)
        for row, name in zip(features, names, strict=True):
            row[:-1] = stream("name", name).normal(size=len(row) - 1)
        return unit(features)


class SimulatedEncoder(TrueEncoder):
    """Simulated: the true materials in a patch, mixed with a look-alike and with noise."""

    contrast: Annotated[float, Field(gt=0, le=1)] = 0.4
    """The cosine between a clean patch of one material and that material's name."""
    confuse: Annotated[float, Field(ge=0, le=1)] = 0.25
    """The mean share of a part's feature that is another material's, in all views alike."""
    noise: Annotated[float, Field(ge=0, le=10)] = 0.5
    """The length of each patch's own noise, where a clean feature has the length 1."""
    seed: NonNegativeInt = 0

    def simulates(self) -> str | None:
        return "encoder"

    def oracle_rung(self) -> str | None:
        return None

    def encode_patches(self, scene: Scene, frame: Frame, pixels: np.ndarray, size: int, context: Context) -> np.ndarray:
        truth, keys = part_truth(scene, context), ("encoder", self.seed, context.seed, scene.id)
        rng, true = stream(*keys), [part.material for part in truth.parts]
        others = [str(rng.choice([name for name in MATERIALS if name != material])) for material in true]
        wrong = np.minimum(rng.exponential(self.confuse, (len(true), 1)), 1)
        looks = (1 - wrong) * self.encode_names(true, context) + wrong * self.encode_names(others, context)
        features = _shares(truth.part_map(frame), len(true), pixels, size) @ (self.contrast * looks).astype(np.float32)
        features[:, -1] = np.sqrt(1 - self.contrast**2)
        noise = stream(*keys, frame.name).standard_normal(features.shape, np.float32)
        return features + noise * np.float32(self.noise / np.sqrt(_SIMULATED_LENGTH))


def _shares(parts: np.ndarray, count: int, pixels: np.ndarray, size: int) -> np.ndarray:
    """(N, count): each true part's share of the object within each patch, from a grid of samples."""
    steps = np.unique(np.linspace(-size / 2, size / 2, 5).astype(int))
    columns = np.clip(pixels[:, 0, None, None] + steps, 0, parts.shape[1] - 1).astype(int)
    rows = np.clip(pixels[:, 1, None, None] + steps[:, None], 0, parts.shape[0] - 1).astype(int)
    cells = parts[rows, columns] + 1 + (count + 1) * np.arange(len(pixels))[:, None, None]
    samples = np.bincount(cells.ravel(), minlength=len(pixels) * (count + 1)).reshape(-1, count + 1)[:, 1:]
    return (samples / np.maximum(samples.sum(1, keepdims=True), 1)).astype(np.float32)
