# Objects of the YCB set that are COCO classes, by the names of their mesh files. Model-labelled.
- {name: banana, label: 47, detector_name: banana, dataset_names: [011_banana]}
- {name: apple, label: 48, detector_name: apple, dataset_names: [013_apple]}
- {name: bowl, label: 46, detector_name: bowl, dataset_names: [024_bowl]}
- {name: bottle, label: 40, detector_name: bottle, dataset_names: [006_mustard_bottle, 021_bleach_cleanser]}
- {name: scissors, label: 77, detector_name: scissors, dataset_names: [037_scissors]}
- {name: fork, label: 43, detector_name: fork, dataset_names: [030_fork]}
- name: ball
  label: 33
  detector_name: sports ball
  dataset_names: [053_mini_soccer_ball, 054_softball, 055_baseball, 056_tennis_ball]
