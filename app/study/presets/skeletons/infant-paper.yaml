# The infant paper's ten architectures on seven folds, fused by the median.
split: {folds: 7, validation: false}
training:
  epochs: 200
  batch_size: 32
  optimizer: sgd
  learning_rate: 5e-4
  weight_decay: 0
  schedule: constant
  class_weights: false
  positive_draws: 5
  augment: {rotate: 45, scale: 0.3, shift: 0.3}
recipes: [infant-1, infant-2, infant-3, infant-4, infant-5, infant-6, infant-7, infant-8, infant-9, infant-10]
fusion: {method: median}
audit: {methods: [cam, gradcam], k: all, draws: 50, cases: 160, procedure: paper, by_architecture: true, minutes: 600}
