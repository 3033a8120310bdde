"""Distances between float32 values, in units in the last place."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

SMALLEST_NORMAL = 2.0**-126
# Where an infinity sits on the number line: one step past the largest float32.
OVERFLOW = 2.0**128


def last_place(values: ArrayLike) -> Array:
    """The spacing of float32 numbers at each value."""
    size = np.clip(np.abs(np.asarray(values, np.float64)), SMALLEST_NORMAL, OVERFLOW * 0.75)
    return np.asarray(np.ldexp(1.0, np.frexp(size)[1] - 24))


def ulp_error(actual: ArrayLike, expected: ArrayLike, scale: ArrayLike = 0.0) -> Array:
    """How far off each value is, in last places of `expected`, or of `scale` if that is larger.

    `expected` may be float64. Signs of zero, and subnormals flushed to zero, count as no error;
    NaN against a number counts as infinite.
    """
    with np.errstate(invalid="ignore"):
        got = np.clip(np.asarray(actual, np.float64), -OVERFLOW, OVERFLOW)
        wanted = np.clip(np.asarray(expected, np.float64), -OVERFLOW, OVERFLOW)
        distance = np.abs(got - wanted)
        flushed = np.maximum(np.abs(wanted) - SMALLEST_NORMAL, 0)
        distance = np.where(np.abs(got) < SMALLEST_NORMAL, flushed, distance)
        error = distance / last_place(np.fmax(np.abs(wanted), np.abs(scale)))
    return np.where(np.isnan(got) & np.isnan(wanted), 0.0, np.where(np.isnan(error), np.inf, error))
