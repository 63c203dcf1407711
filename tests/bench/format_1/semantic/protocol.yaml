name: simulated-room
task: semantic
description: ''
exclude: []
seeds:
- 0
folds: null
score_validation: true
train: null
max_model_calls: null
interval: bootstrap-t
selection:
  tolerance: null
  rung: oracle
scoring:
  rule: paper
  reference_radius: auto
  check_alignment: true
splits:
  test:
    dataset: synthetic-rooms
    splat: null
    seed: 0
    count: 1
    layout: replica
    views: 2
    width: 48
    height: 36
    splats: true
    classes:
    - name: chair
      label: null
      detector_name: null
      dataset_names: null
methods:
  lifter:
    use: lifter
    transfer: nearest
    transfer_radius: auto
    transfer_share: 0.3
    opacity_weight: true
    unselected_compete: true
    masks:
      use: simulated
      miss: 0.0
      confuse: 0.1
      blur: 0.01
      seed: 0
    allow_unnamed_classes: false
    beta: 0.7
    gamma: 0.8
    link_radius: auto
    background_confidence: 0.25
    all_views_vote: false
    rules: paper
  flashsplat:
    use: flashsplat
    transfer: nearest
    transfer_radius: auto
    transfer_share: 0.3
    opacity_weight: true
    unselected_compete: true
    masks:
      use: simulated
      miss: 0.0
      confuse: 0.1
      blur: 0.01
      seed: 0
    allow_unnamed_classes: false
    background_bias: 0.0
    rules: gsplat
