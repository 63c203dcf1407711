"""Builds segment-anything's model from its original checkpoint or from the hub's renamed copy."""

import re
from functools import partial
from pathlib import Path

import torch
from segment_anything.modeling import ImageEncoderViT, MaskDecoder, PromptEncoder, Sam, TwoWayTransformer

from ...datasets.errors import InputError
from . import hub

# From the names in transformers' port to the original ones, applied in order.
_RENAMES = (
    (r"^vision_encoder\.layers", "image_encoder.blocks"),
    (r"^vision_encoder", "image_encoder"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"neck\.conv1", "neck.0"),
    (r"neck\.layer_norm1", "neck.1"),
    (r"neck\.conv2", "neck.2"),
    (r"neck\.layer_norm2", "neck.3"),
    (r"mask_embed\.conv1", "mask_downscaling.0"),
    (r"mask_embed\.layer_norm1", "mask_downscaling.1"),
    (r"mask_embed\.conv2", "mask_downscaling.3"),
    (r"mask_embed\.layer_norm2", "mask_downscaling.4"),
    (r"mask_embed\.conv3", "mask_downscaling.6"),
    (r"upscale_conv1", "output_upscaling.0"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"upscale_conv2", "output_upscaling.3"),
    (r"\.point_embed\.", ".point_embeddings."),
    (r"layer_norm", "norm"),
    (r"(mlps\.\d|prediction_head)\.layers\.0", r"\1.layers.1"),
    (r"proj_in", "layers.0"),
    (r"proj_out", "layers.2"),
    (
        r"^(shared_image_embedding|prompt_encoder\.shared_embedding)\..*",
        "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix",
    ),
)


@hub.once
def load_sam(source: str | Path) -> Sam:
    """The model, in float32 on `hub.device()`. Its size (ViT-B, L or H) is read from the tensors' shapes."""
    found = hub.fetch(source)
    files = [found]
    if found.is_dir():
        files = sorted(found.glob("*.safetensors")) or sorted(found.glob("pytorch_model*.bin"))
    tensors = {name: tensor.float() for file in files for name, tensor in hub.read_tensors(file).items()}
    if "vision_encoder.pos_embed" in tensors:
        tensors = {_original_name(name): tensor for name, tensor in tensors.items()}
    try:
        sam = _empty_sam(tensors)
        sam.load_state_dict(tensors, assign=True)
    except (KeyError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{source}: not the weights of Segment Anything with a ViT encoder, such as facebook/sam-vit-base or "
            "sam_vit_h_4b8939.pth; SAM 2, SAM-HQ and MobileSAM are other models"
        ) from error
    return sam.to(hub.device()).eval().requires_grad_(False)


def _original_name(name: str) -> str:
    for ported, original in _RENAMES:
        name = re.sub(ported, original, name)
    return name


def _empty_sam(tensors: dict[str, torch.Tensor]) -> Sam:
    _, grid, _, width = tensors["image_encoder.pos_embed"].shape
    patch = tensors["image_encoder.patch_embed.proj.weight"].shape[-1]
    channels = tensors["mask_decoder.iou_token.weight"].shape[-1]
    depth = sum(name.endswith("attn.rel_pos_h") for name in tensors)
    # A block that attends across n tokens a side has 2n - 1 relative positions.
    reaches = [(len(tensors[f"image_encoder.blocks.{block}.attn.rel_pos_h"]) + 1) // 2 for block in range(depth)]
    with torch.device("meta"):
        encoder = ImageEncoderViT(
            img_size=grid * patch,
            patch_size=patch,
            embed_dim=width,
            depth=depth,
            num_heads=width // tensors["image_encoder.blocks.0.attn.rel_pos_h"].shape[1],
            out_chans=channels,
            norm_layer=partial(torch.nn.LayerNorm, eps=1e-6),  # pyright: ignore[reportArgumentType]
            use_rel_pos=True,
            window_size=min(reaches),
            global_attn_indexes=tuple(block for block, reach in enumerate(reaches) if reach == grid),
        )
        prompts = PromptEncoder(channels, (grid, grid), (grid * patch, grid * patch), mask_in_chans=16)
        transformer = TwoWayTransformer(depth=2, embedding_dim=channels, num_heads=8, mlp_dim=8 * channels)
        decoder = MaskDecoder(transformer_dim=channels, transformer=transformer)
    return Sam(encoder, prompts, decoder)
