"""Brackets of matrices, the Lie algebra that they generate, and the rank condition."""

import torch
from torch import Tensor

from nsde_lib import checks
from nsde_lib._guards.derivatives import no_derivative
from nsde_lib._guards.precision import full_precision
from nsde_lib.errors import SolverError
from nsde_lib.lie.algebras import is_skew

__all__ = ["bracket", "generated_algebra", "rank_condition"]

MAX_DIMENSION = 500


@full_precision
def bracket(A: Tensor, B: Tensor) -> Tensor:
    """The commutator ``AB - BA``.

    Args:
        A: Matrices, ``(..., n, n)``.
        B: Matrices, ``(..., n, n)``. Leading axes broadcast against those of ``A``.

    Example:
        >>> L = nl.so(3)
        >>> nl.bracket(L[0], L[1]).equal(L[2])
        True
    """
    A, B = checks.tensors(A=A, B=B)
    square = A.shape[-1:] * 2
    batches = zip(reversed(A.shape[:-2]), reversed(B.shape[:-2]))
    if (
        A.ndim < 2
        or not A.shape[-2:] == B.shape[-2:] == square
        or any(a != b and 1 not in (a, b) for a, b in batches)
    ):
        raise ValueError(
            f"A has shape {tuple(A.shape)} and B has shape {tuple(B.shape)}; "
            "expected (..., n, n) for both, with leading axes that broadcast."
        )
    checks.size(torch.broadcast_tensors(A, B)[0].numel(), "The brackets of A and B")
    return A @ B - B @ A


def generated_algebra(generators: Tensor) -> Tensor:
    """A basis of the smallest Lie algebra that contains the given matrices.

    The scale of a generator does not matter. Directions that differ by less than the
    square root of the dtype's precision count as one. The basis has no derivative.

    Args:
        generators: ``(m, n, n)``, or a list of ``(n, n)`` matrices.

    Returns:
        ``(d, n, n)``, orthonormal as vectors of ``n²`` entries. Its length is the
        dimension of the algebra, which may not pass 500.

    Raises:
        SolverError: If so many brackets are needed that they magnify rounding past telling.

    Example:
        >>> len(nl.generated_algebra(nl.so(3)[:2]))
        3
    """
    generators = matrices(generators, "generators")
    basis = _closure(generators)[0].to(generators)
    return no_derivative(basis, [generators], "generated_algebra has no derivative.")


def rank_condition(generators: Tensor, w: Tensor | None = None) -> bool:
    """Whether skew-symmetric generators and their brackets move in every direction.

    Given ``[A, B_1, ..., B_m]``, this says whether (17) is controllable in unlimited
    time. Given the ``B_i`` alone, it is enough for controllability in any given time.

    Args:
        generators: Skew-symmetric, ``(m, n, n)``, or a list of ``(n, n)`` matrices.
        w: A point ``(n,)``, to ask about the sphere through it. By default the
            question is about the group SO(n).

    Example:
        >>> L = nl.so(3)
        >>> nl.rank_condition(L[:1]), nl.rank_condition(L[:2])
        (False, True)
    """
    generators = matrices(generators, "generators")
    n = generators.shape[-1]
    if not is_skew(generators, tol=resolution(generators)):
        raise ValueError(
            "generators are not skew-symmetric, so they keep to no sphere. "
            "For the algebra of other matrices, use generated_algebra."
        )
    algebra = _closure(generators)
    if w is None:
        return algebra.shape[1] == n * (n - 1) // 2
    w = checks.tensor(w, "w", like=generators).detach()
    if w.shape != (n,) or not w.any():
        raise ValueError(
            f"w is zero or has the wrong shape, {tuple(w.shape)}; "
            f"expected a non-zero point of shape ({n},)."
        )
    moves, twin = algebra @ (w / w.abs().max()).to(algebra)
    lengths, twin_lengths = torch.linalg.svdvals(moves), torch.linalg.svdvals(twin)
    real = (lengths > resolution(generators)) & (lengths > (twin_lengths - lengths).abs())
    return int(real.sum()) == n - 1


