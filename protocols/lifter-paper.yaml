name: lifter-paper
description: The lifter paper's protocol. Needs REPLICA_ROOT, SCANNETPP_ROOT and yolo26x-seg.pt.
task: semantic
train: lifter
interval: percentile
splits:
  development:
    - {dataset: replica, root: "${REPLICA_ROOT}", scenes: [office_0]}
    - {dataset: scannetpp, root: "${SCANNETPP_ROOT}", scenes: [7831862f02]}
  validation:
    dataset: replica
    root: ${REPLICA_ROOT}
    classes: replica
    scenes: [office_1, office_2, office_3, office_4, room_0, room_1, room_2]
  test:
    dataset: scannetpp
    root: ${SCANNETPP_ROOT}
    classes: scannetpp
    scenes:
      [09c1414f1b, 0d2ee665be, 21d970d8de, 25f3b7a318, 27dd4da69e,
       3db0a1c8f3, 3f15a9266d, 5942004064, 5eb31827b7, 6115eddb86]
methods:
  lifter:
    use: lifter
    masks: &detector {use: yolo, weights: yolo26x-seg.pt}
    develop:
      fixed: {transfer: radius_vote, beta: 0.975, gamma: 0.8, transfer_share: 0.5}
      steps:
        - transfer_radius: [0.02, 0.03, 0.05, 0.08, 0.10, 0.15, 0.20]
        - transfer_share: [0.3, 0.4, 0.5, 0.6, 0.7]
    select:
      transfer: [nearest, radius_vote]
      beta: [0.5, 0.7, 0.9, 0.94, 0.95, 0.96, 0.97, 0.975, 0.98, 0.985, 0.99, 0.995, 0.999]
      gamma: [0, 0.5, 0.7, 0.8, 0.9]
  per-view:
    use: per-view
    transfer_radius: 0.10  # What the paper's development step chose.
    masks: *detector
    select:
      beta: [0.003, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1]
      gamma: [0, 0.5, 0.7, 0.8, 0.9]
  lifter-plus:  # Not the paper's.
    use: lifter-plus
    masks: *detector
    select:
      threshold: [0.2, 0.3, 0.4, 0.5]
      smoothing: [1, 4, 12]
