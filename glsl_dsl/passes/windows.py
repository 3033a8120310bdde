"""Splits a reduction into folds, each of which a shader can do in one short loop.

A `fold` takes operands of shape (outer, length) or (outer, length, inner), and combines each
`window` values along axis 1. Its attribute is a `Fold`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from glsl_dsl.ir import build, size
from glsl_dsl.ir.graph import Reducer
from glsl_dsl.ir.node import Node, make
from glsl_dsl.ir.shapes import product
from glsl_dsl.ir.size import Dim
from glsl_dsl.options import Options

# Reads in one window: enough to pay for the store, few enough to leave many invocations.
_STEPS = 32
# Invocations of a compute shader that share one window.
TEAM = 64


class Fold(NamedTuple):
    reducer: Reducer
    window: Dim
    team: int


def split_reduction(node: Node, options: Options) -> Node:
    if node.op != "result" or node.args[0].op != "reduce":
        return node
    reducer, axes = node.args[0].attr
    values: Sequence[Node] = node.args[0].args
    shape = values[0].shape
    if 0 in shape:
        return build.broadcast(reducer.identities[node.attr], node.shape)
    for run in _runs([axis for axis in axes if shape[axis] != 1], shape):
        outer, inner = product(shape[: run.start]), product(shape[run.stop :])
        length = product(shape[run.start : run.stop])
        view = (outer, length) if inner == 1 else (outer, length, inner)
        values = _fold_axis([build.reshape(value, view) for value in values], reducer, options)
        shape = shape[: run.start] + (1,) * len(run) + shape[run.stop :]
    return build.reshape(values[node.attr], node.shape)


def _runs(axes: Sequence[int], shape: size.Shape) -> list[range]:
    """Neighbouring axes fold as one. The longest run goes first, to leave the least behind."""
    runs: list[range] = []
    for folded, members in groupby(range(len(shape)), lambda at: at in axes or shape[at] == 1):
        run = list(members)
        if folded and set(run) & set(axes):
            runs.insert(0, range(run[0], run[-1] + 1))
    return sorted(runs, key=lambda run: -size.highest(product(shape[run.start : run.stop])))


def _fold_axis(values: Sequence[Node], reducer: Reducer, options: Options) -> list[Node]:
    outer, length, *inner = values[0].shape
    stages = list(_stages(length, bool(inner), options))
    if inner and len(stages) > 1 and options.layout == "dense":
        # Rows of whole texels keep the four lanes of a partial result in one window.
        pitch = 4 * size.ceil_divide(inner[0], 4)
        values = [build.resize(value, (outer, length, pitch)) for value in values]
    for at, (window, team) in enumerate(stages):
        windows = 1 if at == len(stages) - 1 else size.ceil_divide(values[0].shape[1], window)
        shape = (outer, windows, *values[0].shape[2:])
        fold = make("fold", values, Fold(reducer, window, team), values[0].dtype, shape)
        values = [build.result(fold, k, value.dtype, shape) for k, value in enumerate(values)]
    return [build.resize(value, (outer, 1, *inner)) for value in values]


def _stages(length: Dim, has_inner: bool, options: Options) -> Iterator[tuple[Dim, int]]:
    """The window and the team of each fold. The last window is all that is left."""
    lanes = 1 if has_inner else 4

    def team_for(count: Dim) -> int:
        shares = options.target == "compute" and not has_inner
        return TEAM if shares and size.highest(count) > lanes * _STEPS else 1

    def balanced(count: Dim) -> Dim:
        """Equal windows, so that the last is not mostly empty."""
        windows = size.ceil_divide(count, lanes * _STEPS * team_for(count))
        return lanes * size.ceil_divide(count, lanes * windows)

    if isinstance(length, int):
        while size.highest(length) > (options.window or 2 * lanes * _STEPS * team_for(length)):
            window = options.window or balanced(length)
            yield window, team_for(window)
            length = size.ceil_divide(length, window)
    else:
        # Two folds bring any length within reach of a third, the second by a square root.
        window = options.window or balanced(length)
        yield window, team_for(window)
        length = size.ceil_divide(length, window)
        window = size.power(2, size.ceil_divide(size.ceil_log(length, 2), 2))
        yield lanes * window, 1
        length = size.ceil_divide(length, lanes * window)
    yield length, team_for(length) if isinstance(length, int) else 1
