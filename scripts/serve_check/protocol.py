"""What every client of the Open Inference Protocol must get from the server."""

import contextlib
import itertools
import secrets
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from scripts.models.shared import Feeds
from scripts.onnx_check.command import difference
from scripts.serve_check import models, server
from scripts.serve_check.checks import equal


@dataclass(frozen=True)
class Call:
    model: str
    feeds: Feeds
    headers: dict[str, str]
    as_json: tuple[str, ...] = ()  # the inputs that are not sent as binary
    outputs: dict[str, bool] = field(default_factory=dict)  # those asked for, and whether as binary
    id: str = ""


@dataclass(frozen=True)
class Reply:
    model: str
    id: str
    outputs: Feeds
    binary: set[str]


class RefusedError(Exception):
    """A status, and the text that the client shows its user."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(status, text)
        self.status, self.text = status, text


Infer = Callable[[server.Server, Call], Reply]


@dataclass(frozen=True)
class Service:
    """A server that needs a token, and one client's way to call it."""

    server: server.Server
    models: dict[str, models.Model]
    token: str
    client: Infer

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    def call(self, model: str, samples: int = 3) -> tuple[Call, Feeds]:
        case = self.models[model].case(samples)
        return Call(model, case.feeds, self.headers), case.want

    def expect(self, call: Call, want: Feeds, client: Infer | None = None) -> Reply:
        reply = (client or self.client)(self.server, call)
        equal((reply.model, list(reply.outputs)), (call.model, list(call.outputs or want)))
        for name, got in reply.outputs.items():
            tolerance = self.models[call.model].tolerance
            fault = difference(got, want[name], 0, tolerance and tolerance * float(np.abs(want[name]).max()))
            assert not fault, f"{call.model}'s {name}: {fault}"
        return reply

    def refused(self, call: Call, status: int, *words: str, client: Infer | None = None) -> None:
        try:
            (client or self.client)(self.server, call)
        except RefusedError as error:
            assert error.status == status and all(word in error.text for word in words), f"want {status}, {words}"
        else:
            raise AssertionError(f"got an answer, want {status}, {words}")


@contextlib.contextmanager
def service(program: Path, client: Infer) -> Iterator[Service]:
    with tempfile.TemporaryDirectory() as folder:
        built, token, token_file = models.build(Path(folder)), secrets.token_urlsafe(), Path(folder, "token")
        token_file.write_text(token + "\n")
        named = [f"{name}={model.path}" for name, model in built.items()]
        with server.thole(program, f"--token-file={token_file}", *named) as started:
            yield Service(started, built, token, client)


def binary_and_json(service: Service) -> None:
    for model in service.models:
        call, want = service.call(model)
        service.expect(call, want)
        for as_json, as_binary in itertools.product(subsets(call.feeds), subsets(want)):
            outputs = {name: name in as_binary for name in want}
            equal(service.expect(replace(call, as_json=as_json, outputs=outputs), want).binary, set(as_binary))


def subsets(tensors: Feeds) -> list[tuple[str, ...]]:
    """Returns none of the names, every other one, and all."""
    return [(), tuple(tensors)[::2], tuple(tensors)]


def inputs_in_any_order(service: Service) -> None:
    call, want = service.call("ranker")
    service.expect(replace(call, feeds=dict(reversed(call.feeds.items()))), want)


def chosen_outputs(service: Service) -> None:
    call, want = service.call("ranker")
    service.expect(replace(call, outputs={"best": True}), want)
    service.expect(replace(call, outputs={"kept": True, "positive": False, "scores": True}), want)


def request_ids(service: Service) -> None:
    call, want = service.call("digits")
    for text in ("007", 'a "b" <c> 文'):
        equal(service.expect(replace(call, id=text), want).id, text)


def concurrent_requests(service: Service) -> None:
    def ask(number: int, model: str) -> None:
        call, want = service.call(model, 1 + number % 10)
        equal(service.expect(replace(call, id=str(number)), want).id, str(number))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, range(90), itertools.cycle(service.models)))


def errors_name_their_cause(service: Service) -> None:
    call, want = service.call("ranker")
    service.refused(replace(call, model="absent"), 404, "absent")
    service.refused(replace(call, outputs={"unheard_of": True}), 400, "unheard_of")
    service.refused(replace(call, feeds={k: v for k, v in call.feeds.items() if k != "mask"}), 400, "mask")
    wrong: list[tuple[str, np.ndarray]] = [
        ("surplus", call.feeds["ids"]),
        ("features", call.feeds["features"].ravel()),
        ("ids", call.feeds["ids"].astype(np.float32) + 0.5),
    ]
    for (name, value), as_json in itertools.product(wrong, (False, True)):
        service.refused(replace(call, feeds=call.feeds | {name: value}, as_json=(name,) * as_json), 400, name)
    service.refused(replace(call, feeds=call.feeds | {"ids": np.full((3, 5), 4711)}), 400, "4711")
    service.expect(call, want)


def bearer_token(service: Service) -> None:
    call, _ = service.call("digits")
    service.refused(replace(call, headers={}), 401, "token")
    service.refused(replace(call, headers={"Authorization": f"Bearer {service.token[:-1]}"}), 401, "token")
    assert service.token[:-1] not in service.server.log.read_text(), "the log holds the token"


CHECKS = [
    binary_and_json,
    inputs_in_any_order,
    chosen_outputs,
    request_ids,
    concurrent_requests,
    errors_name_their_cause,
    bearer_token,
]
