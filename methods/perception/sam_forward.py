"""SAM's encoder and mask decoder, run on segment-anything's own modules with less arithmetic and memory traffic.

The results equal those of the modules' `forward` up to rounding.
"""

from typing import Any

import torch
from segment_anything.modeling.image_encoder import get_rel_pos, window_partition, window_unpartition
from torch import Tensor
from torch.nn import functional

_QUERIES_IN_CACHE = 256


def encode(encoder: Any, pixels: Tensor) -> Tensor:
    """(1, 3, S, S) normalised pixels to the (1, C, G, G) embedding."""
    tokens = (encoder.patch_embed(pixels) + encoder.pos_embed).contiguous()
    for block in encoder.blocks:
        qkv = block.attn.qkv(block.norm1(tokens))
        attended = _in_windows(block.attn, qkv, block.window_size) if block.window_size else _globally(block.attn, qkv)
        tokens += block.attn.proj(attended)
        for rows in tokens.flatten(0, 2).split(1024):
            rows += block.mlp(block.norm2(rows))
    return encoder.neck(tokens.permute(0, 3, 1, 2)).float()


def _heads(attention: Any, qkv: Tensor) -> tuple[Tensor, ...]:
    """(B, n, n, 3C) to queries, keys, values, and each query's bias by key row and column: all (B, heads, n * n, _)."""
    count, side = qkv.shape[:2]
    queries, keys, values = qkv.view(count, side * side, 3, attention.num_heads, -1).permute(2, 0, 3, 1, 4).contiguous()
    grid = queries.unflatten(2, (side, side))
    by_row = torch.einsum("bayxc,ykc->bayxk", grid, get_rel_pos(side, side, attention.rel_pos_h))
    by_column = torch.einsum("bayxc,xkc->bayxk", grid, get_rel_pos(side, side, attention.rel_pos_w))
    return queries, keys, values, by_row.flatten(2, 3).contiguous(), by_column.flatten(2, 3).contiguous()


def _in_windows(attention: Any, qkv: Tensor, size: int) -> Tensor:
    side = qkv.shape[1]
    padded_side = side + -side % size
    # SAM pads with zeros before the projection, which turns them into its bias.
    padded = attention.qkv.bias.to(qkv.dtype).repeat(1, padded_side, padded_side, 1)
    padded[:, :side, :side] = qkv
    windows, padded_shape = window_partition(padded, size)
    attended = []
    for row in windows.split(padded_side // size):
        queries, keys, values, by_row, by_column = _heads(attention, row)
        bias = (by_row[..., None] + by_column[..., None, :]).flatten(-2)
        attended.append(functional.scaled_dot_product_attention(queries, keys, values, bias).transpose(1, 2))
    return window_unpartition(
        torch.cat(attended).reshape(len(windows), size, size, -1), size, padded_shape, (side, side)
    )


def _globally(attention: Any, qkv: Tensor) -> Tensor:
    """A few queries at a time, as the whole matrix is 0.8 GB. On a CPU this beats the fused kernel with a bias."""
    side = qkv.shape[1]
    step = _QUERIES_IN_CACHE if qkv.is_cpu else side * side
    attended = qkv.new_empty(side * side, attention.num_heads, qkv.shape[-1] // (3 * attention.num_heads))
    heads = zip(*(tensor[0] for tensor in _heads(attention, qkv)), strict=True)
    for head, (queries, keys, values, by_row, by_column) in enumerate(heads):
        keys, values = keys * attention.scale, values.T.contiguous()
        for start in range(0, side * side, step):
            some = slice(start, start + step)
            scores = functional.linear(queries[some], keys).unflatten(1, (side, side))
            scores += by_row[some, :, None]
            scores += by_column[some, None, :]
            attended[some, head] = functional.linear(scores.flatten(1).softmax(-1), values)
    return attended.view(1, side, side, -1)


def decode(sam: Any, embedding: Tensor, prompts: Tensor, among: slice) -> tuple[Tensor, Tensor]:
    """For each embedded prompt, the best `among` the decoder's four outputs: (B, 4G, 4G) logits, (B,) predicted IoU."""
    decoder, count, grid = sam.mask_decoder, len(prompts), embedding.shape[-1]
    outputs = torch.cat([decoder.iou_token.weight, decoder.mask_tokens.weight]).expand(count, -1, -1)
    image = embedding + sam.prompt_encoder.no_mask_embed.weight.view(1, -1, 1, 1)
    # The image is broadcast, not repeated, so the first layer projects it once for all prompts.
    tokens, cells = decoder.transformer(
        image.contiguous(memory_format=torch.channels_last),
        sam.prompt_encoder.get_dense_pe(),
        torch.cat([outputs, prompts], 1),
    )
    first, norm, _, second, _ = decoder.output_upscaling
    cells = functional.layer_norm(_split_in_four(first, cells), norm.weight.shape, norm.weight, norm.bias, norm.eps)
    cells = functional.gelu(_split_in_four(second, functional.gelu(cells)))
    ious, best = decoder.iou_prediction_head(tokens[:, 0])[:, among].max(1)
    weights = torch.stack([head(tokens[:, 1 + n]) for n, head in enumerate(decoder.output_hypernetworks_mlps)], 1)
    weights = weights[:, among][range(count), best]
    logits = (cells @ weights[..., None]).view(count, grid, grid, 2, 2, 2, 2).permute(0, 1, 3, 5, 2, 4, 6)
    return logits.reshape(count, 4 * grid, 4 * grid), ious


def _split_in_four(convolution: Any, cells: Tensor) -> Tensor:
    """A 2 x 2 transposed convolution of stride 2 is a linear map from each cell to its four quarters."""
    weight = convolution.weight.permute(2, 3, 1, 0).flatten(0, 2)
    return functional.linear(cells, weight, convolution.bias.repeat(4)).view(len(cells), -1, convolution.out_channels)
