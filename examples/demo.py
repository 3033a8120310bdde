"""One op, written once: its packed shader, and its values on odd shapes against NumPy's."""

import numpy as np
from rich.console import Console
from rich.syntax import Syntax
from rich.table import Table

from glsl_dsl import Device, op


@op
def scaled_leaky(x, scale):
    if x < 0:
        return 0.1 * x / scale
    return x / scale


SHAPES = [((3, 5), (5,)), ((1, 1), ()), ((7,), (1,)), ((2, 3, 3), (3, 1)), ((301, 1), (1, 203))]
TOLERANCE = 1e-6


def main():
    console = Console()
    console.rule("The op")
    console.print(Syntax(scaled_leaky.source, "python", theme="ansi_dark"))

    console.rule("Its packed shader for the shapes (3, 5) and (5,)")
    (shader,) = scaled_leaky.compile((3, 5), (5,), layout="packed").passes
    console.print(Syntax(shader.source, "glsl", theme="ansi_dark", word_wrap=True))

    table = Table("x", "scale", "result", "worst relative error", box=None)
    random, errors = np.random.default_rng(0), []
    with Device(layout="packed") as device:
        console.rule(f"On {device.info['renderer']}, against NumPy")
        for x_shape, scale_shape in SHAPES:
            x = random.standard_normal(x_shape).astype(np.float32)
            scale = random.uniform(0.5, 2, scale_shape).astype(np.float32)
            result = device.run(scaled_leaky, x, scale)
            expected = np.where(x < 0, 0.1 * x, x) / scale
            errors.append(np.max(np.abs(result - expected) / np.abs(expected)))
            table.add_row(str(x_shape), str(scale_shape), str(result.shape), f"{errors[-1]:.1e}")
    console.print(table)
    if not np.max(errors) <= TOLERANCE:
        raise SystemExit("The shader and NumPy disagree.")
    console.print("\nThe shader agrees with NumPy. Next, try `.venv/bin/glsl-dsl --help`.")


if __name__ == "__main__":
    main()
