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
    class_id_map_file: names.txt
