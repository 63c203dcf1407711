# From arXiv 2610.08756v1.
task: semantic
dataset: scannetpp
scenes: 872bd92130c7a988a769b24c1a891bfd7ca41f538a0b7b864b857127a9055e19
scoring: {rule: [paper]}
classes: [chair, table, tv, laptop, sink, clock]
note: >-
  They are of 39 scene-class pairs, with the paper's own splats and percentile intervals.
rows:
  - method: Lifter, YOLO masks
    citation: lifter2026
    digits: 2
    values:
      {miou: 0.54, precision: 0.64, recall: 0.71, miou_annotation: 0.80, miou_reference: 0.91,
       gap_detector: 0.26, gap_lifting: 0.11, gap_representation: 0.09}
    intervals: {miou: [0.48, 0.60], miou_annotation: [0.77, 0.83]}
    classes: {chair: 0.64, table: 0.11, tv: 0.78, laptop: 0.75, sink: 0.57, clock: 0.84}
    scenes:
      {"09c1414f1b": 0.46, "0d2ee665be": 0.47, "21d970d8de": 0.68, "25f3b7a318": 0.54, "27dd4da69e": 0.39,
      "3db0a1c8f3": 0.53, "3f15a9266d": 0.63, "5942004064": 0.67, "5eb31827b7": 0.55, "6115eddb86": 0.48}
  - method: Radius vote, YOLO masks
    citation: lifter2026
    digits: 2
    values: {miou: 0.55, miou_annotation: 0.79, miou_reference: 0.84}
  - method: Per-view, YOLO masks
    citation: lifter2026
    digits: 2
    values: {miou: 0.42, miou_annotation: 0.56}
  - method: Lifter
    citation: lifter2026
    rung: annotation
    digits: 2
    values: {miou: 0.80, precision: 0.86, recall: 0.92}
    intervals: {miou: [0.77, 0.83]}
    classes: {chair: 0.86, table: 0.72, tv: 0.87, laptop: 0.83, sink: 0.73, clock: 0.85}
    scenes:
      {"09c1414f1b": 0.71, "0d2ee665be": 0.77, "21d970d8de": 0.90, "25f3b7a318": 0.83, "27dd4da69e": 0.76,
      "3db0a1c8f3": 0.79, "3f15a9266d": 0.81, "5942004064": 0.82, "5eb31827b7": 0.87, "6115eddb86": 0.76}
  - {method: Radius vote, citation: lifter2026, rung: annotation, digits: 2, values: {miou: 0.79}}
  - {method: Per-view, citation: lifter2026, rung: annotation, digits: 2, values: {miou: 0.56}}
