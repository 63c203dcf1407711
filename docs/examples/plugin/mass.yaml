name: box
task: mass
splits:
  validation: {dataset: synthetic-objects, seed: 1, count: 4}
  test: {dataset: synthetic-objects, seed: 2, count: 6}
methods:
  box:
    use: box_mass.py:BoxMass
    select: {density: [50, 100, 200, 400]}
  median: {use: median}
