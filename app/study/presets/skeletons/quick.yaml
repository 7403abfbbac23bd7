# Four small graph networks. Choices that aren't given take their defaults.
training:
  epochs: 10
  learning_rate: 5e-3
  augment: {rotate: 10, scale: 0.15, shift: 0.05}
recipes:
  - {name: directed, architecture: {input_width: 6}}
  - {name: hops, architecture: {input_width: 6, graph: da2, pooling: spatial, temporal_kernel: 7}}
  - {name: gated, architecture: {input_width: 6, graph: da2, se: outer, nonlinearity: swish, temporal_kernel: 9}}
  - {name: wide-reach, architecture: {input_width: 6, graph: da4, pooling: spatial, main_levels: 1, main_width: 12}}
