# Six gaits, recorded by a Kinect from the side.
#   foldwise run examples/gait.yaml --set data.manifest=PATH/gait/manifest.csv
preset: quick
poses:
  centre: frame  # The subjects walk across the picture.
  window: 64     # The shortest walk has 71 frames.
  hop: 8
training:
  epochs: 15
  windows: 1
