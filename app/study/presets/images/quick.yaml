# The early stages of each ResNet-18 stay frozen, so their output is computed once for all its members.
training:
  epochs: 6
  augment: {shift: 0.06}
recipes:
  - {name: middle, architecture: resnet18.a1_in1k, freeze: 2, stages: 3, learning_rate: 3e-3}
  - {name: middle-gev, architecture: resnet18.a1_in1k, freeze: 2, stages: 3, learning_rate: 3e-3, head: gev, pooling: catavgmax}
  - {name: late, architecture: resnet18.tv_in1k, freeze: 3, augment: {shift: 0}}
  - {name: late-gev, architecture: resnet18.tv_in1k, freeze: 3, head: gev, augment: {shift: 0}}
