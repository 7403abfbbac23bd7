# The ECG paper's protocol: 24 members, its fusion procedure and its statistics. It wants a GPU.
#   foldwise run examples/ecg-paper.yaml --set data.manifest=PATH/manifest.csv
preset: ecg-paper
