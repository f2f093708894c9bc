"""Drives `thole serve --ocr` with PaddleOCR's MCP server, and compares its answers with those of PaddleX's server.

python -m scripts.serve_check.ocr THOLE PADDLEX
"""

import asyncio
import base64
import io
import json
import logging
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from PIL import Image, ImageDraw

from scripts.serve_check import checks, paddlex, server
from scripts.serve_check.checks import equal
from scripts.serve_check.paddlex import PDF, body

FRONT = ["Harbour Stores", "Ash oars 84", "Hemp rope 23"]
BACK = ["Boat varnish 18", "Total 125"]
# The two renderers of PDF differ, so a corner may be off by this share of its line's height.
BOX_TOLERANCE = 0.25


def document(kind: str, *pages: list[str]) -> bytes:
    images = [Image.new("RGB", (480 + 40 * number, 300), "white") for number in range(len(pages))]
    for image, lines in zip(images, pages, strict=True):
        for row, line in enumerate(lines):
            ImageDraw.Draw(image).text((40, 40 + 80 * row), line, "black", font_size=36)
    out = io.BytesIO()
    images[0].save(out, kind, save_all=len(pages) > 1, append_images=images[1:], resolution=96)
    return out.getvalue()


PICTURE_FILE, PDF_FILE = document("PNG", FRONT), document("PDF", FRONT, BACK)


def through_mcp(thole: server.Server) -> None:
    settings = {
        "PADDLEOCR_MCP_PPOCR_SOURCE": "self_hosted",
        "PADDLEOCR_MCP_SELF_HOSTED_BASE_URL": thole.url,
        "PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        "FASTMCP_SHOW_SERVER_BANNER": "false",
    }

    logging.getLogger("fastmcp").setLevel(logging.WARNING)

    async def session(picture: Path, pdf: Path) -> None:
        transport = StdioTransport(sys.executable, ["-m", "paddleocr_mcp"], settings, keep_alive=False)
        async with Client(transport) as mcp:
            for arguments, lines in (
                ({"input_data": str(picture)}, FRONT),
                ({"input_data": base64.b64encode(PICTURE_FILE).decode(), "file_type": "image"}, FRONT),
                ({"input_data": str(pdf)}, FRONT + BACK),
                ({"input_data": str(pdf), "file_type": "pdf"}, FRONT + BACK),
            ):
                result = await mcp.call_tool("ocr", {**arguments, "output_mode": "detailed"})
                equal([line["text"] for line in json.loads(result.content[0].text)["text_lines"]], lines)

    with tempfile.TemporaryDirectory() as folder:
        picture, pdf = Path(folder, "picture.png"), Path(folder, "pages.pdf")
        picture.write_bytes(PICTURE_FILE)
        pdf.write_bytes(PDF_FILE)
        asyncio.run(session(picture, pdf))


def shape(value: Any, path: str = "") -> set[str]:
    """Returns the path and the type of each value in a JSON document."""
    found = {f"{path}: {type(value).__name__}"}
    if isinstance(value, dict):
        return found.union(*(shape(item, f"{path}.{key}") for key, item in value.items()))
    if isinstance(value, list):
        return found.union(*(shape(item, f"{path}[]") for item in value))
    return found


