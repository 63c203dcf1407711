name: lifter-ablations
description: The lifter paper's ablations, on its validation scenes with annotation masks. Needs REPLICA_ROOT.
task: semantic
train: lifter
interval: percentile
exclude: [office_0]
splits:
  validation:
    dataset: replica
    root: ${REPLICA_ROOT}
    scenes: [office_1, office_2, office_3, office_4, room_0, room_1, room_2]
methods:
  radius vote: &full {use: lifter, masks: annotation, transfer: radius_vote, beta: 0.9, gamma: 0.7}
  no hysteresis: {<<: *full, gamma: 0}
  all views vote: {<<: *full, all_views_vote: true}
  no opacity weight: {<<: *full, opacity_weight: false}
  no competition: {<<: *full, unselected_compete: false}
