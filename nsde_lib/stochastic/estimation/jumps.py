"""Whether a potential jumps in the state, which slows convergence and hides from autograd.

Each step of some trial paths is halved again and again, towards the larger change of ``h``. The
change of a smooth ``h`` is halved with it, and a jump stays.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import torch
from torch import Tensor

from nsde_lib import checks
from nsde_lib._guards.divergence import NotFinite
from nsde_lib.lie.algebras import is_skew
from nsde_lib.solvers.steps import trial_increments
from nsde_lib.stochastic.models import Model
from nsde_lib.stochastic.potential import evaluate
from nsde_lib.stochastic.pulses import reads_time
from nsde_lib.stochastic.weights import LinearSDE, Weights


def on_a_sphere(weights: Weights) -> bool:
    """Whether the weights are known to keep their length."""
    return isinstance(weights, LinearSDE) and is_skew(*weights.generators())


def weak_order(model: Model, jump: float, steps: int) -> float:
    """That of the weights, or less if the potential has a ``jump``."""
    # A jump that one step feels in full acts as a wall, which a grid misplaces by √Δt.
    return model.weights.weak_order if not jump > 0 else 1 if jump < steps / 4 else 0.5


@torch.no_grad()
def potential_jump(model: Model, steps: int) -> float:
    """The largest jump of ``h`` that paths of so many steps cross."""
    if (h := model.h) is None:
        return 0.0
    with suppress(NotFinite):  # which the trials of the steps will meet too
        W = model.W(trial_increments(64, steps, model.weights.noises, model.weights.start))
        W, curved = W[:, :: max(1, steps // 16)], on_a_sphere(model.weights)
        a, b = W[:, :-1].flatten(0, 1), W[:, 1:].flatten(0, 1)
        times = W.new_tensor([0.05, 0.35, 0.65, 0.95] if reads_time(h, W[0, 0]) else [0.5])
        jumps = [_between(partial(evaluate, h, t=t), a, b, curved) for t in times]
        return checks.largest(torch.stack(jumps))
    return 0.0


def _between(f: Callable[[Tensor], Tensor], a: Tensor, b: Tensor, curved: bool) -> Tensor:
    """The jump of ``f`` from each row of ``a`` to that of ``b``, along the sphere if ``curved``."""
    low, high, changes = f(a), f(b), []
    for _ in range(8):
        w = (a + b) / 2
        if curved:
            w = w * (a.norm(dim=1, keepdim=True) / w.norm(dim=1, keepdim=True)).nan_to_num(1, 1)
        middle = f(w)
        first = (middle - low).abs() > (high - middle).abs()
        rows = first.view(-1, *[1] * (w.ndim - 1))
        a, b = a.where(rows, w), w.where(rows, b)
        low, high = low.where(first, middle), middle.where(first, high)
        changes.append((high - low).abs())
    stays = (changes[-1] > changes[-4] / 2) & (changes[-1] > 1e-4 * high.abs().max())
    return changes[-1].where(stays, 0)
