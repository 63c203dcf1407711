import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from splatbench.methods.perception import parts
from splatbench.methods.perception.parts import Proposal, SamParts, paint_parts, thin_out


def _rectangle(left, top, right, bottom):
    mask = np.zeros((40, 40), bool)
    mask[top:bottom, left:right] = True
    return mask


def test_the_defaults_are_gaussian_propertys():
    assert SamParts().model_dump() == {
        **{"weights": "facebook/sam-vit-huge", "precision": "float32", "points_per_side": 32, "crop_layers": 1},
        **{"predicted_iou": 0.7, "stability": 0.85, "min_score": 0.7, "box_nms": 0.7, "mask_nms": 0.8, "min_area": 300},
    }


@pytest.mark.parametrize("crop_layers", [0, 1])
def test_proposals_equal_those_of_segment_anythings_generator(tiny_sam, picture, monkeypatch, crop_layers):
    import torch
    from segment_anything import SamAutomaticMaskGenerator
    from segment_anything.modeling import Sam

    # A random decoder's masks all fill the frame. On both sides, a disc around each prompt makes them local.
    def disc_around(point):
        rows, columns = torch.meshgrid(torch.arange(80.0), torch.arange(80.0), indexing="ij")
        return (6 + point[0] / 14 - torch.hypot(columns - point[0] / 2, rows - point[1] / 2)).clamp(max=3) * 1.5

    class LocalSam(parts.SamImage):
        def point_logits(self, points):
            scaled = self._resize.apply_coords(points, self._shape)
            for point, (logits, iou) in zip(scaled, super().point_logits(points), strict=True):
                yield 8 * logits.cpu() + disc_around(point), iou % 0.01 * 100

    settings = {"points_per_side": 7, "pred_iou_thresh": 0.2, "stability_score_thresh": 0.75, "box_nms_thresh": 0.3}
    generator = SamAutomaticMaskGenerator(
        tiny_sam[0], crop_n_layers=crop_layers, crop_nms_thresh=0.3, min_mask_region_area=12, **settings
    )
    predictor, predict = generator.predictor, generator.predictor.predict_torch

    def middle_only(points, *arguments, **options):
        _, ious, logits = predict(points, *arguments, **options)
        logits = 8 * logits[:, 1:2] + torch.stack([disc_around(point) for point in points[:, 0].numpy()])[:, None]
        masks = Sam.postprocess_masks(predictor.model, logits, predictor.input_size, predictor.original_size)
        return masks, ious[:, 1:2].double().remainder(0.01).float() * 100, None

    monkeypatch.setattr(predictor, "predict_torch", middle_only)
    monkeypatch.setattr(parts, "SamImage", LocalSam)
    expected = generator.generate(picture)
    segmenter = SamParts(
        weights=tiny_sam[1],
        points_per_side=7,
        crop_layers=crop_layers,
        predicted_iou=0.2,
        stability=0.75,
        box_nms=0.3,
        min_area=12,
    )
    found = segmenter.propose(picture, np.ones(picture.shape[:2], bool))
    assert 5 < len(found) == len(expected) < 49
    for theirs in expected:
        ours = min(found, key=lambda proposal: (proposal.mask != theirs["segmentation"]).sum())
        assert (ours.mask != theirs["segmentation"]).sum() <= 1
        assert ours.score == pytest.approx(theirs["predicted_iou"] * theirs["stability_score"], abs=2e-3)


def test_only_the_silhouette_is_prompted(tiny_sam, picture, monkeypatch):
    prompted = []

    class Recorder(parts.SamImage):
        def point_logits(self, points):
            prompted.append(points.tolist())
            return super().point_logits(points)

    monkeypatch.setattr(parts, "SamImage", Recorder)
    silhouette = np.zeros(picture.shape[:2], bool)
    silhouette[10:40, 30:60] = True
    SamParts(weights=tiny_sam[1], points_per_side=3, crop_layers=0).segment(picture, silhouette)
    np.testing.assert_allclose(prompted, [[[35, 25]]])