def matrices(value: Tensor, name: str) -> Tensor:
    """``value`` as a non-empty stack of square matrices, ``(count, n, n)``."""
    value = checks.tensor(value, name)
    if value.ndim != 3 or value.shape[1] != value.shape[2] or value.numel() == 0:
        raise ValueError(
            f"{name} has shape {tuple(value.shape)}; expected (count, n, n) with "
            f"count >= 1. For one matrix, pass [{name}]."
        )
    return value


def resolution(like: Tensor) -> float:
    """The relative size below which a direction is put down to rounding."""
    return torch.finfo(like.dtype).eps ** 0.5


def span(vectors: Tensor) -> Tensor:
    """An orthonormal basis for the span of ``vectors[i]``, whose size is about 1."""
    _, lengths, directions = torch.linalg.svd(vectors.flatten(1), full_matrices=False)
    return directions[lengths > resolution(vectors)].unflatten(1, vectors.shape[1:])


def _closure(generators: Tensor) -> Tensor:
    """Orthonormal bases ``(2, d, n, n)``: of the algebra, and of a twin with other rounding.

    Each round of brackets magnifies the rounding in the generators, until it looks like a new
    direction. So we repeat every operation on generators that are rounded a little worse. What
    the two do not agree on is rounding.
    """
    G, n = generators.detach().cpu(), generators.shape[-1]
    source, least = torch.Generator().manual_seed(0), resolution(G)
    skew = is_skew(G, tol=least)

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, generator=source, dtype=torch.float64, device="cpu")

    exact = G.equal(G.bfloat16().to(G))  # entries as short as 1 or 0.75 were not rounded
    G, eps = G.double(), torch.finfo(torch.float64 if exact else G.dtype).eps
    G = G / G.abs().amax(dim=(1, 2), keepdim=True).clamp(min=1e-300)
    candidates = torch.stack([G, G * (1 + 8 * eps * normal(*G.shape))])
    basis = G.new_zeros(2, 0, n * n)
    while True:
        rest = ((candidates - candidates.mT) / 2 if skew else candidates).flatten(2)
        for _ in range(2):  # once more, for what rounding leaves of the projection
            rest = rest - rest @ basis.mT @ basis
        # The small factor R has the same singular values as the long rows, at far less cost.
        U, lengths, _ = torch.linalg.svd(torch.linalg.qr(rest[0].T, "r").R.T, full_matrices=False)
        rounding = float((rest[1] - rest[0]).norm())
        if lengths[0] <= max(least, rounding):
            break
        # A weak direction is known poorly. It waits for a round in which it is among the strong.
        strong = lengths > max(least, rounding, float(lengths[0]) / 10 if basis.numel() else 0)
        d = basis.shape[1] + int(strong.sum())
        checks.limit(d, MAX_DIMENSION, "lie.brackets.MAX_DIMENSION", f"generators span {d} or more")
        Q, R = torch.linalg.qr(rest.mT @ U[:, strong])
        basis = torch.cat([basis, (Q * R.diagonal(dim1=1, dim2=2).sign()[:, None]).mT], dim=1)
        if d == (n * (n - 1) // 2 if skew else n * n):
            return basis.unflatten(2, (n, n))
        # If the span is not closed under brackets, random pairs from it show that.
        pairs = min(2 * d, MAX_DIMENSION - d) + 16
        checks.size((12 * pairs + 4 * d) * n * n, "The brackets of the generators")
        X, Y = (normal(2, 1, pairs, d) / d**0.5 @ basis).unflatten(3, (n, n))
        candidates = X @ Y - Y @ X
    if rounding > 0.1:
        raise SolverError(
            f"The brackets magnify the rounding of {generators.dtype} until it hides whether the "
            f"algebra has more than {basis.shape[1]} dimensions. Pass generators in float64, or "
            "more of them."
        )
    return basis.unflatten(2, (n, n))
