PreProcess:
  transform_ops:
  - DecodeImage:
      img_mode: GRAY
  - ResizeImage:
      size: 8
      interpolation: area
  # Paper, which is 255, becomes 0. Full ink, which is 15, becomes 1.
  - NormalizeImage:
      scale: 1
      mean: [255]
      std: [-240]
  - ToCHWImage:
PostProcess:
  Topk:
    topk: 1
    label_list: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
