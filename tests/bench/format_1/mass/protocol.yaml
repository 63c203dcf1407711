name: invented-masses
task: mass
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
  clamp_kg:
  - 0.01
  - 20.0
splits:
  validation:
    dataset: abo500
    root: /data/masses
    split: val
    masses: null
  test:
    dataset: abo500
    root: /data/masses
    split: test
    masses: null
methods:
  guesses:
    use: predictions
    path: /data/masses/guesses.json
  median:
    use: median
    kilograms: null
    aleatoric: 0.0
    epistemic: 0.0
