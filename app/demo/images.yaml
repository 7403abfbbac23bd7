# Small networks from scratch on synthetic printouts, so that nothing is downloaded.
data: {manifest: manifest.csv}
images: {size: 160}
training:
  epochs: 12
  learning_rate: 5e-3
  augment: {shift: 0.05}
recipes:
  - {architecture: small-cnn}
  - {architecture: small-cnn, head: gev}
  - {architecture: tiny-cnn}
  - {architecture: tiny-cnn, head: gev}
