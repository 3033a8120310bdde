"""Textures and buffers, and the pool that recycles them."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glsl_dsl.plan.layouts import texture_size

_GL_TYPES = {"float32": "f4", "int32": "i4", "uint32": "u4", "bool": "u4"}
# Idle memory kept for reuse: this much, or as much as is in use if that is more.
_IDLE_BYTES, _IDLE_BLOCKS = 256 << 20, 64


class Format(NamedTuple):
    """Blocks of one format are interchangeable. A buffer has the size that its texture would."""

    width: int
    height: int
    channels: int
    gl_type: str
    is_buffer: bool

    @classmethod
    def of(cls, texels: int, dtype: str, layout: str, is_buffer: bool) -> Format:
        channels = 1 if layout == "unpacked" else 4
        return cls(*texture_size(texels), channels, _GL_TYPES[dtype], is_buffer)

    @property
    def bytes(self) -> int:
        return self.width * self.height * self.channels * 4


class Block:
    """One texture or buffer. Its methods need the context to be current."""

    def __init__(self, gl: Any, form: Format) -> None:
        self.format = form
        self.framebuffer: Any = None
        if form.is_buffer:
            self.handle = gl.buffer(reserve=form.bytes)
        else:
            self.handle = gl.texture((form.width, form.height), form.channels, dtype=form.gl_type)
            self.handle.filter = (gl.NEAREST, gl.NEAREST)

    def write(self, values: NDArray[Any]) -> None:
        """Writes flat values straight from their memory, and zeros after them."""
        form = self.format
        row = form.width * form.channels
        rows = len(values) // row
        last = np.zeros(row if rows < form.height else 0, values.dtype)
        last[: len(values) - rows * row] = values[rows * row :]
        for part, top in ((values[: rows * row], 0), (last, rows)):
            if len(part) and form.is_buffer:
                self.handle.write(part, offset=top * row * 4)
            elif len(part):
                self.handle.write(part, viewport=(0, top, form.width, len(part) // row))

    def read(self) -> NDArray[Any]:
        values = np.empty(self.format.bytes // 4, self.format.gl_type)
        self.handle.read_into(values)
        return values

    def release(self) -> None:
        if self.framebuffer is not None:
            self.framebuffer.release()
        self.handle.release()


class Lease:
    """Holds a block, which goes back to its pool when the lease is dropped."""

    __slots__ = ("_returned", "block")

    def __init__(self, block: Block, returned: deque[Block]) -> None:
        self.block, self._returned = block, returned

    def __del__(self) -> None:
        # Any thread can get here, at any time, so GL is left for the pool's next turn.
        self._returned.append(self.block)


class Pool:
    def __init__(self, gl: Any) -> None:
        self._gl = gl
        self._returned: deque[Block] = deque()
        self._idle: list[Block] = []
        self._idle_bytes = 0
        self._bytes = 0
        self.blocks = 0
        self._parking = gl.framebuffer([gl.renderbuffer((1, 1))])

    def unbind_framebuffer(self) -> None:
        """Before one is released: moderngl would bind it again, and get an error."""
        self._parking.use()

    @property
    def bytes_in_use(self) -> int:
        return self._bytes - self._idle_bytes - sum(b.format.bytes for b in self._returned.copy())

    @property
    def bytes_held(self) -> int:
        return self._bytes

    def take(self, form: Format) -> Lease:
        while self._returned:
            self._idle.append(self._returned.popleft())
            self._idle_bytes += self._idle[-1].format.bytes
        for at in reversed(range(len(self._idle))):
            if self._idle[at].format == form:
                self._idle_bytes -= form.bytes
                return Lease(self._idle.pop(at), self._returned)
        self._trim()
        block = Block(self._gl, form)
        self._bytes += form.bytes
        self.blocks += 1
        return Lease(block, self._returned)

    def _trim(self) -> None:
        allowed = max(_IDLE_BYTES, self._bytes - self._idle_bytes)
        while self._idle_bytes > allowed or len(self._idle) > _IDLE_BLOCKS:
            oldest = self._idle.pop(0)
            self.unbind_framebuffer()
            oldest.release()
            self._idle_bytes -= oldest.format.bytes
            self._bytes -= oldest.format.bytes
            self.blocks -= 1
