PreProcess:
  transform_ops:
  - DetResizeForTest: {resize_long: 960}
  - NormalizeImage: {scale: 1./255., mean: [0, 0, 0], std: [1, 1, 1]}
PostProcess: {name: DBPostProcess, thresh: 0.3, box_thresh: 0.6, unclip_ratio: 1.5}
