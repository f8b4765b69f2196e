"""The loops behind ``neurons``, in the manner of ``loops``."""

from functools import cache
from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy import polyadd, polymul

from nsde_lib._fast.loops import (
    BLOCK,
    Polynomial,
    Span,
    _compile,
    _get,
    _horner,
    _inline,
    _load,
    _store,
    _summing,
)

Fraction = tuple[Any, Polynomial, Polynomial]


@cache
def _fraction(dtype: np.dtype) -> Fraction:
    """Lambert's ``tanh r = r / (1 + r² / (3 + r² / (5 + …)))``, as a ratio of polynomials in r².

    The first entry is the ``r`` beyond which tanh is 1 to rounding.
    """
    edge, depth = (8.5, 14) if dtype == np.float32 else (19, 32)
    above, below = np.zeros(1), np.ones(1)
    for odd in range(2 * depth - 1, 0, -2):
        above, below = below, polyadd(odd * below, polymul([1, 0], above))
    top, bottom = (tuple((p / below[-1]).astype(dtype)) for p in (above, below))
    return dtype.type(edge), top, bottom


@_inline
def _neuron(w: Array, p: int, x: Any, fraction: Fraction) -> Any:
    edge, above, below = fraction
    a, b, c = _get(w, p)
    r = a * x[0] + b * x[1] + c * x[2]
    r = edge if r > edge else r  # unlike min and max, these keep a NaN
    r = -edge if r < -edge else r
    return r * _horner(above, r * r) / _horner(below, r * r)


@_inline
def _fill(w: Array, W: Array, Z: Array, low: int, size: int) -> None:
    for p in range(size):
        for j in range(len(w) // BLOCK):
            w[j * BLOCK + p] = Z[low + p] if j == 3 else 0
    _load(w, W, low, size)


@_summing
def _total(w: Array, size: int, x: Any, fraction: Fraction) -> Any:
    total = w.dtype.type(0)
    for p in range(size):
        total += w[3 * BLOCK + p] * _neuron(w, p, x, fraction)
    return total


@_compile
def _sums(
    points: Span, W: Array, Z: Array, x: Array, out: Array, fraction: Fraction, w: Array
) -> None:
    each = len(Z) // len(out)
    for copy in range(len(out)):
        for low in range(copy * each, (copy + 1) * each, BLOCK):
            size = min(BLOCK, (copy + 1) * each - low)
            _fill(w, W, Z, low, size)
            for j in range(points[0], points[1]):
                out[copy, j] += _total(w, size, (x[j, 0], x[j, 1], x[j, 2]), fraction)


def sums(points: Span, W: Array, Z: Array, x: Array, out: Array) -> None:
    """Add to ``out``, ``(copies, points)``, the sums of ``Z tanh(W·x)`` over each copy's paths.

    ``W`` is ``(n, paths)``, ``Z`` is ``(paths,)``, and ``x`` is padded to ``(points, 3)``.
    """
    _sums(points, W, Z, x, out, _fraction(W.dtype), np.empty(4 * BLOCK, W.dtype))


@_compile
def _sums_back(
    paths: Span, W: Array, Z: Array, x: Array, d_out: Array, d: Array, fraction: Fraction, w: Array
) -> None:
    for low in range(paths[0], paths[1], BLOCK):
        size = min(BLOCK, paths[1] - low)
        _fill(w, W, Z, low, size)
        for j in range(len(x)):
            point, weight = (x[j, 0], x[j, 1], x[j, 2]), d_out[j]
            for p in range(size):
                y = _neuron(w, p, point, fraction)
                slope = (weight - weight * y * y) * w[3 * BLOCK + p]
                w[4 * BLOCK + p] += slope * point[0]
                w[5 * BLOCK + p] += slope * point[1]
                w[6 * BLOCK + p] += slope * point[2]
                w[7 * BLOCK + p] += weight * y
        _store(w[4 * BLOCK :], d, low, size)


def sums_back(paths: Span, W: Array, Z: Array, x: Array, d_out: Array, d: Array) -> None:
    """For one copy, write the gradients of ``W`` and then of ``Z`` in ``d``, ``(3 + 1, paths)``."""
    _sums_back(paths, W, Z, x, d_out, d, _fraction(W.dtype), np.empty(8 * BLOCK, W.dtype))
