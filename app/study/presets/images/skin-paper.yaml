# The skin paper's CNN, training and split. `paper` is its one network; the others give the tree something to fuse.
images: {size: 224}
split: {test: 0.1, validation_share: 0.1, singles_only: true}
training:
  epochs: 100
  batch_size: 32
  learning_rate: 1e-3
  weight_decay: 0
  schedule: plateau
  stopping: left_out
  patience: 100
  balance_to: 2500
  augment: {rotate: 180, flip: true, shift: 0.1, scale: 0.1}
recipes:
  - {name: paper, architecture: skin-cnn}
  - {name: gev, architecture: skin-cnn, head: gev}
  - {name: slow, architecture: skin-cnn, learning_rate: 3e-4}
  - {name: slow-gev, architecture: skin-cnn, learning_rate: 3e-4, head: gev}
audit: {methods: [lime, shap, gradcam]}
