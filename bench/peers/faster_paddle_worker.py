"""faster-paddle's worker process. ocr.py describes the protocol. It imports little, as its time and memory count."""

import json
import sys
from pathlib import Path
from typing import Any

from faster_paddle import OcrEngine

from bench.peers.job import Job, replier


def lines(result: dict[str, Any], min_score: float) -> list[dict[str, Any]]:
    """Its boxes are upright."""
    found = []
    for bound in result["bounds"].values():
        (left, top), (right, bottom) = bound["topLeftCoord"], bound["bottomRightCoord"]
        if bound["confidence"] >= min_score:
            box = [[left, top], [right, top], [right, bottom], [left, bottom]]
            found.append({"text": bound["text"], "score": bound["confidence"], "box": box})
    return found


def main() -> None:
    reply = replier()
    job = Job(**json.loads(sys.argv[1]))
    if "max-side" in job.settings:
        engine = OcrEngine(job.model, job.threads, job.settings["batch"], job.settings["max-side"], det_min_side=0)
    else:
        engine = OcrEngine(job.model, job.threads)
    reply()
    for line in sys.stdin:
        results = [engine.ocr(Path(path).read_bytes()) for path in json.loads(line)["read"]]
        reply(pages=[lines(result, job.settings.get("min-score", 0)) for result in results])


if __name__ == "__main__":
    main()
