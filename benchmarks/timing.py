"""Times several sides in turn, so that a machine's drift falls on all of them alike."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from glsl_dsl import Device, Op, Program, Tensor


def race(sides: Mapping[str, Callable[[], Any]], rounds: int = 15) -> dict[str, float]:
    """Each side's median time in milliseconds, after a warm-up."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds + 2):
        for name, run in sides.items():
            start = time.perf_counter()
            run()
            times[name].append((time.perf_counter() - start) * 1000)
    return {name: statistics.median(taken[2:]) for name, taken in times.items()}


def resident(
    device: Device, runnable: Op | Program, *arrays: Any, calls: int = 1
) -> Callable[[], Tensor]:
    """Uploads now, and gives a function that runs and waits."""
    tensors = list(map(device.upload, arrays))

    def run() -> Tensor:
        for _ in range(calls):
            result: Tensor = device.run(runnable, *tensors)
        device.finish()
        return result

    return run


def check(name: str, found: Any, expected: Any) -> None:
    """A wrong result is not worth timing. The tolerance is that of the drivers' own math."""
    np.testing.assert_allclose(np.asarray(found), expected, rtol=2e-3, atol=1e-6, err_msg=name)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    def cell(value: Any) -> str:
        return f"{value:.2f}" if isinstance(value, float) else "" if value is None else str(value)

    print(f"\n## {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(cell, row))} |", flush=True)
