"""Starts servers on loopback, and speaks plain HTTP to them."""

import contextlib
import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LOOPBACK = "127.0.0.1"
START_SECONDS = 120
ANSWER_SECONDS = 120


@dataclass(frozen=True)
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


def request(address: str, path: str, body: bytes | None = None, kind: str = "application/json") -> Answer:
    """Makes a GET, or with a body a POST, on a new connection."""
    with contextlib.closing(http.client.HTTPConnection(address, timeout=ANSWER_SECONDS)) as connection:
        connection.request("POST" if body else "GET", path, body, {"Content-Type": kind} if body else {})
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    address: str
    log: Path

    @property
    def url(self) -> str:
        return f"http://{self.address}"


@contextlib.contextmanager
def pinned(cpus: Sequence[int]) -> Iterator[None]:
    """Holds the children that are started meanwhile to these CPUs."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextlib.contextmanager
def running(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> Iterator[Server]:
    """Runs a server that logs the port it has chosen, and kills it afterwards."""
    with tempfile.NamedTemporaryFile() as out:
        log, process = Path(out.name), subprocess.Popen(command, stdout=out, stderr=out, env=environment)
        try:
            deadline = time.monotonic() + START_SECONDS
            while not (found := re.search(rf"({re.escape(LOOPBACK)}:[1-9]\d*)\D", log.read_text(errors="replace"))):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start")
                time.sleep(0.05)
            yield Server(process, found[1], log)
        except Exception:
            print(f"The end of {command[0]}'s log:\n{log.read_text(errors='replace')[-2000:]}", file=sys.stderr)
            raise
        finally:
            process.kill()
            process.wait()


def thole(program: Path, *arguments: str) -> contextlib.AbstractContextManager[Server]:
    return running([program, "serve", f"--listen={LOOPBACK}:0", *arguments])
