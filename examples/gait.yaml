# Six gaits, recorded by a Kinect from the side.
#   foldwise run examples/gait.yaml --set data.manifest=PATH/gait/manifest.csv
poses:
  centre: frame  # The subjects walk across the picture.
  window: 64     # The shortest walk has 71 frames.
  hop: 4
# There are only seven training subjects, so each member leaves out just one.
split: {folds: 7, validation: false}
training:
  epochs: 40
  windows: 1
  # The subjects differ more in build and pace than the gaits do.
  augment: {rotate: 15, scale: 0.25, posture: 0.04, tempo: 0.25, mixup: 0.3}
recipes:
  - {name: hops, architecture: {input_width: 6, graph: da2, pooling: spatial, temporal_kernel: 7}}
  - {name: directed, architecture: {input_width: 6, pooling: spatial, temporal_kernel: 9}}
  - {name: dilated, architecture: {input_width: 6, graph: da2, pooling: spatial, main_temporal_scales: 2, nonlinearity: swish}}
  - {name: wide-reach, architecture: {input_width: 6, graph: da4, pooling: spatial, temporal_kernel: 9}}
