"""Drives `thole serve` with tritonclient: python -m scripts.serve_check.triton THOLE"""

import contextlib
import http.client
import itertools
import select
import signal
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

from scripts.models.shared import Feeds
from scripts.serve_check import checks, protocol
from scripts.serve_check.checks import equal
from scripts.serve_check.models import DATATYPES
from scripts.serve_check.protocol import Call, RefusedError, Reply, Service
from scripts.serve_check.server import ANSWER_SECONDS, Server, request


def inputs(call: Call) -> list[triton.InferInput]:
    tensors = []
    for name, value in call.feeds.items():
        tensors.append(triton.InferInput(name, list(value.shape), DATATYPES[value.dtype.name]))
        tensors[-1].set_data_from_numpy(value, binary_data=name not in call.as_json)
    return tensors


def reply(result: triton.InferResult) -> Reply:
    response = result.get_response()
    outputs = {output["name"]: result.as_numpy(output["name"]) for output in response["outputs"]}
    binary = {output["name"] for output in response["outputs"] if "data" not in output}
    return Reply(response["model_name"], response.get("id", ""), outputs, binary)


def infer(server: Server, call: Call, **options: str | None) -> Reply:
    outputs = [triton.InferRequestedOutput(name, binary) for name, binary in call.outputs.items()] or None
    with triton.InferenceServerClient(server.address) as client:
        try:
            send = partial(client.infer, outputs=outputs, request_id=call.id, headers=dict(call.headers))
            return reply(send(call.model, inputs(call), **options))
        except InferenceServerException as error:
            raise RefusedError(int(error.status()), error.message()) from None


def health(service: Service) -> None:
    with triton.InferenceServerClient(service.server.address) as client:
        assert client.is_server_live() and client.is_server_ready(), "a probe must need no token"
        assert all(client.is_model_ready(name, headers=service.headers) for name in service.models)
        assert not client.is_model_ready("absent", headers=service.headers)


def metadata(service: Service) -> None:
    def described(tensors: Feeds, shapes: dict[str, list[int]]) -> list[dict[str, object]]:
        return [{"name": k, "datatype": DATATYPES[v.dtype.name], "shape": shapes[k]} for k, v in tensors.items()]

    with triton.InferenceServerClient(service.server.address) as client:
        about = client.get_server_metadata(service.headers)
        assert about["name"] and about["version"] and "binary_tensor_data" in about["extensions"], about
        for name, model in service.models.items():
            about, case = client.get_model_metadata(name, headers=service.headers), model.case(1)
            assert about["name"] == name and about["platform"], about
            equal(about["inputs"], described(case.feeds, model.shapes))
            equal(about["outputs"], described(case.want, model.shapes))


def binary_by_default(service: Service) -> None:
    call, want = service.call("ranker")
    equal(service.expect(call, want).binary, set(want))


def versions(service: Service) -> None:
    with triton.InferenceServerClient(service.server.address) as client:
        assert client.is_model_ready("digits", "1", service.headers)
        equal(client.get_model_metadata("digits", "1", service.headers)["name"], "digits")
    call, want = service.call("digits")
    service.expect(call, want, partial(infer, model_version="1"))
    service.refused(call, 404, "version", client=partial(infer, model_version="2"))


def gzip_and_deflate(service: Service) -> None:
    call, want = service.call("ranker", 2000)  # A short answer is not worth compressing.
    as_json = replace(call, as_json=tuple(call.feeds), outputs=dict.fromkeys(want, False))
    codings = (None, "gzip", "deflate")
    for form, there, back in itertools.product((call, as_json), codings, codings):
        client = partial(infer, request_compression_algorithm=there, response_compression_algorithm=back)
        service.expect(form, want, client)


def sigterm_drains(service: Service) -> None:
    """Ends the server while a request is half sent."""

    def interrupted(server: Server, call: Call) -> Reply:
        body, _ = triton.InferenceServerClient.generate_request_body(inputs(call))
        with contextlib.closing(http.client.HTTPConnection(server.address, timeout=ANSWER_SECONDS)) as connection:
            headers = call.headers | {"Content-Length": str(len(body)), "Expect": "100-continue"}
            connection.request("POST", f"/v2/models/{call.model}/infer", headers=headers)
            assert select.select([connection.sock], [], [], ANSWER_SECONDS)[0], "the body was not asked for"
            server.process.send_signal(signal.SIGTERM)
            deadline = time.monotonic() + ANSWER_SECONDS
            while request(server.address, "/v2/health/ready").status != 503:
                assert time.monotonic() < deadline, "the server stays ready"
            equal(request(server.address, "/v2/health/live").status, 200)
            connection.send(body)
            response = connection.getresponse()
            equal(response.status, 200)
            length = int(response.headers["Inference-Header-Content-Length"])
            return reply(triton.InferResult.from_response_body(response.read(), header_length=length))

    call, want = service.call("digits")
    service.expect(replace(call, as_json=("x",)), want, interrupted)
    equal(service.server.process.wait(ANSWER_SECONDS), 0)


def main() -> None:
    own = [binary_by_default, versions, gzip_and_deflate, sigterm_drains]
    with protocol.service(Path(sys.argv[1]), infer) as service:
        sys.exit(checks.run("tritonclient", service, [health, metadata, *protocol.CHECKS, *own]) > 0)


if __name__ == "__main__":
    main()
