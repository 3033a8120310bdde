"""Compiled GL programs, kept by their text so that equal shaders are compiled once."""

from __future__ import annotations

import re
from collections import OrderedDict
from typing import Any

from glsl_dsl.errors import DeviceError

_MOST_PROGRAMS = 256


def without_comments(source: str) -> str:
    """Comments name the op and its shapes, which the code itself may not depend on."""
    return re.sub(r"(?m)^//.*\n", "", source)


class Linked:
    def __init__(self, gl: Any, source: str, vertex: str | None) -> None:
        import moderngl

        try:
            self.program = gl.program(vertex, source) if vertex else gl.compute_shader(source)
        except moderngl.Error as error:
            raise DeviceError(f"the GL driver refused a shader: {str(error).strip()}") from None
        self.triangle: Any = gl.vertex_array(self.program, []) if vertex else None
        self._values: dict[str, Any] = {}

    def set(self, name: str, value: Any) -> None:
        # Floats go by their text, by which -0.0 differs from 0.0.
        known = repr(value) if isinstance(value, float) else value
        if self._values.get(name) != known:
            uniform = self.program.get(name, None)  # the driver drops those that it has no use for
            if uniform is not None:
                uniform.value = value
            self._values[name] = known

    def release(self) -> None:
        if self.triangle is not None:
            self.triangle.release()
        self.program.release()


class ShaderCache:
    def __init__(self, gl: Any) -> None:
        self._gl = gl
        self._linked: OrderedDict[str, Linked] = OrderedDict()
        self.compiled = 0

    def __len__(self) -> int:
        return len(self._linked)

    def get(self, source: str, vertex: str | None) -> Linked:
        if source in self._linked:
            self._linked.move_to_end(source)
            return self._linked[source]
        linked = self._linked[source] = Linked(self._gl, source, vertex)
        self.compiled += 1
        if len(self._linked) > _MOST_PROGRAMS:
            self._linked.popitem(last=False)[1].release()
        return linked
