Deploy:
  model: model.json
  params: weights.pdiparams
  transforms:
  - type: Resize
    target_size: [32, 32]
  - type: Normalize
