"""The image and text towers of CLIP and SigLIP, from transformers or OpenCLIP."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...datasets.errors import InputError
from ...datasets.extras import require
from . import hub
from .sam import Precision

DATACOMP = "laion/CLIP-ViT-B-16-DataComp.XL-s13B-b90K"
"""The hub's name for OpenCLIP's ViT-B-16 `datacomp_xl_s13b_b90k`, which NeRF2Physics uses."""
_CPU_BATCH, _GPU_BATCH = 24, 128


@dataclass(frozen=True)
class Towers:
    _pictures: Callable[[list[Any]], Any]
    _texts: Callable[[list[str]], Any]
    logit_scale: float
    """What the model multiplies a cosine by."""

    def pictures(self, pictures: Iterable[np.ndarray], precision: Precision) -> np.ndarray:
        """(N, D) raw features of at least one (H, W, 3) uint8 picture."""
        import torch
        from PIL import Image

        from .inference import inference

        device, waiting, features = hub.device().type, map(Image.fromarray, pictures), []
        while batch := list(islice(waiting, _CPU_BATCH if device == "cpu" else _GPU_BATCH)):
            with inference(), torch.autocast(device, torch.bfloat16, enabled=precision == "bfloat16"):
                features.append(self._pictures(batch).float().cpu().numpy())
        return np.concatenate(features)

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """(K, D) unit features."""
        from .inference import inference

        with inference():
            return unit(self._texts(list(texts)).cpu().numpy())


def unit(features: np.ndarray) -> np.ndarray:
    return features / np.linalg.norm(features, axis=-1, keepdims=True)


def towers_identity(source: str | Path) -> str | Path:
    """What pins these weights for the cache, once the libraries are known to be there."""
    require("models", f"The model {source}", "torch", "open_clip" if _is_open_clip(source) else "transformers")
    return source if source == DATACOMP else hub.identity(source)


@hub.once
def load_towers(source: str | Path) -> Towers:
    towers_identity(source)
    return _from_open_clip(source) if _is_open_clip(source) else _from_transformers(source)


def _is_open_clip(source: str | Path) -> bool:
    return source == DATACOMP or (isinstance(source, Path) and any(source.glob("open_clip_*model.*")))


def _from_transformers(source: str | Path) -> Towers:
    model, processor = hub.pretrained(source, "AutoModel")
    if not all(hasattr(model, name) for name in ("get_image_features", "get_text_features", "logit_scale")):
        raise InputError(f"{source}: a {type(model).__name__} is not a CLIP or SigLIP model")
    length = model.config.text_config.max_position_embeddings

    def pictures(batch: list[Any]) -> Any:
        return model.get_image_features(**processor(images=batch, return_tensors="pt").to(model.device)).pooler_output

    def texts(batch: list[str]) -> Any:
        # SigLIP reads its last token, so it needs the full length that it was trained with.
        tokens = processor(text=batch, padding="max_length", max_length=length, truncation=True, return_tensors="pt")
        return model.get_text_features(**tokens.to(model.device)).pooler_output

    return Towers(pictures, texts, model.logit_scale.exp().item())


def _from_open_clip(source: str | Path) -> Towers:
    import open_clip
    import torch

    device = hub.device()
    name, tag = ("ViT-B-16", "datacomp_xl_s13b_b90k") if source == DATACOMP else (f"local-dir:{source}", None)
    try:
        loaded: Any = open_clip.create_model_from_pretrained(name, tag, device=device, weights_only=True)
        tokenise: Any = open_clip.get_tokenizer(name)
    except Exception as error:  # The hub, the file and the architecture each have exceptions of their own.
        raise InputError(f"{source}: OpenCLIP can't load it: {str(error).strip().splitlines()[0]}") from error
    model, prepare = loaded[0].eval(), loaded[1]
    return Towers(
        lambda batch: model.encode_image(torch.stack([prepare(picture) for picture in batch]).to(device)),
        lambda batch: model.encode_text(tokenise(batch).to(device)),
        model.logit_scale.exp().item(),
    )
