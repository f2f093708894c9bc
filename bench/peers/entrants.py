"""Who runs a case, in which configuration, and what they must answer."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from bench.peers import suite
from bench.peers.assets import Assets, PreparationError, is_legacy, load
from bench.peers.job import Job
from bench.peers.suite import Case
from scripts.models.shared import Feeds, model_files

THOLE = "Thole"
FASTER_PADDLE = "faster-paddle"
PEERS = ("OpenVINO", "ONNX Runtime", "Paddle", "NumPy", FASTER_PADDLE)

# The value that bench/internal/work fills with.
FILL_VALUE = 1.5


@dataclass
class Entrant:
    """One way to run a case. Entrants may share a name, and the best of them then stands for it."""

    name: str
    jobs: list[Job]  # alternatives, of which the first that gives the right answer is timed
    answers: dict[int, list[np.ndarray]]  # by the index of the input
    processes: int = 1  # how many copies run at once, each on its own CPUs
    quantized: bool = False  # whether the model itself rounds, so that one flipped step spreads
    errors: list[str] = field(default_factory=list)


def entrants(case: Case, threads: int, peers: list[str], assets: Assets) -> list[Entrant]:
    """Returns Thole and then its rivals, or nothing if the case does not apply at this thread count."""
    if case.target is suite.CONCURRENT and threads != 2:
        return []
    job = Job(case.kind, assets.feeds(case.key, case.inputs), threads, axis=case.axis)
    found = model_entrants(case, job, assets) if case.source else operator_entrants(case, job, assets)
    return [entrant for entrant in found if entrant.name not in PEERS or entrant.name in peers]


def without_cgo(thole: Entrant) -> list[Entrant]:
    return [replace(thole, jobs=[replace(thole.jobs[0], cgo=False)]), replace(thole, name="cgo")]


def model_entrants(case: Case, job: Job, assets: Assets) -> list[Entrant]:
    model = assets.model(case.source)
    if model.is_file():
        return onnx_entrants(case, replace(job, model=str(model)), assets)
    copy = assets.for_peers(case.key, model, job.feeds)
    answers = assets.answers(case.key, copy, job.feeds)
    job = replace(job, model=str(model))
    thole = Entrant(THOLE, [job], answers)

    if case.target is suite.CONCURRENT:
        separate = Entrant("two processes", [replace(job, threads=1)], answers, processes=2)
        return [replace(thole, jobs=[replace(job, callers=2)]), separate]
    if case.target is suite.WITHOUT_CGO:
        return without_cgo(thole)
    if case.target is suite.PUREGO:
        return [thole, Entrant("purego", [replace(job, option="purego")], answers)]
    if case.target is suite.CONVERTED:
        as_onnx = replace(job, model=str(assets.converted(case.source, model)))
        return [replace(thole, jobs=[as_onnx]), replace(thole, name="Paddle form")]
    if case.target is suite.LITE:
        as_lite = replace(job, model=str(assets.lite(case.source, model)))
        return [replace(thole, jobs=[as_lite]), replace(thole, name="Paddle form")]
    if case.target is suite.QUANTIZED:
        return [replace(thole, quantized=True), replace(model_entrants(suite.DET, job, assets)[0], name="float32 form")]
    if case.target is suite.FORMATS:
        twin = replace(case, source=case.source.replace("pir/", "legacy/"), target=suite.MOBILE)
        return [thole, replace(model_entrants(twin, job, assets)[0], name="legacy")]

    def peer(engine: str, path: object, *options: str) -> Entrant:
        return Entrant(engine, [replace(job, engine=engine, model=str(path), option=o) for o in options], answers)

    found = [thole, peer("Paddle", copy, "oneDNN", "no oneDNN")]
    if case.target in (suite.STREAM, suite.OVERHEAD):  # Here oneDNN's set-up may cost more than it saves.
        found.append(peer("Paddle", copy, "no oneDNN"))
    if is_legacy(copy):
        found.append(peer("OpenVINO", model_files(copy)[0], "from Paddle"))
    try:
        converted = assets.onnx(case.key, copy, job.feeds)
    except PreparationError as error:
        return found + [Entrant(name, [], answers, errors=[str(error)]) for name in ("OpenVINO", "ONNX Runtime")]
    return [*found, peer("OpenVINO", converted, "from ONNX"), peer("ONNX Runtime", converted, "")]


def onnx_entrants(case: Case, job: Job, assets: Assets) -> list[Entrant]:
    """Thole gets the file as it is published. The peers also try it with fixed sizes."""
    model = Path(job.model)
    answers = assets.onnx_answers(case.key, model, job.feeds)
    if case.target is suite.WITHOUT_CGO:
        return without_cgo(Entrant(THOLE, [job], answers))
    if case.target in (suite.INT8, suite.INT8_AVX2):
        job = replace(job, option="avx2" * (case.target is suite.INT8_AVX2))
        return [Entrant(THOLE, [replace(job, precision="int8")], answers), Entrant("float32", [job], answers)]
    fixed = assets.fixed(case.key, model, job.feeds)
    forms = [("OpenVINO", fixed, "fixed sizes"), ("ONNX Runtime", fixed, "fixed sizes")]
    if case.target is suite.INT8_PEERS:
        source = assets.fused_bert(case.source, model) if case.source == "hub/MiniLM" else fixed
        job, forms = replace(job, precision="int8"), []
        for engine, method in (("ONNX Runtime", "dynamic"), ("ONNX Runtime", "static"), ("OpenVINO", "nncf")):
            path = assets.quantized(case.key, source if method == "dynamic" else fixed, method, job.feeds)
            forms.append((engine, path, method))
    elif case.target is suite.MINILM:
        # Their fusions of attention look for the shape arithmetic that fixed sizes remove.
        forms += [("OpenVINO", model, "free sizes"), ("ONNX Runtime", model, "free sizes")]
        forms += [("ONNX Runtime", assets.fused_bert(case.source, model), "fused by its optimiser for transformers")]
    jobs = [job, *(replace(job, engine=engine, model=str(path), option=option) for engine, path, option in forms)]
    return [Entrant(job.engine, [job], answers) for job in jobs]


def operator_entrants(case: Case, job: Job, assets: Assets) -> list[Entrant]:
    feeds = load(job.feeds[0])
    answers = {0: [operator_answer(case, feeds)]}
    numpy = Entrant("NumPy", [replace(job, engine="NumPy")], answers)
    if case.target is suite.MOVES:
        numpy.answers = {0: [feeds["x"] if case.kind == "conj" else np.zeros_like(feeds["x"])]}
    found = [Entrant(THOLE, [job], answers), numpy]
    if case.target is suite.REDUCTIONS:
        model = assets.operator_onnx(case.key, case.kind, case.shape, case.axis)
        found.append(Entrant("ONNX Runtime", [replace(job, engine="ONNX Runtime", model=str(model))], answers))
    return found


def operator_answer(case: Case, feeds: Feeds) -> np.ndarray:
    x = feeds["x"]
    match case.kind:
        case "softmax":
            powers = np.exp(x, dtype=np.float64)
            return (powers / powers.sum(case.axis, keepdims=True)).astype(x.dtype)
        case "argmin":
            return x.argmin(case.axis)
        case "conj":
            return x.conj()
        case "fill":
            return np.full_like(x, FILL_VALUE)
        case _:
            return np.matmul(x, feeds["y"], dtype=np.float64).astype(x.dtype)