@dataclass(frozen=True)
class Pair:
    thole: server.Server
    peer: server.Server

    def ask(self, request: bytes | None, path: str = "/ocr") -> tuple[Any, Any]:
        """Returns Thole's answer and PaddleX's, which must have the same status, keys and types."""
        ours, theirs = (server.request(each.address, path, request) for each in (self.thole, self.peer))
        assert ours.status == theirs.status, f"got {ours.status} {ours.body[:200]!r}, want {theirs.status}"
        equal(ours.headers["Content-Type"], theirs.headers["Content-Type"])
        got, want = ours.json(), theirs.json()
        # JSON has one kind of number, so a whole one may stand for a float.
        whole = {entry.replace(": float", ": int") for entry in shape(want)}
        extra = shape(got) - shape(want) - whole
        missing = {entry for entry in shape(want) - shape(got) if entry.replace(": float", ": int") not in shape(got)}
        assert not (extra or missing), f"missing {sorted(missing)}, extra {sorted(extra)}"
        equal(got["errorCode"], want["errorCode"])
        return got, want

    def read(self, request: bytes, *pages: list[str]) -> None:
        got, want = (answer["result"] for answer in self.ask(request))
        equal(got["dataInfo"], want["dataInfo"])
        for our_page, their_page, lines in zip(got["ocrResults"], want["ocrResults"], pages, strict=True):
            ours, theirs = our_page["prunedResult"], their_page["prunedResult"]
            equal(ours["rec_texts"], lines)
            for key in ("rec_texts", "text_word", "model_settings", "text_det_params", "text_rec_score_thresh"):
                equal(ours.get(key), theirs.get(key))
            for key in ("rec_boxes", "rec_polys"):
                for a, b, (_, top, _, bottom) in zip(ours[key], theirs[key], theirs["rec_boxes"], strict=True):
                    np.testing.assert_allclose(a, b, atol=BOX_TOLERANCE * (bottom - top))
            for words, boxes in zip(ours.get("text_word", []), ours.get("text_word_boxes", []), strict=True):
                equal(np.shape(boxes), (len(words), 4))


def health(pair: Pair) -> None:
    got, want = pair.ask(None, "/health")
    equal(got["errorMsg"], want["errorMsg"])


def log_id(pair: Pair) -> None:
    got, want = pair.ask(body(PICTURE_FILE, logId="007", anUnknownField=1, textDetThresh=None))
    equal((got["logId"], got["errorMsg"]), (want["logId"], want["errorMsg"]))


def picture(pair: Pair) -> None:
    pair.read(body(PICTURE_FILE), FRONT)


def blank_picture(pair: Pair) -> None:
    pair.read(body(document("PNG", []), returnWordBox=True), [])


def word_boxes(pair: Pair) -> None:
    pair.read(body(PICTURE_FILE, returnWordBox=True), FRONT)


def pdf(pair: Pair) -> None:
    pair.read(body(PDF_FILE, fileType=PDF), FRONT, BACK)


def tiff(pair: Pair) -> None:
    pair.read(body(document("TIFF", FRONT, BACK)), FRONT, BACK)


def settings_of_a_request(pair: Pair) -> None:
    detector = {"textDetLimitType": "max", "textDetLimitSideLen": 320, "textDetThresh": 0.3, "textDetBoxThresh": 0.6}
    pair.read(body(PICTURE_FILE, **detector, textDetUnclipRatio=2.5, textRecScoreThresh=0.25), FRONT)


def settings_in_other_types(pair: Pair) -> None:
    detector = {"textDetLimitType": "max", "textDetLimitSideLen": 320.0, "textDetThresh": "0.3"}
    pair.read(body(PICTURE_FILE, **detector, returnWordBox=1), FRONT)


def drawings_by_default(pair: Pair) -> None:
    pair.read(body(PICTURE_FILE, visualize=None), FRONT)


def boxes_without_text(pair: Pair) -> None:
    for answer in pair.ask(body(PICTURE_FILE, textRecScoreThresh=1.0)):
        page = answer["result"]["ocrResults"][0]["prunedResult"]
        equal((len(page["dt_polys"]), page["rec_polys"]), (len(FRONT), []))


def errors(pair: Pair) -> None:
    files = [body(b"no picture"), body(b"no PDF", fileType=PDF), body(b"", file="@@@")]
    fields = [body(PICTURE_FILE, fileType=7), body(PICTURE_FILE, textDetThresh="high"), b"{}", b"{"]
    for request in (*files, *fields, None):
        got, _ = pair.ask(request)
        assert got["errorCode"] and got["errorMsg"], got


def main() -> None:
    program, peer_program = map(Path, sys.argv[1:])
    with server.thole(program, "--ocr", *paddlex.THOLE_MODELS) as thole:
        failures = checks.run("PaddleOCR", thole, [through_mcp])
    with server.thole(program, "--ocr", *paddlex.THOLE_FLAGS) as thole, paddlex.server(peer_program) as peer:
        alike = [health, log_id, picture, blank_picture, word_boxes, pdf, tiff, settings_of_a_request, errors]
        alike += [settings_in_other_types, drawings_by_default, boxes_without_text]
        failures += checks.run("as PaddleX", Pair(thole, peer), alike)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
