"""Load generators. Bodies are encoded beforehand and answers parsed afterwards, so that they take little CPU."""

import http.client
import math
import queue
import random
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from scripts.serve_check.server import request

ANSWERED, TURNED_AWAY = "200", "503 with Retry-After"
PROBE_PAUSE = 0.02
# An open loop never waits for a thread unless this many requests are unanswered.
MAX_OPEN = 4096


@dataclass(frozen=True)
class Attempt:
    outcome: str
    seconds: float
    body: bytes = b""


def attempt(address: str, path: str, body: bytes | None) -> Attempt:
    start = time.perf_counter()
    try:
        answer = request(address, path, body)
    except (OSError, http.client.HTTPException) as error:
        return Attempt(type(error).__name__, time.perf_counter() - start)
    outcome = TURNED_AWAY if answer.status == 503 and answer.headers["Retry-After"] else str(answer.status)
    return Attempt(outcome, time.perf_counter() - start, answer.body)


def closed_loop(callers: Sequence[str], bodies: Sequence[bytes]) -> list[Attempt]:
    """Sends each body to /ocr once. There is a caller for each address given, which takes the next when it is free."""
    free: queue.SimpleQueue[str] = queue.SimpleQueue()
    for address in callers:
        free.put(address)

    def send(body: bytes) -> Attempt:
        address = free.get()
        result = attempt(address, "/ocr", body)
        free.put(address)
        return result

    with ThreadPoolExecutor(len(callers)) as pool:
        return list(pool.map(send, bodies))


def open_loop(send: Callable[[int], Attempt], rate: float, seconds: float) -> tuple[list[Attempt], float]:
    """Calls send at random times, whether or not earlier calls have ended. Returns their results and the rate kept."""
    chance, futures = random.Random(0), []
    with ThreadPoolExecutor(MAX_OPEN) as pool:
        start = time.perf_counter()
        for number, due in enumerate(sorted(chance.uniform(0, seconds) for _ in range(math.ceil(rate * seconds)))):
            time.sleep(max(0, start + due - time.perf_counter()))
            futures.append(pool.submit(send, number))
        elapsed = max(seconds, time.perf_counter() - start)
    return [future.result() for future in futures], len(futures) / elapsed


def probe(address: str, path: str, body: bytes | None, seconds: float, pause: float = PROBE_PAUSE) -> list[Attempt]:
    """Repeats one request."""
    attempts, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end:
        attempts.append(attempt(address, path, body))
        time.sleep(pause)
    return attempts