def test_a_silhouette_that_no_prompt_hits_is_one_part_without_an_encoder_pass(tiny_sam, picture, monkeypatch):
    monkeypatch.setattr(parts, "SamImage", None)
    segmenter = SamParts(weights=tiny_sam[1], points_per_side=2)
    silhouette = np.zeros(picture.shape[:2], bool)
    assert not segmenter.segment(picture, silhouette).any()
    silhouette[:4, :9] = True
    assert np.array_equal(segmenter.segment(picture, silhouette), silhouette)


def test_thinning_drops_repeats_nested_masks_and_low_scores():
    whole, half, apart = _rectangle(0, 0, 20, 20), _rectangle(0, 0, 20, 10), _rectangle(25, 0, 40, 10)
    proposals = [
        Proposal(_rectangle(0, 0, 20, 17), 0.89),  # IoU 0.85 with a better mask.
        Proposal(whole, 0.9),
        Proposal(half, 0.8),
        Proposal(_rectangle(5, 12, 10, 18), 0.99),  # Nested, however good its score.
        Proposal(_rectangle(25, 25, 40, 40), 0.7),
        Proposal(apart, 0.71),
    ]
    assert np.array_equal(thin_out(proposals, mask_nms=0.8, min_score=0.7), [whole, half, apart])


def test_small_masks_are_painted_over_large_ones():
    large, small, speck = _rectangle(0, 0, 30, 30), _rectangle(20, 20, 40, 40), _rectangle(0, 0, 3, 3)
    assert np.array_equal(paint_parts([small, speck, large], np.ones((40, 40), bool), 10), np.where(small, 2, large))


@given(st.lists(st.tuples(*[st.integers(0, 40)] * 4), max_size=8), st.integers(1, 80))
def test_parts_are_numbered_without_gaps_large_enough_and_inside(corners, min_area):
    inside = _rectangle(3, 5, 35, 38)
    masks = [_rectangle(min(a, b), min(c, d), max(a, b), max(c, d)) for a, b, c, d in corners]
    painted = paint_parts(masks, inside, min_area)
    assert painted.dtype == np.int16
    assert not painted[~inside].any()
    assert (np.bincount(painted.ravel())[1:] >= min_area).all()


def test_the_uncovered_rest_is_a_part_but_a_rim_is_not(monkeypatch):
    silhouette, image = _rectangle(0, 0, 40, 30), np.zeros((40, 40, 3), np.uint8)
    for mask, rest in ((_rectangle(0, 0, 20, 30), 2), (_rectangle(1, 1, 39, 29), 0)):
        monkeypatch.setattr(SamParts, "propose", lambda *_, mask=mask: [Proposal(mask, 0.9)])
        assert np.array_equal(SamParts(min_area=50).segment(image, silhouette), np.where(mask, 1, rest * silhouette))
        assert np.array_equal(SamParts(min_area=50).segment(image), mask)


def test_real_sam_tells_a_mallets_head_from_its_handle(from_hub):
    from_hub("facebook/sam-vit-base")
    drawn = np.zeros((240, 320), np.uint8)
    cv2.rectangle(drawn, (30, 85), (220, 125), 1, -1)
    cv2.ellipse(drawn, (250, 110), (45, 85), 0, 0, 360, 2, -1)
    image = np.array([(255, 255, 255), (190, 130, 60), (50, 60, 90)], np.uint8)[drawn]
    found = SamParts(weights="facebook/sam-vit-base", points_per_side=8, crop_layers=0).segment(image, drawn > 0)
    assert found.max() == 2
    assert not found[drawn == 0].any()
    for piece, part in ((2, 1), (1, 2)):  # The larger piece comes first.
        assert ((drawn == piece) & (found == part)).sum() / ((drawn == piece) | (found == part)).sum() > 0.9
