"""Ultralytics' YOLO segmentation models, with the settings of the lifter's paper."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...datasets.errors import InputError
from ...datasets.extras import require
from ...datasets.options import InputPath
from . import hub
from .contract import Detections, Detector, Instance

_RELEASE = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
_NMS_IOU = 0.7


class Yolo(Detector):
    """A YOLO segmentation model. Its masks are those of Ultralytics' `predict(retina_masks=True)`."""

    weights: InputPath = Field(Path("yolo26x-seg.pt"), validate_default=True)
    """An Ultralytics segmentation checkpoint. It is never downloaded."""
    threshold: float = Field(0.75, gt=0, le=1)
    """The least score of a detection."""
    confidence: Literal["score", "soft"] = "score"
    """A pixel's q: the detection's score, as the paper's code has it, or that times the mask's probability."""

    def weights_identity(self) -> Path:
        require("yolo", "The yolo detector", "ultralytics")
        if not self.weights.is_file():
            raise InputError(
                f"{self.weights}: no such file. Set `weights` to a YOLO segmentation checkpoint; the paper's is "
                f"{_RELEASE}/yolo26x-seg.pt (AGPL-3.0). The detector `detr-sam` needs no file."
            )
        return self.weights

    def class_names(self) -> tuple[str, ...]:
        network, _ = _load(self.weights_identity())
        return tuple(network.names[index] for index in range(len(network.names)))

    def detect(self, image: np.ndarray) -> Detections:
        names = self.class_names()
        from .inference import inference

        with inference():
            return Detections.paint(image.shape, names, self._instances(image))

    def _instances(self, image: np.ndarray) -> Iterator[Instance]:
        network, letterbox = _load(self.weights)
        import torch
        from ultralytics.utils import nms, ops

        shape = image.shape[:2]
        # The network takes RGB; it is Ultralytics' predictor that expects BGR arrays, and flips them.
        pixels = torch.tensor(letterbox(image=np.ascontiguousarray(image)), device=network.device)
        pixels = pixels.permute(2, 0, 1)[None].contiguous().float() / 255
        (candidates, (prototypes,)), *_ = network(pixels)
        just_below = float(np.nextafter(np.float32(self.threshold), np.float32(0)))
        found: Any = nms.non_max_suppression(candidates, just_below, _NMS_IOU, nc=len(network.names))[0]
        boxes = ops.scale_boxes((pixels.shape[2], pixels.shape[3]), found[:, :4].clone(), shape)
        for box, row in zip(boxes, found, strict=True):
            score, index, coefficients = float(row[4]), int(row[5]), row[6:]
            mask = ops.process_mask_native(prototypes, coefficients[None], box[None], shape)[0].bool()
            probability = 1.0
            if self.confidence == "soft":
                logits = torch.einsum("c,cyx->yx", coefficients, prototypes)[None, None]
                logits = torch.nn.functional.interpolate(logits, pixels.shape[2:], mode="bilinear")
                # The mask is resampled on its own, and its very edge may differ from these logits' zero.
                probability = ops.scale_masks(logits, shape)[0, 0][mask].clamp(min=0).sigmoid().cpu().numpy()
            yield Instance(index, score, mask.cpu().numpy(), probability)


@hub.once
def _load(weights: Path) -> tuple[Any, Any]:
    """The fused network, and the padding and scaling of images to the size at which it was trained."""
    from .ultralytics_guard import read_checkpoint

    checkpoint = read_checkpoint(weights)
    from ultralytics.data.augment import LetterBox
    from ultralytics.nn.autobackend import AutoBackend
    from ultralytics.nn.tasks import SegmentationModel
    from ultralytics.utils.checks import check_imgsz

    model = (checkpoint.get("ema") or checkpoint.get("model")) if isinstance(checkpoint, dict) else None
    if type(model) is not SegmentationModel:
        held = "no YOLO model" if model is None else f"a {type(model).__name__}"
        raise InputError(f"{weights}: holds {held}; masks need a segmentation model, whose name ends in -seg.pt")
    network = AutoBackend(model.float().eval(), hub.device(), fuse=True, verbose=False, end2end=False).eval()
    size: Any = check_imgsz((checkpoint.get("train_args") or {}).get("imgsz", 640), stride=network.stride, min_dim=2)
    return network, LetterBox(size, auto=True, stride=network.stride)
