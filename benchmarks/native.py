"""The workloads through moderngl, against NumPy, numexpr and a bare shader."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numexpr
import numpy as np

from benchmarks.bare import Bare
from benchmarks.timing import check, print_table, race, resident
from benchmarks.workloads import WORKLOADS, Workload
from glsl_dsl import Device


def _floor(bare: Bare, workload: Workload) -> Any:
    """A draw that moves as many bytes as the workload must read and write."""
    written = workload.expected().size
    if workload.name == "gather of rows":
        return bare.adder(written, 1)
    read = sum(array.size for array in workload.arrays())
    inputs = max(round(read / written), 1) if written * 2.5 > read else 1
    return bare.adder((read + written) // (inputs + 1), inputs)


def _rows(device: Device) -> Iterator[list[Any]]:
    bare = Bare()
    for workload in WORKLOADS:
        arrays = workload.arrays()
        sides = {
            "resident": resident(device, workload.op, *arrays),
            "transfers": partial(device.run, workload.op, *arrays),
            "numpy": partial(workload.numpy, *arrays),
        }
        if workload.numexpr:
            names = dict(zip(workload.operands, arrays, strict=True))
            sides["numexpr"] = partial(numexpr.evaluate, workload.numexpr, names)
        for side, run in sides.items():
            if side != "numexpr" or np.ndim(workload.expected()):  # its float32 sums drift
                check(f"{workload.name}, {side}", run(), workload.expected())
        times = race(sides | {"floor": _floor(bare, workload)})
        ours = times["resident"]
        yield [
            workload.name,
            ours,
            times["numpy"] / ours,
            times["numpy"] / times["transfers"],
            times["numexpr"] / ours if workload.numexpr else None,
            ours / times["floor"],
        ]


def main() -> None:
    with Device(math="fast") as device:
        print_table(
            f"Through moderngl, on {device.info['renderer']}",
            [
                "Workload",
                "resident, ms",
                "NumPy / resident",
                "NumPy / with transfers",
                "numexpr / resident",
                "resident / floor",
            ],
            _rows(device),
        )


if __name__ == "__main__":
    main()
