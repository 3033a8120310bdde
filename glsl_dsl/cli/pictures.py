"""PNG and JPEG as float32 arrays from 0 to 1, of shape (h, w) or (h, w, channels)."""

from __future__ import annotations

import importlib.util
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from glsl_dsl.errors import Error, ShapeError

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_CHANNELS = {"PNG": (1, 2, 3, 4), "JPEG": (1, 3)}
_JPEG_QUALITY = 95


def _require_pillow() -> None:
    if importlib.util.find_spec("PIL") is None:
        raise Error("pictures need Pillow", hint="install it with `pip install pillow`")


def decode(file: IO[bytes]) -> NDArray[np.float32]:
    _require_pillow()
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        picture = ImageOps.exif_transpose(Image.open(file, formats=list(_CHANNELS)))
    except UnidentifiedImageError:
        raise ValueError("it starts like neither") from None
    if picture.mode.startswith("I"):  # 16-bit grey
        return np.asarray(picture, np.float32) / np.float32(65535)
    is_grey = picture.mode in ("1", "L", "LA")
    mode = ("L" if is_grey else "RGB") + ("A" if picture.has_transparency_data else "")
    return np.asarray(picture.convert(mode), np.float32) / np.float32(255)


def encode(file: IO[bytes], array: NDArray[Any], kind: str) -> None:
    _require_pillow()
    from PIL import Image

    planes = array[..., None] if array.ndim == 2 else array
    if planes.ndim != 3 or planes.shape[2] not in _CHANNELS[kind] or not planes.size:
        channels = " or ".join(map(str, _CHANNELS[kind]))
        raise ShapeError(
            f"the result has the shape {array.shape}, but a {kind} is (height, width) "
            f"or (height, width, {channels}), and not empty",
            hint="write it to a .npy file",
        )
    levels = _levels(planes)
    picture = Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)
    picture.save(file, kind, quality=_JPEG_QUALITY)


def _levels(array: NDArray[Any]) -> NDArray[np.uint8]:
    """Floats and bools span 0 to 1. Integers are the levels themselves."""
    if array.dtype.kind in "fb":
        array = np.rint(np.nan_to_num(array.astype(np.float32)).clip(0, 1) * 255)
    elif array.dtype.kind not in "iu":
        raise ShapeError("the result holds strings, which a picture cannot")
    if array.min() < 0 or array.max() > 255:
        raise ShapeError(
            f"the result holds integers from {array.min()} to {array.max()}, "
            "but a picture's run from 0 to 255",
            hint="clip them, or scale them to floats from 0 to 1",
        )
    return array.astype(np.uint8)
