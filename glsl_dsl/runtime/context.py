"""A headless GL context that any thread may borrow, one at a time."""

from __future__ import annotations

import sys
import threading
from types import TracebackType
from typing import Any

from glsl_dsl.errors import DeviceError

_SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swiftshader", "swrast", "software", "basic render")
_INSTALL_HINT = (
    "on Debian or Ubuntu run `apt-get install libegl1 libgl1 libgl1-mesa-dri`; "
    "generating shaders and the NumPy evaluator (`--reference`, `.reference()`) need no GL"
)


def _create(gpu: int | None) -> Any:
    import moderngl

    settings: dict[str, Any] = {}
    if sys.platform.startswith("linux"):
        # The X11 default needs a display, and the unversioned names need development packages.
        settings = {"backend": "egl", "libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
        settings |= {} if gpu is None else {"device_index": gpu}
    try:
        return moderngl.create_standalone_context(**settings)
    except Exception as error:  # glcontext raises nothing more specific
        raise DeviceError(
            f"no OpenGL 3.3 context is available: {error}", hint=_INSTALL_HINT
        ) from None


class Context:
    """`with context as gl:` makes it current in this thread, and raises any GL error after."""

    def __init__(self, gpu: int | None = None) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self.closed = False
        self.gl = _create(gpu)
        self.info: dict[str, Any] = dict(self.gl.info)
        self.version: int = self.gl.version_code
        self.gl.__exit__(None, None, None)

    @property
    def is_software(self) -> bool:
        return any(name in self.info["GL_RENDERER"].lower() for name in _SOFTWARE_RENDERERS)

    def __enter__(self) -> Any:
        self._lock.acquire()
        if self.closed:
            self._lock.release()
            raise DeviceError("this device is closed")
        if not self._depth:
            self.gl.__enter__()
        self._depth += 1
        return self.gl

    def __exit__(
        self, kind: type[BaseException] | None, _: object, __: TracebackType | None
    ) -> None:
        try:
            self._depth -= 1
            if not self._depth:
                error = self.gl.error
                self.gl.__exit__(None, None, None)
                if error != "GL_NO_ERROR" and kind is None:
                    raise DeviceError(f"the GL driver reported {error}")
        finally:
            self._lock.release()

    def close(self) -> None:
        with self._lock:
            if not self.closed:
                self.closed = True
                self.gl.release()
