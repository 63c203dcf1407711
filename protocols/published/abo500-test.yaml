# The 100 test objects of ABO-500. The first three rows are NeRF2Physics' baselines.
task: mass
dataset: collins2022abo
scenes: 6f655752e2173baea7590ef61285bbd15e8ae10cb543a7b5db44d11e3504b98b
truths: 388e4c919dc2ec92c8e745b55a87c5aa701b89cdbeb3d3a57900ee87e7e87a40
scoring: {clamp_kg: [null, [0.01, 100]]}
note: >-
  Whether these papers clamp their answers is unknown: NeRF2Physics' released evaluator does not, but a clamp to 0.01 to
  100 kg comes closest to its published row.
rows:
  - method: Image2mass
    citation: nerf2physics2024
    second_hand: true
    digits: 3
    values: {ade: 12.496, alde: 1.792, ape: 0.976, mnre: 0.341}
  - method: 2D CNN
    citation: nerf2physics2024
    second_hand: true
    digits: 3
    values: {ade: 15.431, alde: 1.609, ape: 14.459, mnre: 0.362}
  - method: LLaVA
    citation: nerf2physics2024
    second_hand: true
    digits: 3
    values: {ade: 17.328, alde: 1.893, ape: 1.837, mnre: 0.306}
  - method: NeRF2Physics
    citation: nerf2physics2024
    second_hand: true
    digits: 3
    values: {ade: 8.730, alde: 0.771, ape: 1.061, mnre: 0.552}
  - method: PhysGS
    citation: physgs2025
    second_hand: true
    digits: 3
    values: {ade: 8.254, alde: 0.999, ape: 0.819, mnre: 0.474}
  - method: PhysVGGT, trained on ABO masses
    citation: physvggt2026
    digits: {ade: 2, alde: 3, ape: 3, mnre: 3}
    values: {ade: 4.73, alde: 0.574, ape: 0.787, mnre: 0.655}
