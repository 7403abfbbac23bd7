# Small networks from scratch on synthetic printouts, so that nothing is downloaded.
data: {manifest: manifest.csv}
images: {size: 176}
training:
  epochs: 8
  learning_rate: 5e-3
  pooling: max
  augment: {shift: 0.05}
recipes:
  - {architecture: small-cnn}
  - {architecture: small-cnn, head: gev}
  - {architecture: tiny-cnn}
  - {architecture: tiny-cnn, head: gev}
