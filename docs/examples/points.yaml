name: invented-points
description: Invented predictions scored against invented measurements, to show the formats.
task: points
splits:
  test: {dataset: measured-points, measurements: points-measured.csv}
methods:
  invented: {use: predictions, path: points-predicted.csv}
