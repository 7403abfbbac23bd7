# The skin paper's protocol: a plain CNN from scratch, and its comparison of LIME, Kernel SHAP and Grad-CAM. It wants a GPU.
#   foldwise run examples/skin-paper.yaml --set data.manifest=PATH/manifest.csv
preset: skin-paper
data:
  positive: [mel, bcc, akiec]  # HAM10000's cancerous and precancerous classes.
