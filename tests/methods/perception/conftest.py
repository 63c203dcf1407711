from functools import partial

import cv2
import numpy as np
import pytest

from splatbench.datasets.errors import InputError
from splatbench.methods.perception import hub


@pytest.fixture(scope="session")
def from_hub():
    """Download a model, or skip the test."""

    def fetch(name):
        try:
            return hub.fetch(name)
        except InputError as error:
            pytest.skip(f"the Hugging Face hub can't be reached: {error}")

    return fetch


@pytest.fixture(scope="session")
def tiny_sam(tmp_path_factory):
    """A random SAM for 160 x 160 pixels, as segment-anything builds it, and its .pth."""
    import torch
    from segment_anything.modeling import ImageEncoderViT, MaskDecoder, PromptEncoder, Sam, TwoWayTransformer

    torch.manual_seed(0)
    encoder = ImageEncoderViT(
        img_size=160,
        patch_size=8,
        embed_dim=48,
        depth=3,
        num_heads=2,
        out_chans=64,
        norm_layer=partial(torch.nn.LayerNorm, eps=1e-6),
        use_rel_pos=True,
        window_size=6,
        global_attn_indexes=(1,),
    )
    decoder = MaskDecoder(transformer_dim=64, transformer=TwoWayTransformer(2, 64, 8, 512))
    sam = Sam(encoder, PromptEncoder(64, (20, 20), (160, 160), 16), decoder).eval().requires_grad_(False)
    for name, tensor in sam.named_parameters():
        if (
            "_pos" in name or "pos_embed" in name or name.endswith("bias")
        ):  # Many start at zero, which would hide faults.
            tensor += 0.2 * torch.randn_like(tensor)
    file = tmp_path_factory.mktemp("sam") / "tiny.pth"
    torch.save(sam.state_dict(), file)
    return sam, file


@pytest.fixture(scope="session")
def picture():
    """Discs of several colours on white, 150 x 210."""
    rng, image = np.random.default_rng(0), np.full((150, 210, 3), 255, np.uint8)
    for _ in range(9):
        cv2.circle(image, rng.integers(20, (190, 130)), int(rng.integers(10, 35)), rng.integers(0, 255, 3).tolist(), -1)
    return image
