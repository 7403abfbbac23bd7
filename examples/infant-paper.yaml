# The infant paper's protocol: ten architectures on seven folds, fused by the median. It wants a GPU.
#   foldwise run examples/infant-paper.yaml --set data.manifest=PATH/manifest.csv
preset: infant-paper
