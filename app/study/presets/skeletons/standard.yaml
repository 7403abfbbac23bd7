# Four of the infant paper's cheaper architectures, on a short one-cycle schedule.
training:
  epochs: 12
  learning_rate: 5e-3
  augment: {rotate: 10, scale: 0.15, shift: 0.05}
recipes: [infant-4, infant-5, infant-6, infant-9]
