"""Bases of matrix Lie algebras."""

from itertools import combinations

import torch
from torch import Tensor

from nsde_lib import checks

__all__ = ["so"]


def so(
    n: int, *, dtype: torch.dtype | None = None, device: torch.device | str | None = None
) -> Tensor:
    """A basis of the skew-symmetric matrices, ``(n(n-1)/2, n, n)``.

    Each element turns one coordinate plane at unit speed. For ``n = 3`` they are ordered so
    that ``so(3)[j] @ x`` is the cross product of the j-th axis with ``x``.

    Example:
        >>> nl.so(2).int().tolist()
        [[[0, -1], [1, 0]]]
    """
    n = checks.count(n, "n", least=2)
    checks.size(n**3 * (n - 1) // 2, f"A basis of so({n})")
    planes = [(1, 2), (2, 0), (0, 1)] if n == 3 else list(combinations(range(n), 2))
    basis = checks.blank(dtype, device).new_zeros(len(planes), n, n)
    for G, (i, j) in zip(basis, planes):
        G[j, i], G[i, j] = 1, -1
    return basis


def is_skew(*stacks: Tensor, tol: float = 0) -> bool:
    """Whether all these matrices, ``(..., n, n)``, are finite, and skew to ``tol`` or rounding."""
    for G in map(Tensor.detach, stacks):
        if checks.largest(gap := (G + G.mT).abs()) == 0:
            continue
        excess = gap - (tol or 8 * torch.finfo(G.dtype).eps) * G.abs().amax((-2, -1), True)
        if not checks.largest(excess) <= 0:
            return False
    return True
