name: demo-skeletons
preset: quick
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
  size: 256
  regions: []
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
    pooling: global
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
    rotate: 10.0
    scale: 0.15
    shift: 0.05
    posture: 0.0
    tempo: 0.0
    flip: false
    mixup: 0.0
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
