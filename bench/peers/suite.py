"""The cases that are measured, and the targets that they are held to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from scripts.models.published import bert_feeds
from scripts.models.shared import photos, tokens

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Target:
    """Bounds on a ratio: the best rival's cost over Thole's."""

    work: str
    least: float = 0
    mean: float = 0  # the least geometric mean
    most: float = float("inf")
    no_allocation: bool = False


MOBILE = Target("Mobile models", least=1, mean=1.3)
RESNET = Target("ResNet-50", least=1.1)
ENCODER = Target("Encoder", least=1)
NEWER = Target("PP-OCRv5, PicoDet and PP-LCNet", least=1)
STREAM = Target("A stream of new widths", least=1.3)
STARTUP = Target("Start-up", least=3)
OVERHEAD = Target("Overhead per call", least=5, no_allocation=True)
REDUCTIONS = Target("softmax and argmin", least=1, mean=1.5)
MOVES = Target("conj and fill, against copy and memset", least=1 / 1.1)
SGEMM = Target("SGEMM, against OpenBLAS", least=1)
CONCURRENT = Target("Two requests, against two processes", least=0.95)
MEMORY = Target("Peak memory, against ONNX Runtime", least=1)
PUREGO = Target("Vector kernels, against purego", most=20)
FORMATS = Target("PIR, against legacy", least=0.97)  # equal, but for noise
OCR = Target("OCR, against RapidOCR", least=1.5)
OCR_MEMORY = Target("Peak memory of OCR, against 300 MB", least=1)
V6 = Target("PP-OCRv6 tiny and small", least=1.2, mean=1.5)
MINILM = Target("all-MiniLM-L6-v2", least=1.1)
CONVERTED = Target("ONNX from paddle2onnx, against the Paddle form", least=1 / 1.05)
LITE = Target("Paddle Lite's .nb, against the Paddle form", least=1 / 1.05)
V6_OCR = Target("PP-OCRv6 from file to text, against faster-paddle and RapidOCR", least=1.5)
V6_ERRORS = Target("Its character errors", least=1)
V6_MEMORY = Target("Its peak memory", least=1)
V6_DEFAULTS = Target("PP-OCRv6 small at each engine's defaults, against faster-paddle", least=1.6)
CLEAN_PAGE = Target("The defaults on clean pages, against one look at 960", least=1 / 1.1)
WITHOUT_CGO = Target("Without cgo, against cgo", least=1 / 1.1)
INT8 = Target("int8, against float32", least=1.8)
INT8_AVX2 = Target("int8 with the avx2 backend, against its float32", least=1.3)
INT8_PEERS = Target("int8, against the peers' own int8", least=1.2)
INT8_OCR = Target("PP-OCRv6 small in int8 from file to text, against the rivals in float32", least=2.3)
QUANTIZED = Target("A quantised model, against its float32 form", least=1)
FIRST_PAGE = Target("Load and first page, as a whole process", least=3)


class Mode(Enum):
    """What is timed."""

    WARM = "a call, after others of the same shape"
    STREAM = "the mean call of one pass over the inputs, in a fresh process"
    STARTUP = "the load and the first call, less a warm call, in a fresh process"
    PROCESS = "a process that reads one page, from its start to its exit"


@dataclass(frozen=True)
class Case:
    title: str
    shape: Shape
    target: Target
    source: str = ""  # the model, as Assets.model names it, or the size of PP-OCRv6
    kind: str = "model"  # or an operator, or what OCR reads: "ocr" for PP-OCRv4, and "prose" or "forms" for PP-OCRv6
    axis: int = -1
    input_name: str = "x"
    sample: Callable[[Shape], np.ndarray] = photos
    mode: Mode = Mode.WARM

    @property
    def size(self) -> str:
        return "x".join(str(n) if n > 0 else "W" for n in self.shape)

    @property
    def name(self) -> str:
        return f"{self.title} {self.size}".rstrip()

    @property
    def key(self) -> str:
        """Names the case's folder in the cache. Cases with the same model and inputs share one."""
        return f"cases/{self.source.replace('/', '-') or self.kind}-{self.size}"

    def inputs(self) -> list[dict[str, np.ndarray]]:
        if self.kind == "sgemm":
            m, n, k = self.shape
            return [{"x": noise((m, k)), "y": noise((k, n))}]
        if self.mode is Mode.STREAM:  # One width to warm up on, and 200 to time.
            widths = np.random.default_rng(0).permutation(range(64, 64 + 4 * 201, 4))
            return [{self.input_name: self.sample((*self.shape[:-1], int(width)))} for width in widths]
        if self.source == "hub/MiniLM":
            return [bert_feeds(self.sample(self.shape))]
        return [{self.input_name: self.sample(self.shape)}]


def noise(shape: Shape) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def complex_noise(shape: Shape) -> np.ndarray:
    return noise((*shape, 2)).view(np.complex64).reshape(shape)


DET = Case("PP-OCRv3 det", (1, 3, 640, 640), MOBILE, "models/ch_PP-OCRv3_det")
CLS = Case("v2.0 cls", (6, 3, 48, 192), MOBILE, "models/ch_ppocr_mobile_v2.0_cls")
REC = Case("en_number rec", (6, 3, 32, 320), MOBILE, "models/en_number_mobile_v2.0_rec")
MOBILENET = Case("MobileNetV3-large", (1, 3, 224, 224), MOBILE, "legacy/mobilenet_v3_large")

