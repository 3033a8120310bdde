"""Which GL context is current in this thread, asked of EGL, GLX, WGL or CGL themselves.

moderngl cannot say, and with EGL it neither reports a failed switch nor undoes one.
"""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

# The unversioned names need development packages. The variables are glcontext's own.
LIBEGL = os.environ.get("GLCONTEXT_LINUX_LIBEGL", "libEGL.so.1")
LIBGL = {
    "darwin": "/System/Library/Frameworks/OpenGL.framework/OpenGL",
    "win32": "opengl32.dll",
}.get(sys.platform, os.environ.get("GLCONTEXT_LINUX_LIBGL", "libGL.so.1"))

# A library, its functions' prefix, the one that switches, and the getters of its arguments.
_SYSTEMS = (
    (LIBEGL, "egl", "MakeCurrent", ("Display", "Surface", "Surface", "Context")),
    (LIBGL, "glX", "MakeContextCurrent", ("Display", "Drawable", "ReadDrawable", "Context")),
    (LIBGL, "wgl", "MakeCurrent", ("DC", "Context")),
    (LIBGL, "CGL", "SetCurrentContext", ("Context",)),
)
_EGL_DRAW = 0x3059  # EGL_READ follows it


class _System(NamedTuple):
    switch: Callable[..., Any]
    getters: tuple[Callable[..., int | None], ...]


class Binding:
    """The context that is current now, with its display and surfaces."""

    def __init__(self, system: _System) -> None:
        self._switch, self._current = system.switch, system.getters[-1]
        found = [
            getter(_EGL_DRAW + at - 1) if getter.__name__.endswith("Surface") else getter()
            for at, getter in enumerate(system.getters)
        ]
        self._context = found[-1]
        self._bound = tuple(map(ctypes.c_void_p, found))
        self._unbound = (*self._bound[:-1][:1], *[None] * max(len(found) - 1, 1))

    def is_current(self) -> bool:
        return self._current() == self._context

    def bind(self) -> bool:
        self._switch(*self._bound)
        return self.is_current()

    def unbind(self) -> None:
        self._switch(*self._unbound)


@cache
def _library(name: str) -> ctypes.PyDLL:
    # These calls are too short to be worth giving up the interpreter's lock for.
    return ctypes.PyDLL(name)


@cache
def _systems() -> list[_System]:
    found = []
    for name, prefix, switch, parts in _SYSTEMS:
        with suppress(OSError, AttributeError):  # not this platform's
            library = _library(name)
            getters = tuple(library[f"{prefix}GetCurrent{part}"] for part in parts)
            for getter in getters:
                getter.restype = ctypes.c_void_p
            found.append(_System(library[prefix + switch], getters))
    return found


def current() -> Binding | None:
    for system in _systems():
        if system.getters[-1]():
            return Binding(system)
    return None


def displace() -> Binding | None:
    """Leaves nothing current, because EGL and GLX each refuse to replace the other's context."""
    displaced = current()
    if displaced:
        displaced.unbind()
    return displaced


@contextmanager
def nothing_current() -> Iterator[None]:
    """Whatever is made current inside, the thread ends as it began."""
    displaced = displace()
    try:
        yield
    finally:
        displace()
        if displaced:
            displaced.bind()


@cache
def gl_function(name: str) -> Callable[..., Any]:
    library = _library(LIBGL)
    if hasattr(library, name):
        return library[name]
    look_up = library["wglGetProcAddress"]  # Windows exports only OpenGL 1.1
    look_up.restype = ctypes.c_void_p
    return ctypes.PYFUNCTYPE(ctypes.c_int)(look_up(name.encode()))
