# Dermoscopic images with the `standard` preset.
#   foldwise run examples/skin.yaml --set data.manifest=PATH/skin/manifest.csv
data:
  positive: [mel, bcc, akiec]  # HAM10000's cancerous and precancerous classes.
images: {size: 224}  # As large as the files are.
training:
  augment: {flip: true}  # A lesion has no up or left.
