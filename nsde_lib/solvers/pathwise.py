"""Solve many paths, each on a clock of its own, so that one can blow up and the rest go on."""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor

from nsde_lib import checks
from nsde_lib.errors import SolverError
from nsde_lib.solvers.runge_kutta import ADAPTIVE, Step

UNWATCHED = 16  # Trials between two looks at a device other than the CPU.
MOST_TRIALS = 2048  # Within one step.


class Trial(NamedTuple):
    """An attempt to move each path through a part of its step."""

    y: Tensor
    solved: Tensor
    growth: Tensor  # of the stride, for the next attempt
    cornered: Tensor  # no shorter part would help


Attempt = Callable[[Tensor, tuple[Tensor, Tensor], Tensor, Tensor], Trial]
"""``attempt(y, (paths, their steps), the share of the step that is done, the part to try)``."""


def march(plan: Callable[[Tensor], Attempt], y: Tensor, steps: int) -> tuple[Tensor, Tensor]:
    """Take ``steps`` steps from each row of ``y``, in parts, until the path is done or cornered.

    ``plan(y)`` may wait for the device, and gives the attempt for the next few trials.

    Returns:
        The states, ``(paths, steps + 1, ...)``, which are NaN once a path has stopped, and the
        time of stopping in steps, ``(paths,)``, or infinity.
    """
    record = y.new_full((len(y), steps + 1, *y.shape[1:]), torch.nan)
    record[:, 0] = y = y.clone()
    clock = y.new_zeros(len(y), dtype=torch.float64)
    stride, trials = torch.ones_like(clock), torch.zeros_like(clock)
    live, rows = torch.arange(len(y), device=y.device), (-1, *[1] * (y.ndim - 1))
    for looks in count(1):
        if not len(live):
            break
        if looks % 64 == 0 and checks.largest(trials) > MOST_TRIALS:
            raise SolverError("A field is too stiff to follow, or it jumps. Take more steps.")
        attempt, going = plan(y), torch.ones_like(live, dtype=torch.bool)
        # The CPU drops a path as soon as it is done. Another device carries it along, at rest,
        # for a while, since finding out means waiting.
        for _ in range(1 if y.is_cpu else UNWATCHED):
            now, here = clock[live], y[live]
            step = now.long().clamp(max=steps - 1)
            part = torch.minimum(stride[live], step + 1 - now)
            moved, solved, growth, cornered = attempt(here, (live, step), now - step, part)
            solved = solved & going

            y[live] = moved.where(solved.view(rows), here)
            clock[live] = now = now + part * solved
            stride[live] = (growth * stride[live].where(solved, part)).clamp(max=1)
            arrived = solved & (now == step + 1)
            record[live, step + 1] = moved.where(arrived.view(rows), record[live, step + 1])
            going &= ~cornered & (now < steps)
            trials[live] = (trials[live] + 1) * (going & ~arrived)
        live = live[going]
    return record, clock.where(clock < steps, torch.inf).to(y.dtype)


def solve_each(
    field: Callable, controls: Tensor, y: Tensor, atol: float = 0
) -> tuple[Tensor, Tensor]:
    """``march`` along ``dy/ds = field(u, y)``, where each step holds one ``u`` for a unit of ``s``.

    ``controls`` is ``(paths, steps, m)``, and ``y`` is ``(paths, n)`` or ``(paths, n, columns)``.
    Each column keeps 8 digits a step, or 5 in float32, and may err by ``atol`` besides. A path
    stops where it blows up or meets NaN.
    """
    tol, eps = 1e-8 if y.dtype == torch.float64 else 1e-5, torch.finfo(y.dtype).eps
    method = ADAPTIVE["dopri5" if atol else "dopri8"]  # the cheaper one does for a rough answer

    def attempt(y: Tensor, where: tuple[Tensor, Tensor], done: Tensor, part: Tensor) -> Trial:
        u, h = controls[where], part.to(y.dtype).view(-1, *[1] * (y.ndim - 1))
        step = Step(method, lambda _, y: field(u, y), 0, h, y)
        size = torch.maximum(y.abs(), step.y.abs()).amax(dim=1, keepdim=True) + eps / tol
        errors = (step.error / (atol + tol * size)).detach().abs()
        error = errors.flatten(1).amax(dim=1).nan_to_num(torch.inf)
        solved = (error < 1) & step.y.flatten(1).isfinite().all(dim=1)
        # At a blow-up the parts shrink to nothing while the state still races. At a kink it crawls.
        crawls = ((step.y - y).abs() < 1e-3 * (1 + size)).flatten(1).all(dim=1)
        lost = ~step.k[0].flatten(1).isfinite().all(dim=1)
        cornered = lost | (~crawls & (part < 1e-5 * done + 1e-12))
        if step.y.requires_grad:  # an overflow in a failed trial would make the gradient NaN
            step = Step(step.method, step.f, 0, h * solved.view_as(h), y)
        growth = (0.7 * error ** (-1 / method.order)).clamp(0.1, 4)
        return Trial(step.y, solved, growth.where(solved, growth.clamp(max=0.7)), cornered)

    return march(lambda _: attempt, y, controls.shape[1])
