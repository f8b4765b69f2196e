"""Heun's scheme: for any Stratonovich SDE, and for an ODE along a path of weights."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from nsde_lib import checks
from nsde_lib._guards import divergence
from nsde_lib.errors import SolverError

Field = Callable[[Tensor], Tensor]


def heun_step(z: Tensor, slope: Tensor, field_at_end: Field, dt: float) -> Tensor:
    """Average the ``slope`` at ``z`` with the one that is found at the end of an Euler step."""
    return z.add(slope + field_at_end(z.add(slope, alpha=dt)), alpha=dt / 2)


def heun_solve(
    drift: Field,
    kick: Callable[[Tensor, Tensor], Tensor],
    w: Tensor,
    dV: Tensor,
    T: float,
    *,
    whole: bool,
) -> Tensor:
    """Solve ``dW = a(W) dt + b(W) ∘ dV`` for a time ``T``.

    Args:
        drift: ``a(w)``, ``(paths, ...) -> (paths, ...)``.
        kick: ``b(w) dv``, from the states and one step's increments ``(paths, m)``.
        w: Where each path starts, ``(paths, ...)``.
        dV: Increments of the Brownian motion, ``(paths, steps, m)``.
        T: The time that they span.
        whole: Return ``(paths, steps + 1, ...)`` rather than the end points.
    """
    dt, path = T / dV.shape[1], [w]

    def change(dv: Tensor, w: Tensor) -> Tensor:
        return kick(w, dv).add(drift(w), alpha=dt)

    for dv in dV.unbind(dim=1):
        field = partial(change, dv)
        w = heun_step(w, field(w), field, 1)
        if whole:
            path.append(w)
    # Steps can jump over a blow-up and land on a finite number. The next step gives them away.
    with torch.no_grad():
        growth = dt * drift(w).abs().max() / (w.abs().max() + path[0].abs().max())
    if checks.largest(growth) > divergence.HOPELESS:
        raise SolverError("The weight process blew up, or its steps are far too long.")
    return divergence.finite(
        torch.stack(path).transpose(0, 1) if whole else w, "The weight process"
    )


class Defect(NamedTuple):
    """How far from linear a field is within the steps."""

    size: float  # beside the way travelled; 0 if the usual step is nearly linear
    sharp: bool  # whether even one step is not


def heun_defect(change: Callable[[int, Tensor], Tensor], W: Tensor) -> Defect:
    """What Heun's steps miss of their field.

    Two grids can agree and both be wrong: steps that overshoot a steep field stall, and a periodic
    one can look the same at all their ends. So each step is also read at an irrational share of it.

    Args:
        change: From ``k`` and states, to the move that Euler's step number ``k`` makes of them.
        W: The scheme's paths, ``(paths, steps + 1, ...)``.
    """
    steps, squares = W.shape[1] - 1, []
    for k in range(steps // 32, steps, max(1, steps // 16)):
        first, inside = change(k, W[:, k]), (k + 1) * 0.618034 % 1
        middle, last = (change(k, W[:, k] + share * first) for share in (inside, 1))
        squares.append(torch.stack([first, middle - first.lerp(last, inside)]).double().square())
    moves, bends = torch.cat(squares, dim=1)
    move, bend, worst = moves.mean(dim=0).sqrt(), bends.mean(dim=0).sqrt(), bends.amax(dim=0).sqrt()
    way = (W - W[:, :1]).abs().amax(dim=1).mean(dim=0)
    size = (bend / (way + 1e-3 * W.abs().max())).where(~(bend <= move / 6), 0)
    return Defect(checks.largest(size), checks.largest(worst > move / 6) > 0)
