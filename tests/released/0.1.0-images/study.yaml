name: demo-images
preset: standard
seed: 0
data:
  manifest: predictions.csv
  path: null
  label: null
  group: null
  positive: []
split:
  folds: 2
  test: 0.2
  validation: true
images:
  size: 96
poses:
  layout: null
  fps: null
  frame_size: null
  person: null
  min_confidence: 0.1
  max_gap: 0.5
  centre: recording
  window: 150
  hop: 75
recipes:
- name: tiny-cnn
  architecture: tiny-cnn
  weights: pretrained
  head: softmax
  freeze: 0
  stages: null
  pooling: avg
  epochs: 12
  windows: null
  batch_size: 16
  optimizer: adamw
  learning_rate: 0.005
  weight_decay: 0.05
  schedule: one_cycle
  stopping: none
  patience: 10
  class_weights: true
  positive_draws: 1
  augment:
    rotate: 0.0
    scale: 0.0
    shift: 0.05
    posture: 0.0
    tempo: 0.0
    flip: false
    mixup: 0.3
- name: tiny-cnn-gev
  architecture: tiny-cnn
  weights: pretrained
  head: gev
  freeze: 0
  stages: null
  pooling: avg
  epochs: 12
  windows: null
  batch_size: 16
  optimizer: adamw
  learning_rate: 0.005
  weight_decay: 0.05
  schedule: one_cycle
  stopping: none
  patience: 10
  class_weights: true
  positive_draws: 1
  augment:
    rotate: 0.0
    scale: 0.0
    shift: 0.05
    posture: 0.0
    tempo: 0.0
    flip: false
    mixup: 0.3
fusion:
  method: evolved
  fitness: roc_auc
  generations: 40
  population: 100
  cost: members
  budget: null
  pooling: median
search:
  strategy: evolved
  candidates: 40
  minutes: null
  winners: 4
  max_mflops: null
evidence:
  resamples: 1000
  procedure: default
explain:
  cases: 0
  segments: 50
  samples: 300
  max_steps: 160
compute:
  device: auto
  precision: auto
  threads: null
  jobs: 1
tracking:
  share_cases: false
