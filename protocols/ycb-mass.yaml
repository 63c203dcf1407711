name: ycb-mass
description: >-
  28 real YCB scans and their masses, with real SAM and SigLIP at settings that two CPU cores can afford.
  Needs YCB_ROOT, a folder with meshes/ and masses.csv.
task: mass
folds: 28
splits:
  test:
    dataset: mesh-objects
    meshes: ${YCB_ROOT}/meshes
    masses: ${YCB_ROOT}/masses.csv
    views: 30
    size: 512
methods:
  physgs: &physgs
    use: physgs
    # The published settings are SAM ViT-H with 32 x 32 prompts and a layer of crops.
    views: 6
    segmenter: {use: sam, weights: facebook/sam-vit-base, points_per_side: 8, crop_layers: 0, min_area: 75, precision: bfloat16}
    observer: &observer {use: local, precision: bfloat16}
  physgs-plus: {<<: *physgs, use: physgs-plus}
  physgs-no-bayes: {<<: *physgs, bayes: false}
  gaussian-property: {<<: *physgs, use: gaussian-property}
  nerf2physics: &nerf2physics
    use: nerf2physics
    # The published settings are OpenCLIP on all views, with points 0.01 apart: 100 times as many.
    views: 6
    feature_voxel: 0.1
    patch_size: 28
    encoder: {use: clip, weights: google/siglip-base-patch16-224, precision: bfloat16}
    observer: *observer
  nerf2physics-top: {<<: *nerf2physics, weights: top}
  nerf2physics-uniform: {<<: *nerf2physics, weights: uniform}
  volume-prior: {use: volume-prior}
  median: {use: median}
