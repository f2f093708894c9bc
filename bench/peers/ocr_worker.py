"""RapidOCR's worker process. ocr.py describes the protocol."""

import json
import sys
from pathlib import Path
from typing import Any

import cv2

from bench.peers.job import Job, replier
from bench.peers.worker import import_openvino, openvino_settings
from scripts.ocr.common import DET_MEAN, DET_STD, Line


def load(job: Job) -> Any:
    """Gives RapidOCR the reference's settings and local models, so that it downloads nothing."""
    import_openvino()
    from rapidocr import EngineType, RapidOCR
    from rapidocr.inference_engine.openvino.device_config import CPUConfig

    # RapidOCR's own options cannot keep OpenVINO in float32.
    CPUConfig.get_config = lambda _: openvino_settings(job.threads)
    cv2.setNumThreads(job.threads)
    params: dict[str, Any] = {
        "Global.log_level": "error",
        "Global.use_cls": False,
        "Global.use_preprocess_img": False,
        "Global.use_vertical_padding": False,
        "Global.text_score": job.settings["min-score"],
        "EngineConfig.onnxruntime.intra_op_num_threads": job.threads,
        "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
        "Det.limit_type": "max",
        "Det.limit_side_len": job.settings["max-side"],
        "Det.mean": list(DET_MEAN),
        "Det.std": list(DET_STD),
        "Det.thresh": job.settings["threshold"],
        "Det.box_thresh": job.settings["box-threshold"],
        "Det.unclip_ratio": job.settings["unclip-ratio"],
        "Det.use_dilation": False,
        "Rec.rec_batch_num": job.settings["batch"],
        "Rec.rec_img_shape": [3, 48, job.settings.get("width", 320)],
        "Rec.rec_keys_path": str(Path(job.model, "rec", "dict.txt")),
    }
    for task in ("Det", "Rec"):
        folder = Path(job.model, task.lower())
        params[f"{task}.engine_type"] = EngineType(job.engine.lower().replace(" ", ""))
        params[f"{task}.model_path"] = str(
            next(path for path in folder.iterdir() if path.suffix in (".onnx", ".pdmodel"))
        )
    return RapidOCR(params=params)


def read(engine: Any, path: str) -> list[Line]:
    result = engine(cv2.imread(path))  # Given a path, RapidOCR would decode with Pillow and then convert.
    if not getattr(result, "txts", None):
        return []
    found = zip(result.txts, result.scores, result.boxes, strict=True)
    return [Line(text=text, score=float(score), box=box.tolist()) for text, score, box in found]


def main() -> None:
    reply = replier()
    engine = load(Job(**json.loads(sys.argv[1])))
    reply()
    for line in sys.stdin:
        reply(pages=[read(engine, path) for path in json.loads(line)["read"]])


if __name__ == "__main__":
    main()
