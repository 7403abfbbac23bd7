# Every layer is tuned. The recipes differ in how far they move from ImageNet's features, so that their errors differ.
training:
  epochs: 8
  augment: {shift: 0.04, mixup: 0.3}
recipes:
  - {name: resnet18, architecture: resnet18.a1_in1k, learning_rate: 3e-3}
  - {name: short-gev, architecture: resnet18.a1_in1k, stages: 3, learning_rate: 3e-3, head: gev, augment: {mixup: 0}}
  - {name: graded, architecture: resnet18.tv_in1k, early_rate: 0.2}
  - {name: gentle, architecture: resnet18.tv_in1k, early_rate: 0.001, keep_norms: true, augment: {shift: 0, mixup: 0}}
