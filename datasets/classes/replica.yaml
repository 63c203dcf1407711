# The classes that the lifter's paper scores on Replica.
- {name: chair, label: 57, detector_name: chair, dataset_names: [chair]}
- {name: sofa, label: 58, detector_name: couch, dataset_names: [sofa]}
- {name: table, label: 61, detector_name: dining table, dataset_names: [table]}
- {name: tv, label: 63, detector_name: tv, dataset_names: [tv-screen]}
- {name: plant, label: 59, detector_name: potted plant, dataset_names: [indoor-plant]}
- {name: clock, label: 75, detector_name: clock, dataset_names: [clock]}
