name: ycb-tabletops
description: >-
  Simulated tables of real YCB scans, from photos alone: trained splats, and DETR with SAM.
  Needs YCB_ROOT, a folder with meshes/. The first run takes about one CPU hour.
task: semantic
train: {preset: quick, iterations: 700}
scoring: {reference_radius: 0.02}
splits:
  validation:
    - &tables
      dataset: synthetic-tabletops
      meshes: ${YCB_ROOT}/meshes
      classes: ycb
      splats: false
      views: 12
      seed: 1
      count: 4
    - {<<: *tables, seed: 2, count: 8}
  test: {<<: *tables, seed: 3, count: 24}
methods:
  lifter:
    use: lifter
    masks: &detector {use: detr-sam, precision: bfloat16}
    link_radius: 0.01
    transfer_radius: 0.02
    select:
      transfer: [nearest, radius_vote]
      beta: [0.5, 0.7, 0.9, 0.95, 0.99]
      gamma: [0, 0.5, 0.8]
  lifter-plus:
    use: lifter-plus
    masks: *detector
    transfer_radius: 0.02
  per-view:
    use: per-view
    masks: *detector
    link_radius: 0.01
    transfer_radius: 0.02
    select:
      beta: [0.003, 0.01, 0.03, 0.1, 0.3, 1]
      gamma: [0, 0.5]
  flashsplat:
    use: flashsplat
    masks: *detector
    transfer_radius: 0.02
    select:
      background_bias: [-0.6, -0.4, -0.2, 0, 0.2]
