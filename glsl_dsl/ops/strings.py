"""Gathers of strings, on the host: positions are gathered, and the strings follow them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glsl_dsl.arguments import plain_array
from glsl_dsl.calls import Engine
from glsl_dsl.operation import Op
from glsl_dsl.tensor import Tensor


def strings_in(value: Any) -> NDArray[Any] | None:
    if isinstance(value, Tensor):
        return None
    array = plain_array(value, "x")
    boxed = array.dtype.kind == "O" and all(isinstance(item, str | bytes) for item in array.flat)
    return array if boxed or array.dtype.kind in "UST" else None


class _MovesValues(Op):
    def _run(self, engine: Engine, bound: Mapping[str, Any]) -> Any:
        strings = strings_in(bound["x"])
        if strings is None:
            return super()._run(engine, bound)
        # Counted from 1, so that the 0 of "fill" picks the empty string.
        positions = np.arange(1, strings.size + 1, dtype=np.int32).reshape(strings.shape)
        indices = plain_array(bound["indices"], "indices")
        picked = engine(self._definition, {**bound, "x": positions, "indices": indices}, host=True)
        empty = np.array([b"" if strings.dtype.kind == "S" else ""], strings.dtype)
        return np.concatenate([empty, strings.ravel()])[picked.ravel()].reshape(picked.shape)


def moves_values(declared: Op) -> Op:
    return _MovesValues(declared._definition, declared.__doc__)
