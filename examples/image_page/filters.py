"""Filters for a picture of any size: [height, width, 4] values from 0 to 255, as in ImageData."""

from glsl_dsl import op
from glsl_dsl.ops import arange, exp, gather, hypot, where


@op
def shifted(x, *, by, axis):
    """Each value's neighbour along an axis. The border repeats."""
    return gather(x, arange(x.shape[axis]) + by, axis=axis, mode="clip")


@op
def blur(image, sigma, *, axis):
    """A Gaussian along one axis. `sigma` is a uniform, so a slider costs no compile."""
    total, weights = image, 1.0
    for step in (1, 2, 3, 4, 5, 6):
        weight = exp(-0.5 * (step / max(sigma, 0.01)) ** 2)
        pair = shifted(image, by=step, axis=axis) + shifted(image, by=-step, axis=axis)
        total, weights = total + weight * pair, weights + 2 * weight
    return total / weights


@op
def outline(image, strength):
    """Darkens the edges."""
    down = shifted(image, by=1, axis=0) - shifted(image, by=-1, axis=0)
    across = shifted(image, by=1, axis=1) - shifted(image, by=-1, axis=1)
    edge = hypot(down, across).max(axis=2, keepdims=True)
    return where(arange(4) < 3, image / (1 + strength * edge / 255), image)


@op
def auto_contrast(image, amount):
    """Stretches the darkest colour value towards 0 and the lightest towards 255."""
    low, high = image[:, :, :3].min(), image[:, :, :3].max()
    stretched = (image - low) * 255 / (high - low) if high > low else image
    return image + amount * (stretched - image)
