"""The models and configs that are recorded."""

from typing import Any

from scripts.vision.prepare import Config

MEAN_STD = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
NORMALIZE = {"type": "NormalizeImage", "is_scale": True, **MEAN_STD}
PERMUTE = {"type": "Permute"}


def classes(*steps: Config, post: Config | None = None, values: Config = MEAN_STD) -> Config:
    ops = [*steps, {"NormalizeImage": {"scale": 1 / 255, **values}}, {"ToCHWImage": None}]
    return {"PreProcess": {"transform_ops": ops}, "PostProcess": post or {"Topk": {"topk": 4}}}


def boxes(*steps: Config, **more: Any) -> Config:
    return {"draw_threshold": 0.45, "Preprocess": list(steps), **more}


def masks(*steps: Config, **values: Any) -> Config:
    return {"Deploy": {"transforms": [*steps, {"type": "Normalize", **values}]}}


def resize(size: int | list[int], interp: int = 1, **more: Any) -> Config:
    return {"type": "Resize", "target_size": size, "interp": interp, **more}


def sized(**args: Any) -> Config:
    return {"ResizeImage": args}


STRETCH, BGR = sized(size=[24, 20]), {"DecodeImage": {"img_mode": "BGR"}}
FLUID_SSD = [
    {"type": "Permute", "to_bgr": True},
    {"type": "Normalize", "is_scale": False, "is_channel_first": True, "mean": [104, 117, 123], "std": [127.5] * 3},
]

# Each is a name, a model of networks.py, and a config.
TINY: list[tuple[str, str, Config]] = [
    ("stretch", "softmax", classes(STRETCH)),
    ("short side and crop", "logits", classes(sized(resize_short=31), {"CropImage": {"size": [26, 20]}})),
    ("pillow", "logits", classes(sized(resize_short=20, backend="pil", interpolation="bicubic"))),
    ("nearest", "logits", classes(sized(size=16, interpolation="nearest"))),
    ("bgr", "softmax", classes(BGR, STRETCH)),
    ("grey", "softmax", classes({"DecodeImage": {"img_mode": "GRAY"}}, values={"mean": [0.4], "std": [0.2]})),
    ("channels last", "nhwc", classes(BGR, STRETCH)),
    ("argmax", "argmax", classes(STRETCH)),
    ("multi-label", "sigmoid", classes(STRETCH, post={"MultiLabelThreshOutput": {"threshold": 0.5}})),
    ("by class", "logits", classes(STRETCH, post={"MultiLabelThreshOutput": {"threshold": [0.1, 0.9] * 3 + [0.1]}})),
    ("stretch", "nms", boxes(resize([32, 48], 2, keep_ratio=False), NORMALIZE, PERMUTE)),
    (
        "stride",
        "nms",
        boxes(resize([30, 45], keep_ratio=True), NORMALIZE, PERMUTE, {"type": "PadStride", "stride": 16}),
    ),
    (
        "pad",
        "no_nms",
        boxes(
            resize([40, 40], keep_ratio=True), {"type": "Pad", "size": [40, 44], "fill_value": [9, 99, 199]}, NORMALIZE
        ),
    ),
    ("letterbox", "nms", boxes({"type": "LetterBoxResize", "target_size": [40, 45]}, NORMALIZE)),
    ("no mean", "ordered", boxes(resize([40, 32], 3, keep_ratio=False), NORMALIZE | {"norm_type": "none"})),
    (
        "heads",
        "heads",
        boxes(resize([48, 40], keep_ratio=False), NORMALIZE, fpn_stride=[8, 16], NMS={"nms_threshold": 0.3}),
    ),
    ("ssd", "fractions", boxes(resize(30, max_size=0), *FLUID_SSD, arch="SSD")),
    ("yolo", "im_size", boxes(resize(32, max_size=0), NORMALIZE, PERMUTE | {"to_bgr": True}, arch="YOLO")),
    ("rcnn", "im_info", boxes(resize(32, max_size=50), NORMALIZE, {"type": "PadStride", "stride": 8}, arch="RCNN")),
    ("own size", "class_map", masks()),
    ("stretch", "score_maps", masks({"type": "Resize", "target_size": [40, 24]}, **MEAN_STD)),
    (
        "divisor",
        "score_maps",
        masks({"type": "Resize", "target_size": [60, 30], "keep_ratio": True, "size_divisor": 8}),
    ),
    (
        "long side and pad",
        "class_map",
        masks({"type": "ResizeByLong", "long_size": 41}, {"type": "Padding", "target_size": [48, 44]}),
    ),
    (
        "aspect",
        "score_maps",
        masks({"type": "PaddingByAspectRatio", "aspect_ratio": 1.2}, {"type": "Resize", "target_size": [48, 40]}),
    ),
    ("limit", "foreground", masks({"type": "LimitLong", "max_long": 90, "min_long": 86})),
    ("short side", "score_maps", masks({"type": "ResizeByShort", "short_size": 70})),
]

IMAGENET = classes(sized(resize_short=256), {"CropImage": {"size": 224}})
HUMANSEG = masks({"type": "Resize", "target_size": [256, 144]})

# Each is a picture, a shared model, and a config. The pictures are shared too, but for face.png.
REAL: list[tuple[str, str, Config]] = [
    ("11.jpg", "shufflenet_v2_imagenet", IMAGENET),
    ("french_0.jpg", "shufflenet_v2_imagenet", IMAGENET),
    ("word_10.png", "PP-LCNet_x0_25_textline_ori", classes(sized(size=[160, 80]))),
    ("face.png", "blazeface_fluid", boxes(resize(256, max_size=0), *FLUID_SSD, draw_threshold=0.3)),
    ("face.png", "portrait_pp_humansegv2_lite", HUMANSEG),
    ("french_0.jpg", "portrait_pp_humansegv2_lite", HUMANSEG),
]
