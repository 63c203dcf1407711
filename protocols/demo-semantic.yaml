name: demo-semantic
description: Four lifting methods on simulated rooms with a simulated detector. Needs no data.
task: semantic
splits:
  validation: {dataset: synthetic-rooms, layout: replica, seed: 1, count: 5}
  test: {dataset: synthetic-rooms, layout: scannetpp, seed: 2, count: 8}
methods:
  lifter:
    use: lifter
    masks: {use: simulated}
    select:
      transfer: [nearest, radius_vote]
      beta: [0.5, 0.7, 0.9, 0.95]
      gamma: [0, 0.8]
  lifter-plus:
    use: lifter-plus
    masks: {use: simulated}
  per-view:
    use: per-view
    masks: {use: simulated}
    select:
      beta: [0.003, 0.01, 0.03, 0.1, 0.3, 1]
      gamma: [0, 0.5]
  flashsplat:
    use: flashsplat
    masks: {use: simulated}
    select:
      background_bias: [-0.4, -0.2, 0, 0.2, 0.4]
