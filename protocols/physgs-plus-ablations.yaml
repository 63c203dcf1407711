name: physgs-plus-ablations
description: physgs-plus with each part taken away, on 200 simulated objects with simulated models. Needs no data.
task: mass
score_validation: false
splits:
  validation: {dataset: synthetic-objects, seed: 1, count: 60}
  test: {dataset: synthetic-objects, seed: 3, count: 200}
methods:
  physgs-plus: &plus {use: physgs-plus, observer: simulated, segmenter: simulated}
  physgs: &physgs {use: physgs, observer: simulated, segmenter: simulated}
  physgs-rescaled: {<<: *physgs, select: {factor: [0.6, 0.8, 1, 1.2]}}
  volume-prior: {use: volume-prior}
  single-parts: {<<: *plus, numbered: false}
  no-priors: {<<: *plus, priors: false}
  no-solids: {<<: *plus, solids: false}
  uncalibrated: {<<: *plus, calibrate: false}
  every-view: {<<: *plus, share: 1}
