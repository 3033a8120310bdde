"""Layer normalisation. The division and the root are fused into the reductions' last passes."""

import numpy as np

from glsl_dsl import op
from glsl_dsl.ops import rsqrt


@op
def layer_norm(x, gain, bias, *, epsilon=1e-5):
    centred = x - x.mean(axis=-1, keepdims=True)
    variance = (centred**2).mean(axis=-1, keepdims=True)
    return centred * rsqrt(variance + epsilon) * gain + bias


if __name__ == "__main__":
    print(layer_norm(np.arange(10, dtype=np.float32).reshape(2, 5), np.ones(5), np.zeros(5)))
