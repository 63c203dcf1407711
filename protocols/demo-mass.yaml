name: demo-mass
description: PhysGS, NeRF2Physics and the baselines on simulated objects with simulated models. Needs no data.
task: mass
splits:
  validation: {dataset: synthetic-objects, seed: 1, count: 8}
  test: {dataset: synthetic-objects, seed: 2, count: 12}
methods:
  physgs: {use: physgs, observer: simulated, segmenter: simulated}
  physgs-plus: {use: physgs-plus, observer: simulated, segmenter: simulated}
  physgs-no-bayes: {use: physgs, observer: simulated, segmenter: simulated, bayes: false}
  gaussian-property: {use: gaussian-property, observer: simulated, segmenter: simulated}
  # 14 pixels of these 256 are the published 56 of 1024.
  nerf2physics: {use: nerf2physics, observer: simulated, encoder: simulated, patch_size: 14}
  vlm-direct: {use: vlm-direct, observer: simulated}
  volume-prior: {use: volume-prior}
  median: {use: median}
