# From arXiv 2610.08756v1.
task: semantic
dataset: replica
scenes: 9c7aab89ef1f3327c7d5343eadbd255f7c1832da8835c14ae38286865744c4eb
scoring: {rule: [paper]}
classes: [chair, sofa, table, tv, plant, clock]
note: >-
  They are of 23 scene-class pairs, with the paper's own splats and percentile intervals.
rows:
  - method: Lifter, YOLO masks
    citation: lifter2026
    digits: 2
    values:
      {miou: 0.65, precision: 0.72, recall: 0.79, miou_annotation: 0.93, miou_reference: 0.97,
       gap_detector: 0.28, gap_lifting: 0.04, gap_representation: 0.03}
    intervals: {miou: [0.55, 0.74], miou_annotation: [0.92, 0.94]}
    classes: {chair: 0.76, sofa: 0.71, table: 0.34, tv: 0.92, plant: 0.51, clock: 0.92}
    scenes:
      {"office_1": 0.44, "office_2": 0.78, "office_3": 0.65, "office_4": 0.64, "room_0": 0.52,
      "room_1": 0.84, "room_2": 0.68}
  - method: Radius vote, YOLO masks
    citation: lifter2026
    digits: 2
    values: {miou: 0.63, miou_annotation: 0.90, miou_reference: 0.91}
  - method: Per-view, YOLO masks
    citation: lifter2026
    digits: 2
    values: {miou: 0.44, miou_annotation: 0.64}
  - method: Lifter
    citation: lifter2026
    rung: annotation
    digits: 2
    values: {miou: 0.93, precision: 0.96, recall: 0.97}
    intervals: {miou: [0.92, 0.94]}
    classes: {chair: 0.91, sofa: 0.93, table: 0.94, tv: 0.95, plant: 0.95, clock: 0.93}
    scenes:
      {"office_1": 0.95, "office_2": 0.94, "office_3": 0.91, "office_4": 0.93, "room_0": 0.92,
      "room_1": 0.93, "room_2": 0.93}
  - {method: Radius vote, citation: lifter2026, rung: annotation, digits: 2, values: {miou: 0.90}}
  - {method: Per-view, citation: lifter2026, rung: annotation, digits: 2, values: {miou: 0.64}}
