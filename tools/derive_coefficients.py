"""Derive the constants of the math library and write glsl_dsl/ops/coefficients.py.

    python tools/derive_coefficients.py [--check]

Each polynomial minimises the worst weighted error (Remez exchange, in 60-digit arithmetic).
Coefficients are rounded to float32 one at a time, lowest power first, and the rest are fitted
again so that they make up for the rounding.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mpmath import mp

mp.dps = 60
Real = Any
OUTPUT = Path(__file__).parents[1] / "glsl_dsl" / "ops" / "coefficients.py"
GRID_POINTS = 240


@dataclass(frozen=True)
class Fit:
    """`function(x)` as `head(x) + factor(x) * P(variable(x))` for x in `interval`."""

    name: str
    formula: str
    function: Callable[[Real], Real]
    head: Callable[[Real], Real]
    factor: Callable[[Real], Real]
    variable: Callable[[Real], Real]
    interval: tuple[float, float]
    terms: int
    # What an error is measured against; the function's own value by default.
    scale: Callable[[Real], Real] | None = None


def odd_fit(name: str, label: str, function: Callable[[Real], Real], end: float, terms: int) -> Fit:
    formula = f"{label}(x) = x + x^3 P(x^2)"
    return Fit(name, formula, function, lambda x: x, lambda x: x**3, square, (0, end), terms)


def square(x: Real) -> Real:
    return x * x


def identity(x: Real) -> Real:
    return x


# Intervals are a little wider than the reductions need: the rounding that picks one is inexact.
FITS = (
    Fit("EXPM1", "exp(x) - 1 = x + x^2 P(x)", mp.expm1, identity, square, identity,
        (-0.3467, 0.3467), 5),
    Fit("EXP2", "2^x = 1 + x P(x)", lambda x: 2**x, lambda x: 1, identity, identity,
        (-0.5001, 0.5001), 6),
    Fit("LOG1P", "log(1 + x) = x + x^2 P(x)", mp.log1p, identity, square, identity,
        (-0.293, 0.4143), 9),
    Fit("LOG2_RATIO", "log2((1 + x) / (1 - x)) = 2 x / ln 2 + x^3 P(x^2)",
        lambda x: 2 * mp.atanh(x) / mp.ln2, lambda x: 2 * x / mp.ln2, lambda x: x**3, square,
        (0, 0.1716), 4),
    odd_fit("SIN", "sin", mp.sin, 0.787, 3),
    Fit("COS", "cos(x) = 1 + x^2 P(x^2)", mp.cos, lambda x: 1, square, square, (0, 0.787), 4),
    odd_fit("TAN", "tan", mp.tan, 0.787, 7),
    odd_fit("ARCSIN", "arcsin", mp.asin, 0.5, 5),
    odd_fit("ARCTAN", "arctan", mp.atan, 1, 8),
    odd_fit("SINH", "sinh", mp.sinh, 1, 3),
    odd_fit("TANH", "tanh", mp.tanh, 0.625, 5),
    odd_fit("ARCTANH", "arctanh", mp.atanh, 0.5, 6),
    Fit("ERF", "erf(x) = x + x P(x^2)", mp.erf, identity, identity, square, (0, 1), 7),
    Fit("LOG2_ERFC", "log2(1 - erf(x)) = P(x - 1)", lambda x: mp.log(mp.erfc(x), 2),
        lambda x: 0, lambda x: 1, lambda x: x - 1, (1, 4), 7,
        scale=lambda x: mp.erf(x) / (mp.erfc(x) * mp.ln2)),
)  # fmt: skip


def to_bits(value: Real, bits: int = 24) -> Real:
    """The nearest number with that many significant bits."""
    with mp.workprec(bits):
        return +value


def literal(value: Real) -> str:
    """The shortest decimal that reads back as the same float32."""
    return repr(float(str(np.float32(float(to_bits(value))))))


def alternating_peaks(errors: list[Real], count: int) -> list[int]:
    """Where the error peaks, with alternating signs, keeping the largest peak."""
    peaks: list[int] = []
    for index, error in enumerate(errors):
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(index)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = index
    while len(peaks) > count:
        sizes = [abs(errors[peak]) for peak in peaks]
        least = sizes.index(min(sizes))
        if len(peaks) == count + 1 or least in (0, len(peaks) - 1):
            peaks.pop(0 if sizes[0] < sizes[-1] else -1)
        else:  # An inner peak leaves with its smaller neighbour, so that signs still alternate.
            first = least - 1 if sizes[least - 1] < sizes[least + 1] else least
            del peaks[first : first + 2]
    return peaks


def remez(points: list[Real], targets: list[Real], weights: list[Real], terms: int) -> list[Real]:
    """The polynomial, lowest power first, with the least worst weighted error at the points."""
    nodes = [(2 * i + 1) * len(points) // (2 * terms + 2) for i in range(terms + 1)]
    for _ in range(50):
        rows = [
            [points[node] ** power for power in range(terms)] + [(-1) ** i / weights[node]]
            for i, node in enumerate(nodes)
        ]
        solution = list(mp.lu_solve(mp.matrix(rows), [targets[node] for node in nodes]))[:terms]
        errors = [
            (mp.fsum(c * point**power for power, c in enumerate(solution)) - target) * weight
            for point, target, weight in zip(points, targets, weights, strict=True)
        ]
        peaks = alternating_peaks(errors, terms + 1)
        if peaks == nodes:
            return solution
        nodes = peaks
    raise ArithmeticError("the Remez exchange did not settle")


def solve(fit: Fit) -> tuple[list[Real], Real]:
    """The float32 coefficients, highest power first, and their worst relative error."""
    low, high = map(mp.mpf, fit.interval)
    angles = [mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS)]
    grid = [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    points = [fit.variable(x) for x in grid]
    targets = [(fit.function(x) - fit.head(x)) / fit.factor(x) for x in grid]
    weights = [abs(fit.factor(x) / (fit.scale or fit.function)(x)) for x in grid]
    coefficients: list[Real] = []
    for terms in range(fit.terms, 0, -1):
        lowest = to_bits(remez(points, targets, weights, terms)[0])
        coefficients.insert(0, lowest)
        targets = [(target - lowest) / x for target, x in zip(targets, points, strict=True)]
        weights = [weight * abs(x) for weight, x in zip(weights, points, strict=True)]
    return coefficients, max(abs(t * w) for t, w in zip(targets, weights, strict=True))


def split(name: str, value: Real, suffixes: tuple[str, ...] = ("HIGH", "LOW")) -> Iterator[str]:
    """Parts that sum to `value`. All but the last have 12 bits, so that products are exact."""
    for suffix in suffixes:
        part = to_bits(value, 24 if suffix == suffixes[-1] else 12)
        yield f"{name}_{suffix} = {literal(part)}"
        value -= part


def lines() -> Iterator[str]:
    yield '"""Constants of the math library. Written by tools/derive_coefficients.py."""'
    yield ""
    yield f"LN2 = {literal(mp.ln2)}"
    yield f"LOG2_E = {literal(1 / mp.ln2)}"
    yield f"LOG10_E = {literal(1 / mp.ln10)}"
    yield f"LOG10_2 = {literal(mp.ln2 / mp.ln10)}"
    yield f"HALF_PI = {literal(mp.pi / 2)}"
    yield f"TWO_OVER_PI = {literal(2 / mp.pi)}"
    yield ""
    yield "# Sums of parts. All but the last have 12 bits, so that a product with 12 more is exact."
    yield from split("LN2", mp.ln2)
    yield from split("LOG2_E", 1 / mp.ln2)
    yield from split("LOG10_2", mp.ln2 / mp.ln10)
    yield from split("HALF_PI", mp.pi / 2)
    yield from split("HALF_PI", mp.pi / 2, ("1", "2", "3", "4"))
    yield ""
    yield "# 2 / pi in binary, 32 places a word, starting after the point."
    with mp.workprec(400):
        for word in range(7):
            bits = int(mp.floor(mp.ldexp(2 / mp.pi, 32 * (word + 1)))) % 2**32
            yield f"TWO_OVER_PI_{word + 1} = 0x{bits:08X}"
    for fit in FITS:
        coefficients, error = solve(fit)
        low, high = fit.interval
        yield ""
        yield f"# {fit.formula} on [{low}, {high}], to {float(error):.1e}"
        yield f"{fit.name} = ("
        yield from (f"    {literal(coefficient)}," for coefficient in coefficients)
        yield ")"


def main() -> None:
    text = "\n".join(lines()) + "\n"
    if "--check" not in sys.argv[1:]:
        OUTPUT.write_text(text)
    elif OUTPUT.read_text() != text:
        sys.exit(f"{OUTPUT} is out of date: run tools/derive_coefficients.py")


if __name__ == "__main__":
    main()
