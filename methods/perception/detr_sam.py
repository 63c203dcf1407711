"""An openly licensed detector: DETR finds boxes, and Segment Anything turns each into a mask."""

from typing import Any

import numpy as np
from pydantic import Field

from ...datasets.errors import InputError
from ...datasets.extras import require
from ...datasets.formats.text import read_json
from . import hub
from .contract import Detections, Detector, Instance
from .hub import ModelSource
from .sam import Precision, SamImage, sam_identity

# COCO numbers 91 classes and annotates 80. DETR's config names the others (desk, door...), but it never learnt them.
_UNANNOTATED_COCO_IDS = (0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83)


class DetrSam(Detector):
    """DETR boxes turned into masks by Segment Anything. A pixel's confidence is its box's score."""

    detr: ModelSource = "facebook/detr-resnet-50"
    """A hub name, or a folder in transformers' layout."""
    sam: ModelSource = "facebook/sam-vit-base"
    """A hub name, a folder in transformers' layout, or an original .pth."""
    threshold: float = Field(0.75, gt=0, le=1)
    """The least score of a box."""
    precision: Precision = "float32"
    """Of SAM's encoder. bfloat16 is faster where the processor has it, and moves a few pixels of each mask."""

    def weights_identity(self) -> Any:
        require("models", "The detr-sam detector", "torch", "transformers", "timm")
        return [hub.identity(self.detr), sam_identity(self.sam)]

    def class_names(self) -> tuple[str, ...]:
        return tuple(self._names_by_id().values())

    def detect(self, image: np.ndarray) -> Detections:
        names = self._names_by_id()
        found = [(list(names).index(label), score, box) for label, score, box in self._boxes(image) if label in names]
        masks = []
        if found:
            masks = SamImage(self.sam, image, self.precision).box_masks(np.array([box for _, _, box in found]))
        instances = (Instance(index, score, mask) for (index, score, _), mask in zip(found, masks, strict=True))
        return Detections.paint(image.shape, tuple(names.values()), instances)

    def _names_by_id(self) -> dict[int, str]:
        config = hub.config_file(self.detr)
        try:
            labels = read_json(config)["id2label"]
            names = dict(sorted((int(label), name) for label, name in labels.items()))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{config}: not an object detector's config, which names its classes in id2label"
            ) from error
        if (names.get(1), names.get(90)) == ("person", "toothbrush"):
            return {label: name for label, name in names.items() if label not in _UNANNOTATED_COCO_IDS}
        return names

    def _boxes(self, image: np.ndarray) -> list[tuple[int, float, np.ndarray]]:
        """Each detection's class id, score and x0, y0, x1, y1 in pixels."""
        model, processor = hub.pretrained(self.detr, "AutoModelForObjectDetection")
        import torch

        from .inference import inference

        height, width = image.shape[:2]
        inputs = processor(images=image.copy(), input_data_format="channels_last", return_tensors="pt")
        inputs["pixel_values"] = inputs["pixel_values"].contiguous(memory_format=torch.channels_last)
        with inference():
            outputs = model(**inputs.to(model.device))
            (found,) = processor.post_process_object_detection(outputs, threshold=0, target_sizes=[(height, width)])
        boxes = found["boxes"].cpu().numpy().clip(0, [width, height, width, height])
        everything = zip(found["labels"].tolist(), found["scores"].tolist(), boxes, strict=True)
        return [(label, score, box) for label, score, box in everything if score >= self.threshold]
