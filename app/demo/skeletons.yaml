# Small graph networks on synthetic movement, with windows of two seconds.
preset: quick
data: {manifest: manifest.csv}
poses: {window: 60, hop: 30}
training:
  epochs: 6
  windows: 3
