"""The steps of splitting on the circle and the sphere, by the compiled loops."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from numpy import ndarray as Array

from nsde_lib._fast.arrays import Pulled, compiled, share
from nsde_lib.lie.algebras import is_skew

SKEW = np.cross(np.eye(3)[:, None], np.eye(3)) / 2
"""The gradient of a matrix, from that of its rotation vector."""


@lru_cache(maxsize=8)
def vectors(entries: bytes, dtype: np.dtype, n: int) -> Array | None:
    """The rotation vectors of n × n matrices, ``(d, 3)``, or None unless they are skew.

    They are remembered by value, so that no change to a tensor can go unseen.
    """
    G = np.frombuffer(entries, dtype).reshape(-1, n, n).copy()
    if not is_skew(torch.from_numpy(G)):
        return None
    return G[:, [2, 0, 1], [1, 2, 0]].astype(float) if n == 3 else G[:, 1, :1] * [0.0, 0.0, 1.0]


def turn(
    spins: Array, start: Array, dV: Array, whole: bool, moving: bool
) -> tuple[Array, Callable[[Array, Array], Array]]:
    """``loops.turn`` for the rotation vectors ``spins``, and its backward pass."""
    # The way back divides by the speeds, so a zero that is ``moving`` becomes too low to matter.
    rows, slowest = [], (1e-14 if dV.itemsize == 4 else 1e-32) * moving
    for x, y, z in spins.tolist():
        speed = math.hypot(x, y, z)
        u = (x / speed, y / speed, z / speed) if speed else (0, 0, 1)
        rows.append((*u, max(speed, slowest) / math.tau))
    axes, paths, work = np.array(rows, dV.dtype), dV.shape[2], dV.size * len(start)
    W = np.empty((len(dV) + 1 if whole else 1, *start.shape, paths), dV.dtype)
    share(compiled("loops").turn, paths, work, axes, start, dV, W)
    end = W[-1].copy()  # a rotation can be undone, so the way back needs no more

    def back(d_W: Array, d_dV: Array) -> Array:
        first, *rest = share(compiled("loops").turn_back, paths, work, axes, end, dV, d_W, d_dV)
        return sum(rest, first)

    return W, back


def steps(
    spins: Array, whole: bool, moving: bool, A: Array, B: Array, w0: Array, dV: Array
) -> Pulled:
    """The paths of splitting, or their ends. ``spins`` are the rotation vectors of A and B."""
    start, paths = w0.reshape(len(A), -1).T.copy(), dV.shape[2]
    (k, n), (W, back) = start.shape, turn(spins, start, dV, whole, moving)

    def gradients(d_W: Array, wanted: Sequence[bool]) -> list[Array]:
        d_dV = np.zeros(dV.shape if wanted[3] else (0, 0, 0), dV.dtype)
        sums = back(d_W.reshape(paths, -1, n, k).transpose(1, 3, 2, 0).copy(), d_dV)
        d_G = (sums[:-k] @ SKEW)[:n, :, :n].swapaxes(0, 1).astype(dV.dtype)
        return [d_G[0], d_G[1:], sums[-k:, :n].T.reshape(w0.shape).astype(dV.dtype), d_dV]

    return W.transpose(3, 0, 2, 1).reshape(paths, *[len(W)] * whole, *w0.shape), gradients
