name: abo500-val
description: Mass on ABO-500's validation objects, with PhysGS's ablation. Needs ABO500_ROOT and OPENAI_API_KEY.
task: mass
scoring: {clamp_kg: [0.01, 100]}
folds: 10 # The two priors and physgs-plus are fitted on the other nine tenths.
splits:
  val: {dataset: abo500, root: "${ABO500_ROOT}", split: val}
methods:
  physgs: physgs
  physgs-plus: physgs-plus
  physgs-no-bayes: {use: physgs, bayes: false}
  nerf2physics: nerf2physics
  gaussian-property: gaussian-property
  vlm-direct: vlm-direct
  median: median
  volume-prior: volume-prior
