"""The inputs and the outputs of `glsl-dsl run`: inline values, .npy, .npz and pictures."""

from __future__ import annotations

import contextlib
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glsl_dsl.cli import pictures
from glsl_dsl.errors import Error, ShapeError, suggest
from glsl_dsl.loading import parse_literal

SUFFIXES = (".npy", ".npz", *pictures.FORMATS)


def read_inputs(
    texts: Sequence[str], parameters: Sequence[str]
) -> tuple[list[Any], dict[str, Any]]:
    """The arguments of a call. Each text is a value, or `parameter=value`."""
    args: list[Any] = []
    named: list[tuple[str, Any]] = []
    for text in texts:
        name, equals, rest = text.partition("=")
        if equals and name.isidentifier() and not Path(text).is_file():
            named.append((name, _read_value(rest)))
        elif text.lower().endswith(".npz"):
            members = _read_archive(Path(text))
            if members.keys() <= set(parameters):
                named += members.items()
            elif len(members) == 1 or all(re.fullmatch(r"arr_\d+", key) for key in members):
                args += members.values()
            else:
                raise ShapeError(
                    f"{text} holds {', '.join(members)}, but the op takes {', '.join(parameters)}",
                    hint=f"pick each array, as in `{text}:{next(iter(members))}`",
                )
        else:
            args.append(_read_value(text))
    keywords: dict[str, Any] = {}
    for name, value in named:
        if name in keywords:
            raise ShapeError(f"`{name}` was given twice")
        keywords[name] = value
    return args, keywords


def _read_value(text: str) -> Any:
    if found := re.fullmatch(r"(.*\.npz)(?::(.*))?", text, re.IGNORECASE):
        return _read_member(Path(found[1]), found[2])
    path = Path(text)
    if path.suffix.lower() == ".npy":
        with _decoding(path, "a .npy file of numbers or strings") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    if path.suffix.lower() in pictures.FORMATS:
        with _decoding(path, "a PNG or JPEG picture") as file:
            return pictures.decode(file)
    try:
        return parse_literal(text)
    except ValueError:
        raise ShapeError(
            f"`{text:.80}` is not an input",
            hint=f'give a number, a list such as "[1, 2.5, nan]", or a {", ".join(SUFFIXES)} file',
        ) from None


def _read_archive(path: Path) -> dict[str, Any]:
    with (
        _decoding(path, "a .npz file of numbers or strings") as file,
        np.lib.npyio.NpzFile(file, allow_pickle=False) as archive,
    ):
        return dict(archive)


def _read_member(path: Path, key: str | None) -> Any:
    members = _read_archive(path)
    if key is None and len(members) == 1:
        (key,) = members
    if key is None or key not in members:
        hint = suggest(key or "", members) or f"pick one, as in `{path}:NAME`"
        wanted = f", but no `{key}`" if key else ""
        raise ShapeError(f"{path} holds {', '.join(members) or 'nothing'}{wanted}", hint=hint)
    return members[key]


@contextlib.contextmanager
def _decoding(path: Path, kind: str) -> Iterator[io.BufferedReader]:
    with path.open("rb") as file:
        try:
            yield file
        except Error:
            raise
        except Exception as error:  # NumPy, zipfile and Pillow report damage in a dozen types
            raise Error(f"{path} cannot be read as {kind}: {error}") from None


def encode_outputs(paths: Sequence[Path], results: Sequence[NDArray[Any]]) -> dict[Path, bytes]:
    """One file for each result, or one .npz for all."""
    if len(paths) == len(results):
        return {path: _encode(path, [x]) for path, x in zip(paths, results, strict=True)}
    if len(paths) == 1 and paths[0].suffix.lower() == ".npz":
        return {paths[0]: _encode(paths[0], results)}
    raise ShapeError(
        f"the op has {len(results)} result{'s' * (len(results) != 1)}, but -o names {len(paths)}",
        hint="give one -o for each result, or one .npz file for all",
    )


def _encode(path: Path, arrays: Sequence[NDArray[Any]]) -> bytes:
    buffer, suffix = io.BytesIO(), path.suffix.lower()
    if suffix in pictures.FORMATS:
        pictures.encode(buffer, arrays[0], pictures.FORMATS[suffix])
    elif suffix == ".npz":
        np.savez(buffer, *arrays)
    else:
        np.save(buffer, arrays[0])
    return buffer.getvalue()
