"""The one seam for speed: other routes to what the library defines elsewhere, equal to rounding.

Each function here gives a result, or None to leave the work to its definition. With ``ENABLED``
off they all give None. No other file chooses a route.

Numba takes seconds to compile a loop, and most programs never earn that back. So each loop keeps
an account of the time that it would have saved, reckoned from the sizes of the work, and is
compiled only once that has passed its price.
"""

import math
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from nsde_lib._fast import neurons, rotations, tree
from nsde_lib._fast.arrays import array, compiled, plain, run
from nsde_lib._guards.derivatives import differentiated, transformed
from nsde_lib.lie.algebras import is_skew

ENABLED = True

PRICE = 4.0
"""The seconds that a loop must have been able to save. With 0, each compiles at its first use."""

_saved: Counter[tuple[str, torch.dtype]] = Counter()


@cache
def _has_numba() -> bool:
    try:
        compiled("loops")
    except ImportError:
        return False
    return True


def _repays(loop: str, dtype: torch.dtype, seconds: float) -> bool:
    """Whether to use a loop, that would save these ``seconds`` now."""
    _saved[loop, dtype] += seconds  # type: ignore[assignment]
    return _saved[loop, dtype] >= PRICE and _has_numba()


def splitting(
    A: Tensor,
    B: Tensor,
    w0: Tensor,
    dV: Tensor,
    basis: Tensor | None,
    whole: bool,
    definition: Callable[..., Tensor],
) -> Tensor | None:
    """``definition(A, B, w0, dV)``: by a tree product off the CPU, and for rotations by a loop."""
    if not ENABLED:
        return None
    if tree.pays(len(A), dV) and not transformed(A, B, w0, dV):
        return tree.solve(A, B, w0, dV, whole)
    if len(A) not in (2, 3) or not plain(A, B, w0, dV):
        return None
    start = array(w0)
    spins = rotations.vectors(array(A).tobytes() + array(B).tobytes(), start.dtype, len(start))
    if spins is None or not math.isfinite(start.sum()):
        return None
    # The loop has the derivatives along rotations only.
    moving = differentiated(A) or differentiated(B)
    if moving and (basis is None or not is_skew(basis)):
        return None
    flows = dV.shape[0] * (dV.shape[1] + 1)
    seconds = 2e-4 + flows * (15e-6 + 1.2e-9 * dV.shape[2] * w0.numel() * dV.element_size() / 4)
    backward = moving or differentiated(w0) or differentiated(dV)
    if not _repays("turn back" if backward else "turn", A.dtype, seconds * (1 + backward)):
        return None
    return run(partial(rotations.steps, spins, whole, backward), definition, A, B, w0, dV)


def neuron_sums(sigma: Any, W: Tensor, Z: Tensor | None, x: Tensor, copies: int) -> Tensor | None:
    """``Σ Z σ(W·x)`` over each of ``copies`` equal runs of paths, for tanh in three dimensions."""
    inputs = [W] if Z is None else [W, Z]
    if not (ENABLED and sigma is torch.tanh and x.shape[1] <= 3 and plain(x, *inputs)):
        return None
    backward = any(map(differentiated, inputs))
    if differentiated(x) or (backward and copies > 1):
        return None
    seconds = 2e-5 + 2e-10 * len(W) * len(x) * x.element_size()
    if not _repays("sums back" if backward else "sums", x.dtype, 2 * seconds * (1 + backward)):
        return None
    return neurons.tanh_sums(W, Z, x, copies)


def neuron_mean(
    sigma: Any,
    lie: list[Tensor],
    x: Any,
    plan: tuple[int, int, int],
    increments: Callable[..., Tensor],
    Y: Callable[..., Tensor],
) -> Tensor | None:
    """The mean of ``Y(*lie, dV, x)`` over Sobol ``increments``, for tanh on the circle or sphere.

    ``lie`` is a ``LieSDE``'s ``w0``, basis and θ, and ``plan`` the paths, steps and seed.
    """
    w0, basis, theta = lie
    if not (
        ENABLED
        and sigma is torch.tanh
        and _saved["turn back", theta.dtype] >= PRICE
        and isinstance(x, Tensor)
        and x.shape[1:] == w0.shape in ((2,), (3,))
        and 0 < x.numel() <= neurons.MOST_NUMBERS >= plan[0] * plan[1] * (m := theta.shape[0] - 1)
        and not (basis.requires_grad or w0.requires_grad or x.requires_grad)
        and plain(theta, basis, w0, x)
        and _has_numba()
    ):
        return None
    start, G = w0.numpy(), basis.numpy()
    fixed = neurons.constants(G.tobytes(), start.tobytes(), x.numpy().tobytes(), start.dtype)
    if fixed is None or not math.isfinite(sum(map(sum, theta.tolist()))):
        return None
    dV = neurons.sobol_paths(increments, *plan, m, theta.dtype)

    def definition(theta: Tensor) -> Tensor:
        paths, points = torch.from_numpy(dV).permute(2, 0, 1), torch.from_numpy(fixed[2])
        return Y(w0, basis, theta, paths, points).mean(dim=0)

    return run(partial(neurons.mean, *fixed, dV), definition, theta)


def normals(shape: tuple[int, ...], std: float, seed: int, like: Tensor) -> Tensor | None:
    """Torch's own float32 normals for this seed."""
    count = math.prod(shape)
    if not (ENABLED and like.dtype == torch.float32 and count % 16 == 0 and plain(like)):
        return None
    if count < 2**18 or not _repays("normals", like.dtype, 6e-9 * count):
        return None
    return torch.from_numpy(compiled("normal_loops").normals(count, std, seed)).view(shape)
