name: abo500-test
description: Mass on ABO-500's test objects, with the priors fitted on validation. Needs ABO500_ROOT and OPENAI_API_KEY.
task: mass
scoring: {clamp_kg: [0.01, 100]}
score_validation: false # Only fitted methods need it, and the others would pay for 100 more objects.
splits:
  validation: {dataset: abo500, root: "${ABO500_ROOT}", split: val}
  test: {dataset: abo500, root: "${ABO500_ROOT}", split: test}
methods:
  physgs: physgs
  physgs-plus: physgs-plus
  nerf2physics: nerf2physics
  gaussian-property: gaussian-property
  vlm-direct: vlm-direct
  median: median
  volume-prior: volume-prior
