"""Drives `thole serve` with KServe's REST client: python -m scripts.serve_check.kserve_rest THOLE"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import httpx
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
from kserve.protocol.infer_type import RequestedOutput

from scripts.serve_check import checks, protocol
from scripts.serve_check.checks import equal
from scripts.serve_check.models import DATATYPES
from scripts.serve_check.protocol import Call, RefusedError, Reply, Service
from scripts.serve_check.server import Server


def with_client(ask: Callable[[InferenceRESTClient], Awaitable[Any]]) -> Any:
    async def session() -> Any:
        client = InferenceRESTClient(RESTConfig(protocol="v2"))
        try:
            return await ask(client)
        except httpx.HTTPStatusError as error:
            # The message ends with the status and the URL, which are not the server's text.
            text = str(error).rpartition(f", '{error.response.status_code} ")[0]
            raise RefusedError(error.response.status_code, text) from None
        finally:
            await client.close()

    return asyncio.run(session())


def infer(server: Server, call: Call) -> Reply:
    inputs = []
    for name, value in call.feeds.items():
        inputs.append(InferInput(name, list(value.shape), DATATYPES[value.dtype.name]))
        inputs[-1].set_data_from_numpy(value, binary_data=name not in call.as_json)
    wanted = [RequestedOutput(name, {"binary_data": binary}) for name, binary in call.outputs.items()]
    request = InferRequest(call.model, inputs, call.id or None, request_outputs=wanted)
    response = with_client(lambda client: client.infer(server.url, request, call.model, dict(call.headers)))
    outputs = {output.name: output.as_numpy() for output in response.outputs}
    # The client turns binary data into a list, and leaves an empty dict where its size was.
    binary = {output.name for output in response.outputs if output.parameters is not None}
    return Reply(response.model_name, response.id, outputs, binary)


def health(service: Service) -> None:
    url = service.server.url
    equal(with_client(lambda client: client.is_server_live(url)), True)
    equal(with_client(lambda client: client.is_server_ready(url)), True)
    equal(with_client(lambda client: client.is_model_ready(url, "digits", service.headers)), True)
    equal(with_client(lambda client: client.is_model_ready(url, "absent", service.headers)), False)


def main() -> None:
    with protocol.service(Path(sys.argv[1]), infer) as service:
        sys.exit(checks.run("kserve", service, [health, *protocol.CHECKS]) > 0)


if __name__ == "__main__":
    main()
