"""A softmax that cannot overflow. Nothing of the input's size is stored but the result."""

import numpy as np

from glsl_dsl import op
from glsl_dsl.ops import exp


@op
def softmax(x, *, axis=-1):
    e = exp(x - x.max(axis=axis, keepdims=True))
    return e / e.sum(axis=axis, keepdims=True)


if __name__ == "__main__":
    print(softmax(np.array([[1, 2, 3], [1000, 1000, 0]], np.float32)))
