"""A tensor that lives on a device."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from glsl_dsl.runtime.memory import Lease

if TYPE_CHECKING:
    from glsl_dsl.device import Device


class Tensor:
    """Made by `Device.upload` and by ops. It never changes, and frees its memory when dropped."""

    __slots__ = ("__weakref__", "_layout", "_lease", "_row_axis", "device", "dtype", "shape")

    def __init__(
        self,
        device: Device,
        lease: Lease,
        shape: tuple[int, ...],
        dtype: str,
        layout: str,
        row_axis: int | None,
    ) -> None:
        self.device, self.shape, self.dtype = device, shape, np.dtype(dtype)
        self._lease, self._layout, self._row_axis = lease, layout, row_axis

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def numpy(self) -> NDArray[Any]:
        """The values, in a new array."""
        return self.device._download(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a tensor on a device cannot be read without a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"<Tensor {self.dtype}{list(self.shape)}, {self._layout}>"
