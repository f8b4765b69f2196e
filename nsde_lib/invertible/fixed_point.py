"""Invert ``x -> x + f(x)`` for a contraction ``f``, by repeating ``x <- y - f(x)``."""

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from nsde_lib import checks
from nsde_lib._guards.derivatives import differentiated, transformed
from nsde_lib.errors import SolverError
from nsde_lib.invertible.base import Map
from nsde_lib.solvers.noise import scatter

CONTRACT = "Each residual needs a Lipschitz constant below 1."


def invert(f: Map, y: Tensor, nearby: Tensor, budget: int, proven: bool) -> tuple[Tensor, Tensor]:
    """The solution for ``y``, with derivatives of every order, and that for a point ``nearby``.

    ``nearby`` is first moved by as much as rounding can move ``y``, so that the gap between the two
    solutions measures the error. A ``proven`` f is a contraction, and one that will not change.
    """
    limits, first = torch.finfo(y.dtype), y - f(y)
    with torch.no_grad():
        x, iterations = _solve(f, y.detach(), y.detach(), budget)
        if not proven:
            _check_unique(f, y.detach(), x, budget)
        blur = limits.eps * (x.abs() + y.abs()) + (x + f(x) - y).abs() + limits.tiny
        # A derivative settles as the iteration forgets its start, so time that from a poor start.
        poor = x + 0.1 * size(x) * scatter(x)
        nearby, forgotten = _solve(f, (nearby + blur * scatter(y)).detach(), poor, budget)
    iterations = max(iterations, forgotten)
    if first.requires_grad and proven and not transformed(first):
        # The iterates are found again in the backward pass, so no memory is held until then.
        x = checkpoint(_repeat, f, y, x, iterations, use_reentrant=False)
    elif differentiated(first):
        x = _repeat(f, y, x, iterations)
    return x, nearby


def size(y: Tensor) -> Tensor:
    """The largest coordinate of each point, ``(batch, 1)``."""
    return y.detach().abs().amax(dim=-1, keepdim=True)


def _repeat(f: Map, y: Tensor, x: Tensor, iterations: int) -> Tensor:
    for _ in range(iterations):
        x = y - f(x)
    return x


def _settle(f: Map, y: Tensor, x: Tensor, budget: int) -> tuple[Tensor, int]:
    """Iterate from ``x`` for as long as steps get shorter. Returns the end, and the count."""
    limits = torch.finfo(y.dtype)
    scale = size(x) + size(y) + size(f(x)) + limits.tiny
    previous, done = torch.full_like(scale, torch.inf), 0
    while done < budget:
        # Look ever more rarely: each look waits for the device, and slow progress must show.
        stretch = min(max(10, done), budget - done)
        before = _repeat(f, y, x, stretch - 1)
        x, done = y - f(before), done + stretch
        # A contraction shortens every step, so a step no shorter is rounding or divergence.
        step = ((x - before) / scale).norm(dim=-1, keepdim=True)
        moving = (limits.eps < step) & (step < previous)
        if not checks.largest(moving):
            return x.detach(), done
        previous = step.where(moving, 0)
    raise SolverError(
        f"The fixed-point inverse is still moving after max_iterations={budget}. "
        "Allow more, or keep Lip(residual) further below 1."
    )


def _solve(f: Map, y: Tensor, start: Tensor, budget: int) -> tuple[Tensor, int]:
    x, iterations = _settle(f, y, start, budget)
    miss = size(x + f(x) - y) / (1 + size(x) + size(y))
    if not checks.largest(miss) <= torch.finfo(y.dtype).eps ** 0.5:
        raise SolverError(f"The fixed-point inverse does not converge. {CONTRACT}")
    return x, iterations


def _check_unique(f: Map, y: Tensor, x: Tensor, budget: int) -> None:
    """Refuse the solution ``x`` if the iteration, started to either side, shows another."""

    def held(z: Tensor) -> Tensor:  # an iterate that is about to overflow stays where it is
        move = f(z)
        return move.where((y - move).isfinite(), y - z)

    def pull(z: Tensor) -> Tensor:
        """How far a step takes z towards x. Zero is a second solution, and a push is beyond one."""
        return ((z + f(z) - y) * ((z - x) / size(z - x))).sum(dim=-1, keepdim=True)

    eps, scale, direction = torch.finfo(y.dtype).eps, size(x) + size(y), scatter(x)
    unit = checks.largest(scale)  # a fold may be of the points' own size, or of size 1
    for far in {side * reach for side in (10, -10) for reach in (unit, max(unit, 1))}:
        z = x + far * direction
        for nearer in (x + far * 0.7**k * direction for k in range(1, 16)):
            z = nearer.where(pull(nearer) < 0, z)
        for _ in range(2):  # down to the rounding of the start, and then to that of the end
            z, _ = _settle(held, y, z, budget)
        gap = size(z - x)
        apart = gap > eps ** (1 / 3) * scale + 100 * eps * abs(far)
        if checks.largest(apart & (pull(z) <= 8 * eps * (scale + gap))):
            raise SolverError(
                f"A block maps two inputs to this output, so it has no inverse. {CONTRACT}"
            )


def check_digits(x: Tensor, nearby: Tensor, reach: Tensor) -> None:
    """Refuse ``x`` if it shares under a third of its digits with ``nearby``.

    Zero has no digits, so a small point is held to the ``reach`` of its path through the blocks,
    though to no more than a usual point's size.
    """
    limits = torch.finfo(x.dtype)
    scale = size(x) + reach.minimum(1 + size(x).median()) + limits.tiny**0.5
    error = checks.largest(size(x - nearby) / scale)
    if not error <= limits.eps ** (1 / 3):
        wider = "" if x.dtype == torch.float64 else "float64, or "
        raise SolverError(
            "The inverse has lost its digits: the network squeezes or moves these points so much "
            f"that rounding its output to {x.dtype} hides the input. Use {wider}fewer blocks, or "
            "keep Lip(residual) further below 1."
        )
