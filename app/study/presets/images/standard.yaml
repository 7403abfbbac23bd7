# Every layer is tuned. The short networks leave out the last stage, which keeps finer detail and saves time.
training:
  epochs: 8
  augment: {shift: 0.04, mixup: 0.3}
recipes:
  - {name: resnet18, architecture: resnet18.a1_in1k, learning_rate: 3e-3}
  - {name: resnet18-short-gev, architecture: resnet18.a1_in1k, stages: 3, learning_rate: 3e-3, head: gev}
  - {name: resnet18-short-max, architecture: resnet18.a1_in1k, stages: 3, learning_rate: 3e-3, pooling: catavgmax}
  - {name: resnet18-tv-short, architecture: resnet18.tv_in1k, stages: 3}
