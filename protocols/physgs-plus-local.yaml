name: physgs-plus-local
description: physgs-plus against PhysGS with real SigLIP, on 100 simulated objects. Needs the `models` extra.
task: mass
score_validation: false
splits:
  validation: {dataset: synthetic-objects, seed: 1, count: 60}
  test: {dataset: synthetic-objects, seed: 3, count: 100}
methods:
  physgs-plus: &plus {use: physgs-plus, observer: {use: local, precision: bfloat16}, segmenter: simulated}
  physgs: {<<: *plus, use: physgs}
  volume-prior: {use: volume-prior}
  no-priors: {<<: *plus, priors: false}
  no-solids: {<<: *plus, solids: false}
  uncalibrated: {<<: *plus, calibrate: false}