MODELS = [
    DET,
    CLS,
    REC,
    Case("HumanSeg", (1, 3, 144, 256), MOBILE, "models/portrait_pp_humansegv2_lite"),
    Case("PP-OCRv4 det", (1, 3, 640, 640), MOBILE, "graphs/ch_PP-OCRv4_det.pdmodel"),
    Case("PP-OCRv4 rec", (6, 3, 48, 320), MOBILE, "graphs/ch_PP-OCRv4_rec.pdmodel"),
    MOBILENET,
    replace(MOBILENET, shape=(16, 3, 224, 224)),
    *(Case("ResNet-50", (batch, 3, 224, 224), RESNET, "legacy/resnet50") for batch in (1, 16)),
    Case("BERT-style encoder", (8, 128), ENCODER, "legacy/encoder", sample=tokens),
    Case("PP-OCRv5 mobile det", (1, 3, 640, 640), NEWER, "graphs/PP-OCRv5_mobile_det.json"),
    Case("PP-OCRv5 mobile rec", (6, 3, 48, 320), NEWER, "graphs/PP-OCRv5_mobile_rec.json"),
    Case("PicoDet layout", (1, 3, 800, 608), NEWER, "graphs/picodet_lcnet_x1_0_layout.pdmodel", input_name="image"),
    Case("PP-LCNet textline_ori", (6, 3, 80, 160), NEWER, "models/PP-LCNet_x0_25_textline_ori"),
]

REDUCED = [((64, 1000), -1), ((640, 6625), -1), ((8, 12, 128, 128), -1), ((1, 21, 128, 128), 1)]

OCR_PAGE = Case("RapidOCR: one page at a time", (), OCR, kind="ocr")
OCR_FOLDER = replace(OCR_PAGE, title="RapidOCR: a folder")

SIZES = ("tiny", "small")
PUBLISHED = [
    *(
        Case(f"PP-OCRv6 {size} {task}", shape, V6, f"onnx/{size} {task}")
        for size in SIZES
        for task, shape in (("det", (1, 3, 640, 640)), ("rec", (6, 3, 48, 320)))
    ),
    *(Case("all-MiniLM-L6-v2", shape, MINILM, "hub/MiniLM", sample=tokens) for shape in ((1, 32), (8, 128))),
]
PORTABLE = [replace(case, title=f"without cgo: {case.title}", target=WITHOUT_CGO) for case in (*PUBLISHED[:5], DET)]
INTEGERS = [
    replace(case, title=f"{title}: {case.title}", target=target)
    for title, target in (("int8", INT8), ("int8 on avx2", INT8_AVX2), ("int8 peers", INT8_PEERS))
    for case in PUBLISHED[3:]
]
CONVERSIONS = [
    replace(case, title=f"paddle2onnx: {case.title}", target=CONVERTED)
    for case in MODELS
    if case.title in ("PP-OCRv3 det", "PP-OCRv4 rec", "PP-OCRv5 mobile det", "PP-OCRv5 mobile rec")
]
LITE_FILES = [
    replace(case, title=f"Paddle Lite: {case.title}", target=LITE)
    for case in MODELS
    if case.title in ("PP-OCRv3 det", "PP-OCRv4 det", "PP-OCRv4 rec")
]
V6_KINDS = (("prose", "prose"), ("forms", "receipts and tables"))
V6_PIPELINES = [
    *(Case(f"file to text: {size}, {pages}", (), V6_OCR, size, kind) for size in SIZES for kind, pages in V6_KINDS),
    *(
        Case(f"{title}: small, {pages}", (), target, "small", kind)
        for title, target in (("at the defaults", V6_DEFAULTS), ("clean pages", CLEAN_PAGE))
        for kind, pages in V6_KINDS
    ),
    *(Case(f"int8 OCR: small, {pages}", (), INT8_OCR, "small", kind) for kind, pages in V6_KINDS),
    *(Case(f"first page: {size}", (), FIRST_PAGE, size, "prose", mode=Mode.PROCESS) for size in SIZES),
]

CASES = [
    *PUBLISHED,
    *PORTABLE,
    *INTEGERS,
    replace(DET, title="quantised: PP-OCRv3 det slim", target=QUANTIZED, source=f"{DET.source}_slim"),
    *CONVERSIONS,
    *LITE_FILES,
    *V6_PIPELINES,
    *MODELS,
    replace(REC, title="stream: en_number rec", shape=(1, 3, 32, -1), target=STREAM, mode=Mode.STREAM),
    *(replace(case, title=f"start-up: {case.title}", target=STARTUP, mode=Mode.STARTUP) for case in (DET, CLS)),
    Case("uci_housing", (1, 13), OVERHEAD, "models/uci_housing", sample=noise),
    *(
        Case(f"{kind} axis {axis}", shape, REDUCTIONS, kind=kind, axis=axis, sample=noise)
        for kind in ("softmax", "argmin")
        for shape, axis in REDUCED
    ),
    Case("conj", (1 << 20,), MOVES, kind="conj", sample=complex_noise),
    Case("fill", (1 << 20,), MOVES, kind="fill", sample=noise),
    *(Case("SGEMM", mnk, SGEMM, kind="sgemm") for mnk in ((256, 256, 256), (1024, 1024, 1024), (64, 3136, 64))),
    *(replace(case, title=f"concurrent: {case.title}", target=CONCURRENT) for case in (DET, REC)),
    *(replace(case, title=f"purego: {case.title}", target=PUREGO) for case in (DET, CLS, REC)),
    replace(MOBILENET, title="PIR: MobileNetV3-large", target=FORMATS, source="pir/mobilenet_v3_large"),
    OCR_PAGE,
    OCR_FOLDER,
]
