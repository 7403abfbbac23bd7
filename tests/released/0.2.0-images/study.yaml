name: demo-images
preset: standard
seed: 0
data:
  manifest: predictions.csv
  path: null
  label: null
  group: null
  positive: []
  near_copies: true
split:
  folds: 2
  test: 0.2
  validation: true
  validation_share: null
  outer_folds: null
  singles_only: false
  keep: null
images:
  size: 96
  regions: []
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
  early_rate: 1.0
  keep_norms: false
  weight_decay: 0.05
  schedule: one_cycle
  stopping: none
  patience: 10
  class_weights: true
  positive_draws: 1
  balance_to: 0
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
  early_rate: 1.0
  keep_norms: false
  weight_decay: 0.05
  schedule: one_cycle
  stopping: none
  patience: 10
  class_weights: true
  positive_draws: 1
  balance_to: 0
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
tune:
  recipe: null
  space: {}
  trials: 24
  minutes: null
  parallel: 4
  sampler: tpe
  prune: true
  winners: 2
search:
  strategy: evolved
  candidates: 40
  minutes: null
  winners: 4
  max_mflops: null
evidence:
  resamples: 1000
  procedure: default
  threshold:
    sensitivity: null
    specificity: null
    fixed: null
  prevalence: null
  subgroups: null
  site_matrix: false
explain:
  cases: 0
  segmentation: slic
  segments: 50
  samples: 1000
  tolerance: 0.2
  max_steps: 160
  layer: null
  palette: green-red
audit:
  methods: []
  cases: null
  deep_cases: 3
  label: null
  k: null
  draws: 5
  noise: 0.01
  radius: 0.01
  procedure: default
  by_architecture: false
  minutes: 30.0
  seed: 0
compute:
  device: auto
  precision: auto
  threads: null
  jobs: 1
  scheduler: null
tracking:
  share_cases: false
promotion:
  minimums:
    roc_auc: 0.5
  metric: roc_auc
  margin: 0.02
