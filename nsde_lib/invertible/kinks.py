"""Refuse the gradient of a log-determinant that jumps, since autograd cannot see a jump move."""

from collections.abc import Callable

import torch
from torch import Tensor

from nsde_lib import checks
from nsde_lib._guards.derivatives import differentiated, no_derivative
from nsde_lib.invertible.base import Map
from nsde_lib.solvers.noise import scatter

LINES = 6
Term = Callable[[Tensor], tuple[Tensor, Tensor]]
"""From points to a map's values there, and to what it adds to their log-determinants."""


def unless_kinked(log_det: Tensor, f: Map, name: str, term: Term, y: Tensor, z: Tensor) -> Tensor:
    """``log_det``, with no derivative if its ``term`` jumps at a kink of ``f`` near ``y``.

    Only derivatives that move the outputs ``z`` can move a kink, so only those are refused.
    """
    across = find_kinks(f, y.detach()) if differentiated(z) else None
    if across is None:
        return log_det
    # Some kinks do no harm: those of a coupling layer leave its determinant continuous.
    with torch.no_grad():
        values = term(across.flatten(0, 1))[1].view(5, LINES)
    noise = torch.finfo(y.dtype).eps ** 0.5 * (1 + values[0].abs())
    if not checks.largest(values.diff(n=4, dim=0).abs() > noise):
        return log_det
    message = (
        f"The log-determinant has no usable gradient: {name} has a kink, as abs and ReLU do, where "
        "the Jacobian jumps, and autograd would miss the effect of moving it. Use a smooth "
        "activation, such as activation=torch.sin in IResNet."
    )
    return no_derivative(log_det, [z], message)


@torch.no_grad()
def find_kinks(f: Map, y: Tensor) -> Tensor | None:
    """Five close points across a kink on each of some lines through ``y``, or None if f is smooth.

    We zoom in on the roughest spot of the slope. Its fourth differences vanish, unless it jumps.
    """
    noise, lines = torch.finfo(y.dtype).eps ** 0.5, torch.arange(LINES, device=y.device)
    centres, reach = y[lines * len(y) // LINES], y.abs().max()
    half = reach.where(reach > 0, 1) * 3 * 0.6 ** lines[:, None].to(y) * scatter(centres)
    a, b = centres - half, centres + half
    shares = torch.linspace(0, 1, 65, dtype=y.dtype, device=y.device)[:, None, None]
    for _ in range(4 if y.dtype == torch.float32 else 8):  # 16 times closer each time
        points = a + shares * (b - a)
        _, pull_back, *_ = torch.func.vjp(lambda x: f(x.clone()).to(x), points.flatten(0, 1))
        slopes = pull_back(half.repeat(65, 1))[0].view_as(points)
        bumps = slopes.diff(n=4, dim=0).abs().amax(dim=2).nan_to_num(0, 0)
        if not checks.largest(bumps.max() > noise * slopes.abs().nan_to_num(0, 0).max()):
            return None
        worst = bumps.argmax(dim=0)
        a, b = points[worst, lines], points[worst + 4, lines]
    return a + shares[::16] * (b - a)
