"""Pre-processing with OpenCV and Pillow, step by step as each toolkit's deployment code defines it."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from PIL import Image

Config = dict[str, Any]
CV2_FILTERS = {"nearest": 0, "linear": 1, "bilinear": 1, "bicubic": 2, "cubic": 2, "area": 3, "lanczos": 4}


@dataclass
class Prepared:
    """A picture in HWC, and what it takes to get back to the source. Pairs are height and width."""

    pixels: np.ndarray
    im_shape: tuple[int, ...] = ()
    scale_factor: tuple[float, float] = (1, 1)
    margin: tuple[int, int] = (0, 0)
    undo: list[tuple[str, tuple[int, ...]]] = field(default_factory=list)


def pair(size: int | list[int]) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def padded(pixels: np.ndarray, height: int, width: int, fill: Any) -> np.ndarray:
    canvas = np.full((height, width, 3), fill, np.float32)
    canvas[: pixels.shape[0], : pixels.shape[1]] = pixels
    return canvas


def for_classes(rgb: np.ndarray, config: Config) -> Prepared:
    x = rgb
    for step in config["PreProcess"]["transform_ops"]:
        [(name, args)] = step.items()
        h, w = x.shape[:2]
        if name == "DecodeImage" and args["img_mode"] == "BGR":
            x = x[:, :, ::-1]
        elif name == "DecodeImage" and args["img_mode"] == "GRAY":
            x = cv2.cvtColor(cv2.cvtColor(x, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        elif name == "ResizeImage":
            ratio = args.get("resize_short", 0) / min(h, w)
            size = (round(w * ratio), round(h * ratio)) if ratio else pair(args["size"])
            method = args.get("interpolation", "bilinear")
            if args.get("backend") == "pil":
                x = np.asarray(Image.fromarray(x).resize(size, Image.Resampling[method.upper()]))
            else:
                x = cv2.resize(x, size, interpolation=CV2_FILTERS[method])
        elif name == "CropImage":
            width, height = pair(args["size"])
            x = x[(h - height) // 2 :, (w - width) // 2 :][:height, :width]
        elif name == "NormalizeImage":
            x = (x * args["scale"] - args["mean"]) / args["std"]
    return Prepared(x)


def for_boxes(rgb: np.ndarray, config: Config) -> Prepared:
    p = Prepared(rgb, rgb.shape[:2])
    for step in config["Preprocess"]:
        name, (h, w) = step["type"], p.pixels.shape[:2]
        if name == "Resize":
            target = pair(step["target_size"])
            fy, fx = target[0] / h, target[1] / w
            if step.get("keep_ratio") or step.get("max_size"):
                long = step.get("max_size", max(target))
                fy = fx = min(target) / min(h, w)
                if round(fx * max(h, w)) > long:
                    fy = fx = long / max(h, w)
            p.pixels = cv2.resize(p.pixels, None, fx=fx, fy=fy, interpolation=step["interp"])
            p.im_shape, p.scale_factor = p.pixels.shape[:2], (fy, fx)
        elif name == "LetterBoxResize":
            height, width = pair(step["target_size"])
            ratio = min(height / h, width / w)
            p.im_shape = round(h * ratio), round(w * ratio)
            p.scale_factor = p.im_shape[0] / h, p.im_shape[1] / w
            spare_y, spare_x = height - p.im_shape[0], width - p.im_shape[1]
            top, left = p.margin = round(spare_y / 2 - 0.1), round(spare_x / 2 - 0.1)
            small = cv2.resize(p.pixels, p.im_shape[::-1], interpolation=cv2.INTER_AREA)
            borders = top, spare_y - top, left, spare_x - left
            p.pixels = cv2.copyMakeBorder(small, *borders, cv2.BORDER_CONSTANT, value=[127.5] * 3)
        elif name == "Pad":
            p.pixels = padded(p.pixels, *pair(step["size"]), step.get("fill_value", 114))
        elif name == "PadStride":
            p.pixels = padded(p.pixels, h + -h % step["stride"], w + -w % step["stride"], 0)
        elif name in ("NormalizeImage", "Normalize"):
            p.pixels = p.pixels / (255 if step.get("is_scale", True) else 1)
            if step.get("norm_type") != "none":
                p.pixels = (p.pixels - step["mean"]) / step["std"]
        elif name == "Permute" and step.get("to_bgr"):
            p.pixels = p.pixels[:, :, ::-1]
    return p


def for_masks(rgb: np.ndarray, config: Config) -> Prepared:
    p = Prepared(rgb.astype(np.float32))
    for step in config["Deploy"]["transforms"]:
        name, (h, w) = step["type"], p.pixels.shape[:2]
        if name == "Normalize":
            p.pixels = (p.pixels / 255 - step.get("mean", 0.5)) / step.get("std", 0.5)
        elif name.startswith("Padding"):
            aspect = step.get("aspect_ratio", 1)
            width, height = step.get("target_size") or (
                (w, int(w / aspect)) if w / h > aspect else (int(h * aspect), h)
            )
            p.pixels = padded(p.pixels, height, width, step.get("im_padding_value", 127.5))
            p.undo.append(("pad", (h, w)))
        else:
            method = CV2_FILTERS[step.get("interp", "LINEAR").lower()]
            p.pixels = cv2.resize(p.pixels, resized_for_mask(step, w, h), interpolation=method)
            p.undo.append(("resize", (h, w)))
    return p


def resized_for_mask(step: Config, w: int, h: int) -> tuple[int, int]:
    long, short = max(w, h), min(w, h)
    match step["type"]:
        case "ResizeByLong":
            ratio = step["long_size"] / long
        case "ResizeByShort":
            ratio = step["short_size"] / short
        case "LimitLong":
            ratio = min(max(long, step.get("min_long", 0)), step.get("max_long", 1e10)) / long
        case _ if step.get("keep_ratio"):
            ratio = min(max(step["target_size"]) / long, min(step["target_size"]) / short)
        case _:
            return pair(step["target_size"])
    width, height, divisor = round(w * ratio), round(h * ratio), step.get("size_divisor", 1)
    return width + -width % divisor, height + -height % divisor
