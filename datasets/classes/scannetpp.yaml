# The classes that the lifter's paper scores on ScanNet++, by raw names. A desk is no table, and a monitor no tv.
- name: chair
  label: 57
  detector_name: chair
  dataset_names: [chair, armchair, office chair, arm chair, dining chair, folding chair, office visitor chair,
                  rolling chair, lounge chair, sofa chair, deck chair, papasan chair]
- name: table
  label: 61
  detector_name: dining table
  dataset_names: [table, dining table, office table, conference table, joined tables]
- {name: tv, label: 63, detector_name: tv, dataset_names: [tv, television, tv screen]}
- {name: laptop, label: 64, detector_name: laptop, dataset_names: [laptop]}
- {name: sink, label: 72, detector_name: sink, dataset_names: [sink, kitchen sink, bathroom sink, washbasin, wash basin]}
- {name: clock, label: 75, detector_name: clock, dataset_names: [clock, wall clock, table clock, alarm clock]}
- name: bench
  label: 14
  detector_name: bench
  dataset_names: [bench, experiment bench, laboratory bench, work bench, window bench, wood bench]
