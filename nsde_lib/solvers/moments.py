"""The bias of splitting in the mean and the covariance of ``W_1``, in closed form.

The steps are independent, and ``E[exp(ΔV B)] = exp(Δt B²/2)``. So the scheme's mean is a product of
exponentials, and the true mean is one exponential. ``W ⊗ W`` obeys a linear equation too, with
``G ⊗ I + I ⊗ G`` for each generator ``G``, which gives the second moments in the same way.
"""

from functools import lru_cache

import numpy as np
import torch
from numpy import ndarray as Array
from scipy.linalg import expm
from torch import Tensor

from nsde_lib import checks
from nsde_lib._guards.derivatives import wrapped

LARGEST_SQUARED = 6
"""Second moments cost n⁶. Beyond this n, only the mean is compared."""


def splitting_bias(G: Tensor, w0: Tensor, steps: int) -> float:
    """The largest error of a mean or a deviation, relative to its own size.

    Args:
        G: The drift ``A`` and the noises ``B_i``, stacked, ``(1 + m, n, n)``.
        w0: Starting point, ``(n,)`` or ``(n, k)``.
        steps: Of splitting, from time 0 to 1.
    """
    flat = torch.cat([G.detach().flatten(), w0.detach().flatten()]).to("cpu", torch.float64)
    cases = checks.as_array(flat) if wrapped(flat) else flat.numpy()
    return max(_bias(case.tobytes(), G.shape, steps) for case in cases.reshape(-1, len(flat)))


@lru_cache(maxsize=32)
@np.errstate(all="ignore")  # what is not finite, the solver reports
def _bias(values: bytes, shape: torch.Size, steps: int) -> float:
    """Remembered by value, so that no change to a tensor can go unseen."""
    flat, n = np.frombuffer(values), shape[1]
    G, w0 = flat[: shape.numel()].reshape(shape), flat[shape.numel() :].reshape(n, -1)
    means = _means(G, w0, steps)
    if n > LARGEST_SQUARED:
        return _worst((means[1] - means[0]) / (abs(means[0]) + 0.1 * abs(w0).max()))
    left = G[:, :, None, :, None] * np.eye(n)[:, None]
    squared = (left + left.transpose(0, 2, 1, 4, 3)).reshape(-1, n * n, n * n)
    seconds = _means(squared, (w0[:, None] * w0).reshape(n * n, -1), steps).reshape(2, n, n, -1)
    covariances = seconds - means[:, :, None] * means[:, None]

    size = abs(seconds[0].diagonal().T) ** 0.5
    floor = 1e-3 * size.max()
    deviation = abs(covariances[0].diagonal().T) ** 0.5 + floor
    in_spread = (covariances[1] - covariances[0]) / (2 * deviation * deviation[:, None])
    return max(_worst((means[1] - means[0]) / (size + floor)), _worst(in_spread))


def _worst(shares: Array) -> float:
    return float(np.fmax(abs(shares), 0).max())  # unlike maximum, it passes over NaN


def _means(G: Array, w0: Array, steps: int) -> Array:
    """``E[W_1]`` of the equation and of the scheme, ``(2, n, k)``."""
    A, fading = G[:1], G[1:] @ G[1:] / 2
    exponents = np.concatenate([A + fading.sum(axis=0), A / (2 * steps), fading / steps])
    true, half_drift, *noises = expm(exponents)
    forward = backward = half_drift
    for first, last in zip([*noises, half_drift], [*reversed(noises), half_drift]):
        forward, backward = first @ forward, last @ backward
    scheme = np.linalg.matrix_power(backward @ forward, steps // 2)
    return np.array([true, forward @ scheme if steps % 2 else scheme]) @ w0
