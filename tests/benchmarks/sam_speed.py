"""SAM ViT-B on one CPU thread: splatbench against segment-anything's and transformers' own code, in CPU seconds."""

import os
import time

os.environ.update(SPLATBENCH_THREADS="1", CUDA_VISIBLE_DEVICES="")

import numpy as np
import torch
import transformers
from segment_anything import SamPredictor

from splatbench.methods.perception import hub
from splatbench.methods.perception.sam import SamImage
from splatbench.methods.perception.sam_weights import load_sam

WEIGHTS = "facebook/sam-vit-base"


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def main():
    rng = np.random.default_rng(0)
    image, points = rng.integers(0, 256, (1024, 1024, 3), np.uint8), rng.uniform(0, 1024, (32, 2))
    sam = load_sam(WEIGHTS)
    predictor = SamPredictor(sam)
    transformers.logging.disable_progress_bar()
    port = transformers.SamModel.from_pretrained(hub.fetch(WEIGHTS))

    with torch.inference_mode():
        _, original = timed(lambda: predictor.set_image(image))
        _, ported = timed(lambda: port.get_image_embeddings(sam.preprocess(torch.tensor(image).permute(2, 0, 1)[None])))
        prompts = torch.tensor(points[:, None]).float(), torch.ones(len(points), 1)
        _, original_prompts = timed(lambda: predictor.predict_torch(*prompts, return_logits=True))
    print(f"SAM encoder: segment-anything {original:.1f} s, transformers {ported:.1f} s")
    for precision in ("bfloat16", "float32"):
        ours, seconds = timed(lambda precision=precision: SamImage(WEIGHTS, image, precision))
        error = (ours.embedding - predictor.features).abs().max()
        print(f"  {precision}: {seconds:.1f} s, {min(original, ported) / seconds:.1f}x; largest difference {error:.0e}")
    _, seconds = timed(lambda: [ours.enlarge(logits) for logits, _ in ours.point_logits(points)])
    print(f"{len(points)} prompts: segment-anything {original_prompts:.1f} s")
    print(f"  float32: {seconds:.1f} s, {original_prompts / seconds:.1f}x")


if __name__ == "__main__":
    main()
