"""The Sobel edge filter. Slices are views, so this is one pass that reads each neighbour once."""

import numpy as np

from glsl_dsl import op
from glsl_dsl.ops import hypot


@op
def sobel(image):
    smooth_down = image[:-2] + 2 * image[1:-1] + image[2:]
    smooth_across = image[:, :-2] + 2 * image[:, 1:-1] + image[:, 2:]
    return hypot(smooth_down[:, 2:] - smooth_down[:, :-2], smooth_across[2:] - smooth_across[:-2])


if __name__ == "__main__":
    print(sobel(np.triu(np.ones((6, 6), np.float32))))
