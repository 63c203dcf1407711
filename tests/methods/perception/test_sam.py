import numpy as np
import pytest
import torch
from segment_anything import SamPredictor, sam_model_registry

from splatbench.datasets.errors import InputError
from splatbench.methods.perception.sam import SamImage
from splatbench.methods.perception.sam_weights import _empty_sam, load_sam


@pytest.mark.parametrize("upright", [False, True])
def test_equals_segment_anythings_predictor(tiny_sam, picture, upright):
    image = picture.transpose(1, 0, 2) if upright else picture
    predictor = SamPredictor(tiny_sam[0])
    predictor.set_image(image)
    ours = SamImage(tiny_sam[1], image)
    torch.testing.assert_close(ours.embedding.cpu(), predictor.features, atol=1e-4, rtol=0)

    points = np.random.default_rng(0).uniform(0, 150, (6, 2))
    for point, (logits, iou) in zip(points, ours.point_logits(points), strict=True):
        expected, ious, _ = predictor.predict(point[None], np.ones(1), return_logits=True)
        np.testing.assert_allclose(ours.enlarge(logits), expected[1], atol=1e-4)
        assert iou == pytest.approx(ious[1], abs=1e-5)

    boxes = np.array([[10, 20, 90, 140], [60, 5, 149, 70]], float)
    for box, mask in zip(boxes, ours.box_masks(boxes), strict=True):
        expected, ious, _ = predictor.predict(box=box)
        assert 0 < mask.mean() < 1
        assert (mask != expected[ious.argmax()]).sum() <= 2


def test_bfloat16_is_near_but_not_the_same(tiny_sam, picture):
    exact, rough = (SamImage(tiny_sam[1], picture, precision).embedding for precision in ("float32", "bfloat16"))
    assert 1e-4 < (exact - rough).abs().mean() < 0.02


@pytest.mark.parametrize("size", ["vit_b", "vit_l", "vit_h"])
def test_each_size_is_found_from_its_shapes(size):
    with torch.device("meta"):
        original = sam_model_registry[size]()
    rebuilt = _empty_sam(original.state_dict())
    assert str(rebuilt) == str(original)
    for ours, theirs in zip(rebuilt.image_encoder.blocks, original.image_encoder.blocks, strict=True):
        assert (ours.window_size, ours.attn.num_heads) == (theirs.window_size, theirs.attn.num_heads)


def test_the_hubs_names_give_the_masks_of_transformers_port(tmp_path, picture):
    import transformers

    torch.manual_seed(0)
    sizes = {"image_size": 160, "patch_size": 8}
    vision = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2, "mlp_dim": 192, "window_size": 6}
    config = transformers.SamConfig(
        vision_config={**sizes, **vision, "output_channels": 64, "num_pos_feats": 32, "global_attn_indexes": [1]},
        prompt_encoder_config={**sizes, "hidden_size": 64},
        mask_decoder_config={"hidden_size": 64, "mlp_dim": 512, "layer_norm_eps": 1e-5},
    )
    port = transformers.SamModel(config).eval().requires_grad_(False)
    for name, tensor in port.named_parameters():
        tensor.normal_(1 if "norm" in name and name.endswith("weight") else 0, 0.1)
    port.save_pretrained(tmp_path)

    square = np.pad(picture[:, :160], ((0, 10), (0, 0), (0, 0)))
    ((logits, iou),) = SamImage(tmp_path, square).point_logits(np.array([[40.0, 90.0]]))
    pixels = (torch.tensor(square) - torch.tensor([123.675, 116.28, 103.53])) / torch.tensor([58.395, 57.12, 57.375])
    expected = port(pixels.permute(2, 0, 1)[None], input_points=torch.tensor([[[[40.0, 90.0]]]]))
    assert logits.std() > 0.01
    torch.testing.assert_close(logits.cpu(), expected.pred_masks[0, 0, 1], atol=1e-4, rtol=0)
    assert iou == pytest.approx(expected.iou_scores[0, 0, 1].item(), abs=1e-4)


def test_other_weights_are_refused(tiny_sam, tmp_path):
    tensors = tiny_sam[0].state_dict()
    torch.save({**tensors, "mask_decoder.hf_token.weight": torch.ones(1, 64)}, tmp_path / "hq.pth")
    torch.save({"conv.weight": torch.ones(3)}, tmp_path / "other.pth")
    (tmp_path / "empty").mkdir()
    for name in ("hq.pth", "other.pth", "empty"):
        with pytest.raises(InputError, match=f"{name}: not the weights of Segment Anything"):
            load_sam(tmp_path / name)
