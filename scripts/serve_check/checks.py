"""Runs checks, each of which is a function that asserts."""

import traceback
from collections.abc import Callable, Iterable
from typing import TypeVar

Subject = TypeVar("Subject")


def run(title: str, subject: Subject, checks: Iterable[Callable[[Subject], None]]) -> int:
    """Returns how many failed."""
    failures = 0
    for check in checks:
        name = f"{title}: {check.__name__.replace('_', ' ')}"
        try:
            check(subject)
            print(f"ok    {name}", flush=True)
        except Exception:
            print(f"FAIL  {name}\n{traceback.format_exc()}", flush=True)
            failures += 1
    return failures


def equal(got: object, want: object) -> None:
    assert got == want, f"got {got}, want {want}"
