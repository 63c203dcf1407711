"""Segment Anything, prompted with boxes or points."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from ...datasets.extras import require
from . import hub

if TYPE_CHECKING:
    from torch import Tensor

Precision = Literal["float32", "bfloat16"]

# The decoder's outputs 1 to 3 read a prompt at three scales. Output 0 leaves more holes in objects of many colours.
_THREE_MASKS = slice(1, 4)
_MIDDLE_MASK = slice(2, 3)


def sam_identity(source: str | Path) -> str | Path:
    """What pins these weights for the cache, once the libraries are known to be there."""
    require("models", "Segment Anything", "torch", "torchvision", "segment_anything", "safetensors")
    return hub.identity(source)


class SamImage:
    """An (H, W, 3) uint8 RGB image after SAM's encoder, which is nearly all of the cost of a few prompts."""

    def __init__(self, source: str | Path, image: np.ndarray, precision: Precision = "float32") -> None:
        sam_identity(source)
        import torch
        from segment_anything.utils.transforms import ResizeLongestSide

        from .inference import inference
        from .sam_forward import encode
        from .sam_weights import load_sam

        self._sam = load_sam(source)
        self._resize = ResizeLongestSide(self._sam.image_encoder.img_size)
        resized = self._resize.apply_image(image)
        self._shape, self._resized_shape = image.shape[:2], resized.shape[:2]
        with inference(), torch.autocast(self._sam.device.type, torch.bfloat16, enabled=precision == "bfloat16"):
            pixels = torch.as_tensor(resized, device=self._sam.device).permute(2, 0, 1)[None]
            self.embedding = encode(self._sam.image_encoder, self._sam.preprocess(pixels))

    def box_masks(self, boxes: np.ndarray) -> Iterator[np.ndarray]:
        """For each row x0, y0, x1, y1: the one of SAM's three masks that it rates highest, as (H, W) bool."""
        for logits, _ in self._decode(boxes.reshape(-1, 2, 2), _THREE_MASKS):
            yield self.enlarge(logits) > 0

    def point_logits(self, points: np.ndarray) -> "Iterator[tuple[Tensor, float]]":
        """For each row x, y: the coarse logits of the middle one of SAM's three masks, and its predicted IoU."""
        return self._decode(points.reshape(-1, 1, 2), _MIDDLE_MASK)

    def enlarge(self, logits: "Tensor") -> np.ndarray:
        """Coarse logits at the image's size."""
        return self._sam.postprocess_masks(logits[None, None], self._resized_shape, self._shape)[0, 0].cpu().numpy()

    def _decode(self, corners: np.ndarray, among: slice) -> "Iterator[tuple[Tensor, float]]":
        """Prompts are (N, 1, 2) points or (N, 2, 2) boxes."""
        import torch

        from .inference import inference
        from .sam_forward import decode

        scaled = torch.as_tensor(self._resize.apply_coords(corners, self._shape)).to(self.embedding)
        for batch in scaled.split(4 if scaled.is_cpu else 64) if len(scaled) else ():
            with inference():
                if batch.shape[1] == 1:
                    prompts, _ = self._sam.prompt_encoder((batch, torch.ones_like(batch[..., 0])), None, None)
                else:
                    prompts, _ = self._sam.prompt_encoder(None, batch.flatten(1), None)
                logits, ious = decode(self._sam, self.embedding, prompts, among)
            yield from zip(logits, ious.tolist(), strict=True)
