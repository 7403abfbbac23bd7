# The ECG paper's 24 members and its statistics. It gives no input size, optimiser or limit on epochs.
images: {size: 299}
training:
  epochs: 100
  learning_rate: 1e-4
  weight_decay: 0
  schedule: constant
  stopping: left_out
  patience: 10
  class_weights: false
  augment: {rotate: 5}
recipes:
  - {name: inception-sigmoid, architecture: inception_v3.tv_in1k, head: sigmoid}
  - {name: inception-gev, architecture: inception_v3.tv_in1k, head: gev}
  - {name: efficientnet-sigmoid, architecture: efficientnet_b0.ra_in1k, head: sigmoid}
  - {name: efficientnet-gev, architecture: efficientnet_b0.ra_in1k, head: gev}
fusion: {method: paper}
evidence: {procedure: paper}
