name: demo-skeletons
preset: quick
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
  size: 256
poses:
  layout: null
  fps: null
  frame_size: null
  person: null
  min_confidence: 0.1
  max_gap: 0.5
  centre: recording
  window: 60
  hop: 30
recipes:
- name: gcn1
  architecture:
    input_modules: 1
    input_width: 6
    initial_block: basic
    initial_residual: block
    input_temporal_scales: 1
    main_levels: 1
    main_modules_per_level: 1
    main_width: 6
    main_temporal_scales: 1
    pooling: global
    graph: sc
    block: basic
    bottleneck_factor: 2
    residual: block
    se: none
    se_ratio: 4
    se_ratio_type: absolute
    attention: none
    nonlinearity: relu
    temporal_kernel: 5
  weights: pretrained
  head: softmax
  freeze: 0
  stages: null
  pooling: avg
  epochs: 6
  windows: 3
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
    rotate: 10.0
    scale: 0.15
    shift: 0.05
    posture: 0.0
    tempo: 0.0
    flip: false
    mixup: 0.0
- name: gcn2
  architecture:
    input_modules: 1
    input_width: 6
    initial_block: basic
    initial_residual: block
    input_temporal_scales: 1
    main_levels: 1
    main_modules_per_level: 1
    main_width: 6
    main_temporal_scales: 1
    pooling: spatial
    graph: da2
    block: basic
    bottleneck_factor: 2
    residual: block
    se: none
    se_ratio: 4
    se_ratio_type: absolute
    attention: none
    nonlinearity: relu
    temporal_kernel: 5
  weights: pretrained
  head: softmax
  freeze: 0
  stages: null
  pooling: avg
  epochs: 6
  windows: 3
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
    rotate: 10.0
    scale: 0.15
    shift: 0.05
    posture: 0.0
    tempo: 0.0
    flip: false
    mixup: 0.0
fusion:
  method: median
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
