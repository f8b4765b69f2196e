"""Sum tanh neurons over paths in a compiled loop, which never forms the paths × points outputs."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from nsde_lib._fast import rotations
from nsde_lib._fast.arrays import Pulled, array, compiled, run, share

MOST_NUMBERS = 2**18
"""With more increments or inputs than this, joining the loops in ``mean`` gains nothing."""


def tanh_sums(W: Tensor, Z: Tensor | None, x: Tensor, copies: int) -> Tensor:
    """``Σ Z tanh(W·x)`` over each of ``copies`` equal runs of paths, ``(copies, points)``."""
    Z = W.new_ones(len(W)) if Z is None else Z
    return run(partial(_sums, copies), lambda W, Z, x: Z[None] @ (x @ W).tanh().T, W.T, Z, x)


def _sums(copies: int, W: Array, Z: Array, x: Array) -> Pulled:
    """The same for ``W``, ``(n, paths)``. Only one copy has gradients, in ``W`` and ``Z``."""
    (n, paths), out, work = W.shape, np.zeros((copies, len(x))), len(Z) * len(x)
    points = x if n == 3 else np.hstack([x, np.zeros((len(x), 3 - n), x.dtype)])
    share(compiled("readout_loops").sums, len(x), work, W, Z, points, out)

    def back(d_out: Array, _: object) -> list[Array]:
        d = np.empty((4, paths), W.dtype)
        share(compiled("readout_loops").sums_back, paths, work, W, Z, points, d_out.ravel(), d)
        return [d[:n], d[3]]

    return out.astype(W.dtype), back


def mean(basis: Array, w0: Array, x: Array, dV: Array, theta: Array) -> Pulled:
    """From θ to the mean of ``tanh(W_1·x)``, where ``basis`` holds rotation vectors.

    In training, the loops take less time than torch spends between them, so this joins them.
    """
    W, turn_back = rotations.turn(np.dot(theta.tolist(), basis), w0, dV, whole=False, moving=True)
    f, sums_back = _sums(1, W[0, 0], np.full(dV.shape[2], 1 / dV.shape[2], dV.dtype), x)

    def back(d_f: Array, _: object) -> list[Array]:
        d_spins = turn_back(sums_back(d_f, ())[0][None, None], np.empty((0, 0, 0), dV.dtype))
        return [np.dot(d_spins[:-1], basis.T).astype(dV.dtype)]

    return f[0], back


@lru_cache(maxsize=8)
def constants(
    basis: bytes, w0: bytes, x: bytes, dtype: np.dtype
) -> tuple[Array, Array, Array] | None:
    """The first arguments of ``mean``, remembered by value. None unless finite, and skew."""
    start = np.frombuffer(w0, dtype)[None].copy()
    points = np.frombuffer(x, dtype).reshape(-1, start.size).copy()
    spins = rotations.vectors(basis, dtype, start.size)
    if spins is None or not np.isfinite(points + start).all():
        return None
    return spins, start, points


@lru_cache(maxsize=8)
def sobol_paths(
    increments: Callable[..., Tensor], paths: int, steps: int, seed: int, m: int, dtype: torch.dtype
) -> Array:
    """The increments for one seed, ``(steps, noises, paths)``, kept from one call to the next."""
    return array(increments(paths, steps, m, seed, sobol=True, dtype=dtype).permute(1, 2, 0))
